#pragma once

#include "node/venue.hpp"
#include "os/host.hpp"

#include <set>

namespace stint::node {

// A trial's end of the mailbox (protocol/mailbox.hpp).
class PostBox {
public:
    // A logbook is needed where the engine may start a trial again.
    PostBox(const Venue& venue, bool keeps_logbook)
        : venue_(&venue), next_{.trial = venue.trial}, keeps_logbook_(keeps_logbook) {}

    // Gives what earlier lives left, with this one counted.
    Result<protocol::Logbook> begin_life();
    Result<> save(const protocol::Logbook& logbook) const;
    Result<> post(protocol::News news, bool urgent);
    // Those not given before, oldest first.
    Result<std::vector<protocol::Orders>> new_orders();

    // May news of mere output be sent? It waits for the last to be taken, ever longer while none is,
    // so that a controller which is busy or away is not buried.
    [[nodiscard]] bool has_room() const;

private:
    [[nodiscard]] std::string logbook_name() const { return fmt("logbook.{}", next_.trial); }
    [[nodiscard]] bool is_last_unread() const;

    const Venue* venue_;
    protocol::NewsName next_;
    bool keeps_logbook_;
    std::string last_posted_;
    os::Tick posted_at_;
    Duration patience_{};
    std::set<std::string> orders_read_;
};

// Waits a little first.
bool may_try_again(const Error& error, os::Tick since);

// Tries for up to half an hour, as the job's result depends on it.
template <class Try> auto persist(const Try& attempt) -> decltype(attempt()) {
    for (const auto since = os::tick();;) {
        if (auto done = attempt(); done || !may_try_again(done.error(), since)) return done;
    }
}

} // namespace stint::node
