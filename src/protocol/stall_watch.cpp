#include "protocol/stall_watch.hpp"

#include "core/text.hpp"
#include "os/processes.hpp"
#include "os/socket.hpp"

#include <unistd.h>

namespace stint::protocol {

void StallWatch::watch(os::Poller& poller, const Channel& channel) {
    constexpr int most_disk_waits = 4; // a busy process is often seen in one
    if (next_look_ && os::tick() >= *next_look_) {
        next_look_ = os::tick() + period;
        const auto process = os::inspect(os::peer_process(channel.socket())).value_or(os::Process{});
        disk_waits_ = process.is_in_disk_wait ? disk_waits_ + 1 : 0;
        if (process.is_stopped || disk_waits_ == most_disk_waits) {
            next_look_.reset();
            const auto why = process.is_stopped ? fmt("is stopped; 'kill -CONT {}' lets it go on", process.pid)
                                                : "waits for a disk or a file server";
            (void)os::write_all(STDERR_FILENO, fmt("stint: warning: {}, process {}, {}\n", peer_, process.pid, why));
        }
    }
    poller.wake_at(next_look_);
}

} // namespace stint::protocol
