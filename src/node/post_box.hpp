#pragma once

#include "os/host.hpp"
#include "protocol/mailbox.hpp"

#include <set>

namespace stint::node {

// A trial's end of the mailbox (protocol/mailbox.hpp).
class PostBox {
public:
    PostBox(std::string desk, std::string news, std::uint32_t trial)
        : desk_(std::move(desk)), news_(std::move(news)), next_{.trial = trial} {}

    // Gives what earlier lives left, with this one counted.
    Result<protocol::Logbook> begin_life();
    Result<> save(const protocol::Logbook& logbook) const;
    Result<> post(const protocol::News& news, bool urgent);
    // Those not given before, oldest first.
    std::vector<protocol::Orders> new_orders();

    // May news of mere output be sent? It waits for the last to be taken, ever longer while none is,
    // so that a controller which is busy or away is not buried.
    [[nodiscard]] bool has_room() const;
    [[nodiscard]] std::uint32_t trial() const { return next_.trial; }

private:
    [[nodiscard]] std::string logbook_path() const { return fmt("{}/logbook.{}", desk_, next_.trial); }

    std::string desk_;
    std::string news_;
    protocol::NewsName next_;
    std::string last_posted_;
    os::Tick posted_at_;
    Duration patience_{};
    std::set<std::string> orders_read_;
};

} // namespace stint::node
