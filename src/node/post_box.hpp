#pragma once

#include "node/retry_queue.hpp"
#include "node/venue.hpp"

#include <deque>
#include <set>

namespace stint::node {

// A trial's end of the mailbox (protocol/mailbox.hpp). Only the first two calls wait for the store.
class PostBox {
public:
    // A logbook is needed where the engine may start a trial again.
    PostBox(const Venue& venue, os::ThreadPool& threads, bool keeps_logbook)
        : venue_(&venue), threads_(&threads), outgoing_(threads), next_{.trial = venue.trial},
          keeps_logbook_(keeps_logbook) {}

    // Gives what earlier lives left, with this one counted.
    Result<protocol::Logbook> begin_life();
    Result<> read_first_orders();

    // These go in order.
    void save(const protocol::Logbook& logbook);
    void post(protocol::News news, bool urgent);
    [[nodiscard]] const RetryQueue& outgoing() const { return outgoing_; }
    // May news of mere output be sent? It waits for earlier news to be taken, ever longer while none is,
    // so that a controller which is busy or away is not buried.
    [[nodiscard]] bool has_room() const { return outgoing_.is_idle() && os::tick() >= posted_at_ + patience_; }

    // Those not given before, oldest first.
    std::vector<protocol::Orders> take_orders() { return std::exchange(orders_, {}); }
    void act();
    void watch(os::Poller& poller) const;

private:
    using NamedOrders = std::vector<std::pair<std::string, protocol::Orders>>;

    [[nodiscard]] std::string logbook_name() const { return fmt("logbook.{}", next_.trial); }
    static Result<NamedOrders> read_orders(os::Store& desk, const std::set<std::string>& known);
    void take(NamedOrders orders);

    const Venue* venue_;
    os::ThreadPool* threads_;
    RetryQueue outgoing_;
    protocol::NewsName next_;
    bool keeps_logbook_;
    std::deque<std::string> posted_; // the last few
    os::Tick posted_at_;
    Duration patience_{};
    std::optional<os::Tick> next_poll_; // absent while one is under way
    std::set<std::string> orders_read_;
    std::vector<protocol::Orders> orders_;
};

} // namespace stint::node
