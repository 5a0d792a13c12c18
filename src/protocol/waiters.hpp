#pragma once

#include "os/host.hpp"
#include "os/watch_set.hpp"

#include <algorithm>
#include <limits>
#include <list>
#include <map>
#include <set>

namespace stint::protocol {

// A server's peers that only wait, filed by what they wait for, so that its loop need not look at them. Each has a
// `channel`. One that speaks or hangs up goes back among the `active`. A peer keeps its address throughout.
template <class Key, class Peer> class Waiters {
public:
    using Peers = std::list<Peer>;
    using Number = std::uint64_t; // in order of arrival

    explicit Waiters(Peers& active) : active_(&active) {}

    // The other descriptors are for jobs and for short commands.
    [[nodiscard]] bool is_full() const { return entries_.size() >= most_; }
    [[nodiscard]] bool empty() const { return entries_.empty(); }

    // It stays active if it cannot be watched.
    void add(Peers::iterator peer, std::vector<Key> keys) {
        if (peer->channel.unsent() != 0 || !sockets_.add(peer->channel.socket(), next_)) return;
        for (const auto& key : keys) index_.emplace(key, next_);
        auto& entry = entries_[next_++];
        entry.keys = std::move(keys);
        entry.alone.splice(entry.alone.end(), *active_, peer);
    }

    // The earliest under each key, the earliest first.
    [[nodiscard]] std::vector<Number> firsts() const {
        std::vector<Number> numbers;
        for (auto first = index_.begin(); first != index_.end();
             first = index_.upper_bound({first->first, std::numeric_limits<Number>::max()}))
            numbers.push_back(first->second);
        std::ranges::sort(numbers);
        return numbers;
    }
    [[nodiscard]] Peer& at(Number number) { return entries_.at(number).alone.front(); }

    void wake(Number number) {
        auto entry = entries_.extract(number);
        auto& [alone, keys] = entry.mapped();
        for (const auto& key : keys) index_.erase({key, number});
        sockets_.remove(alone.front().channel.socket());
        active_->splice(active_->end(), alone);
    }
    void wake_those_of(const Key& key) {
        for (auto found = index_.lower_bound({key, 0}); found != index_.end() && found->first == key;
             found = index_.lower_bound({key, 0}))
            wake(found->second);
    }
    void wake_all() {
        while (!entries_.empty()) wake(entries_.begin()->first);
    }

    void watch(os::Poller& poller) {
        sockets_.watch(poller, [this](Number number) {
            auto& peer = at(number);
            wake(number);
            peer.channel.read();
        });
    }

private:
    struct Entry {
        Peers alone;
        std::vector<Key> keys;
    };

    Peers* active_;
    std::size_t most_ = os::descriptor_limit() / 3;
    std::map<Number, Entry> entries_;
    std::set<std::pair<Key, Number>> index_;
    Number next_ = 0;
    os::WatchSet sockets_;
};

} // namespace stint::protocol
