#include "usage/idle_nodes.hpp"

#include <algorithm>
#include <deque>

namespace stint::usage {
namespace {

using Spell = IdleNodes::Spell;

class Replay {
public:
    Replay(const Rental& rental, const std::function<void(const Spell&)>& visit)
        : rental_(&rental), visit_(&visit), time_(rental.terms.front().since) {}

    void go_to(Instant time) {
        for (; !lingering_.empty() && lingering_.front().to <= time; lingering_.pop_front()) {
            keep_minimum_until(lingering_.front().to);
            report(lingering_.front());
            nodes_ -= lingering_.front().nodes;
        }
        keep_minimum_until(time);
    }

    void take(Instant time, std::uint32_t nodes) {
        while (nodes > 0 && !lingering_.empty()) {
            auto& last = lingering_.back();
            const auto reused = std::min(nodes, last.nodes);
            report({last.from, std::min(time, last.to), reused, last.owner});
            nodes -= reused;
            last.nodes -= reused;
            if (last.nodes == 0) lingering_.pop_back();
        }
        nodes_ += nodes;
    }

    void leave(Instant time, std::uint32_t nodes, IdleNodes::Owner owner) {
        lingering_.push_back({time, time + rental_->at(time).linger, nodes, owner});
    }

    void end(Instant time) {
        go_to(time);
        for (const auto& spell : lingering_) report({spell.from, std::min(time, spell.to), spell.nodes, spell.owner});
    }

private:
    void report(const Spell& spell) const {
        if (spell.to > spell.from) (*visit_)(spell);
    }

    void keep_minimum_until(Instant until) {
        while (time_ < until) {
            const auto next = std::ranges::upper_bound(rental_->terms, time_, {}, &Terms::since);
            const auto to = next == rental_->terms.end() ? until : std::min(until, next->since);
            if (const auto least = rental_->at(time_).least_nodes; least > nodes_)
                report({time_, to, static_cast<std::uint32_t>(least - nodes_)});
            time_ = to;
        }
    }

    const Rental* rental_;
    const std::function<void(const Spell&)>* visit_;
    Instant time_;            // up to which the minimum is accounted for
    std::uint64_t nodes_ = 0; // busy or lingering
    std::deque<Spell> lingering_;
};

} // namespace

void IdleNodes::note_run(Instant from, Instant to, std::uint32_t nodes, Owner owner) {
    if (to <= from) return;
    changes_.push_back({from, static_cast<std::int32_t>(nodes), owner});
    changes_.push_back({to, -static_cast<std::int32_t>(nodes), owner});
}

void IdleNodes::visit_spells(const Rental& rental, Instant until, const std::function<void(const Spell&)>& visit) {
    std::ranges::sort(changes_, {}, [](const Change& change) { return std::pair(change.time, change.nodes); });
    Replay replay(rental, visit);
    for (const auto& [time, nodes, owner] : changes_) {
        if (time >= until) break;
        replay.go_to(time);
        if (nodes > 0) replay.take(time, static_cast<std::uint32_t>(nodes));
        else replay.leave(time, static_cast<std::uint32_t>(-nodes), owner);
    }
    replay.end(until);
}

} // namespace stint::usage
