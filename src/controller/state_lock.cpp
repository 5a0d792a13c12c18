#include "controller/state_lock.hpp"

#include "os/files.hpp"
#include "os/poller.hpp"
#include "os/socket.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::controller {
namespace {

constexpr std::string_view lock_name = "controller.lock";
constexpr std::string_view holder_name = "holder";
// Long enough for a controller that is leaving to finish, or one that lost its socket to make another.
constexpr Seconds lock_patience{20};

Result<> check_holder(const protocol::Home& home) {
    const auto holder = os::read_link(home.file(holder_name));
    if (!holder || *holder == os::host_name()) return {};
    return fail(Fault::System, fmt("the ledger in {} is held by the host {}", home.state(), *holder),
                fmt("run the command there; or run 'stint controller stop' there once its jobs have ended; or, if that "
                    "host is gone for good, remove {}",
                    home.file(holder_name)));
}

Result<> make_private(const std::string& folder) {
    const auto status = os::status_of(folder);
    if (status && status->st_uid != geteuid()) {
        return fail(Fault::System, fmt("the state folder {} belongs to another user", folder),
                    "set STINT_HOME to a folder of your own");
    }
    if (status && (status->st_mode & 077U) != 0 && (status->st_mode & S_ISVTX) == 0) chmod(folder.c_str(), 0700);
    return {};
}

} // namespace

Result<std::optional<StateLock>> StateLock::acquire(const protocol::Home& home) {
    TRY(make_private(home.state()));
    auto lock = TRY(os::open_file(home.file(lock_name), O_RDWR | O_CREAT));
    for (const auto deadline = os::tick() + lock_patience; !TRY(os::try_lock(lock));
         os::pause_for(std::chrono::milliseconds(5))) {
        TRY(check_holder(home));
        if (os::connect_to(home.controller_socket())) return std::nullopt;
        if (os::tick() > deadline) {
            return fail(Fault::System,
                        fmt("a controller holds {} but does not answer at {}", home.state(), home.controller_socket()),
                        "shells that share a state folder must see the same /tmp, or set the same STINT_SOCKET_DIR");
        }
    }
    // Creating the link fails if it exists, so of two hosts that race, one wins.
    if (symlink(os::host_name().c_str(), home.file(holder_name).c_str()) != 0 && errno != EEXIST) {
        return os::system_error("create", home.file(holder_name));
    }
    TRY(check_holder(home));
    return StateLock(home, std::move(lock));
}

void StateLock::vacate() const {
    if (holds()) os::remove_file(home_.file(holder_name));
}

bool StateLock::holds() const {
    const auto named = os::status_of(home_.file(lock_name));
    if (!named) return errno != ENOENT && errno != ENOTDIR; // a file server's hiccup is no reason to leave
    struct stat open{};
    return fstat(lock_.get(), &open) == 0 && open.st_ino == named->st_ino;
}

} // namespace stint::controller
