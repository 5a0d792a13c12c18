// A runner's end of the mail.
#pragma once

#include "node/context.hpp"
#include "node/retry_queue.hpp"

namespace stint::node {

// Reads the claimed share's orders, journal and offer into the context. False if the offer has gone. It waits.
Result<bool> open_share(Context& context);

// No call waits.
class ShareLink {
public:
    ShareLink(const Context& context, os::ThreadPool& threads);

    // These go in order.
    void put(std::string name, std::string bytes);
    void save(const protocol::ShareJournal& journal);
    void post(protocol::Report report, bool urgent);
    // Gives its name in the store. `on_sent` is called once it is there.
    std::string post(const protocol::NodeRequest& request, std::function<void()> on_sent);
    [[nodiscard]] const RetryQueue& outgoing() const { return outgoing_; }

    // May a report of mere output be sent? It waits for earlier ones to be taken, ever longer while none is,
    // so that a controller which is busy or away is not buried.
    [[nodiscard]] bool has_room() const { return outgoing_.is_idle() && os::tick() >= posted_at_ + patience_; }

    // Reads those that have come by now. It waits for the store.
    Result<> await_orders();
    // Those not given before, oldest first.
    std::vector<protocol::Orders> take_orders() { return std::exchange(orders_, {}); }

    void act();
    void watch(os::Poller& poller) const;

private:
    const Context* context_;
    os::ThreadPool* threads_;
    RetryQueue outgoing_;
    protocol::ReportName next_;
    std::uint32_t requests_ = 0;
    std::deque<std::string> posted_; // the last few
    os::Tick posted_at_;
    Duration patience_{};
    std::optional<os::Tick> next_poll_; // absent while one is under way
    std::uint64_t orders_read_;
    std::vector<protocol::Orders> orders_;
};

} // namespace stint::node
