// Messages in both directions through a store, in order and each once, as numbered blobs. No call waits.
#pragma once

#include "core/limits.hpp"
#include "os/backoff.hpp"
#include "os/store.hpp"
#include "os/thread_pool.hpp"
#include "protocol/node_messages.hpp"

namespace stint::offers {

class StoreChannel {
public:
    using StoreSource = std::function<Result<os::Store*>()>;

    struct Ends {
        std::string outgoing; // prefixes
        std::string incoming;
        bool tidies = false; // it removes what has been read, and shows that it is there while it has nothing to say
    };

    // The other end has gone, if it tidies and has been silent for this long.
    static constexpr auto longest_silence = std::chrono::minutes(2);

    StoreChannel(os::ThreadPool& threads, StoreSource store, Ends ends);

    void send(std::string message);
    Words take() { return std::exchange(state_->arrived, {}); }
    // With `reading` false the other end is held back.
    void act(bool reading = true);
    void watch(os::Poller& poller, bool reading = true) const;
    [[nodiscard]] bool is_congested() const { return state_->unsent_bytes > limits::congested_bytes; }
    [[nodiscard]] bool has_sent_all() const { return state_->unsent.empty() && !state_->frame; }
    [[nodiscard]] os::Tick last_heard() const { return state_->heard; }

private:
    // Threads' sequels may outlive the channel.
    struct State {
        Words unsent;
        std::size_t unsent_bytes = 0;
        std::optional<std::string> frame; // that is being sent
        bool is_sending = false;
        os::Backoff backoff{Seconds(2)};
        std::uint64_t sent = 0;
        std::uint64_t taken_there = 0;
        std::uint64_t removed = 0;
        std::uint64_t taken = 0;
        std::uint64_t acknowledged = 0;
        std::optional<os::Tick> next_read = os::tick(); // absent while one is under way
        Words arrived;
        os::Tick heard = os::tick();
        os::Tick active = os::tick();
        os::Tick spoke = os::tick();
    };

    [[nodiscard]] std::optional<os::Tick> next_write() const;
    void write();
    void read();

    os::ThreadPool* threads_;
    StoreSource store_;
    Ends ends_;
    std::shared_ptr<State> state_ = std::make_shared<State>();
};

} // namespace stint::offers
