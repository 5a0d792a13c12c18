#include "controller/state_lock.hpp"

#include "core/fingerprint.hpp"
#include "os/files.hpp"
#include "os/poller.hpp"
#include "os/socket.hpp"

#include <algorithm>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace stint::controller {
namespace {

constexpr std::string_view lock_name = "controller.lock";
constexpr std::string_view holder_name = "holder";
constexpr std::string_view identity_name = "holder.identity";
// Long enough for a controller that is leaving to finish, or one that lost its socket to make another.
constexpr Seconds lock_patience{20};

std::string machine_id() { return fmt("{:x}", fingerprint(os::read_file("/etc/machine-id").value_or(""))); }

// Diskless nodes share one machine id, so it counts only for a folder that is on this machine's own disk.
bool is_on_own_disk(const std::string& folder) {
    constexpr auto kinds =
        std::to_array<std::uint32_t>({EXT4_SUPER_MAGIC, 0x58465342 /* XFS */, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                      0x2FC12FC1 /* ZFS */, OVERLAYFS_SUPER_MAGIC});
    struct statfs system{};
    return statfs(folder.c_str(), &system) == 0 &&
           std::ranges::contains(kinds, static_cast<std::uint32_t>(system.f_type));
}

bool was_our_name(const protocol::Home& home, const std::string& holder) {
    const auto identity = split_list(os::read_link(home.file(identity_name)).value_or(""), " ");
    return identity.size() == 3 && identity[0] == holder &&
           (identity[1] == os::boot_id() || (identity[2] == machine_id() && is_on_own_disk(home.state())));
}

Result<> check_holder(const protocol::Home& home) {
    const auto holder = os::read_link(home.file(holder_name));
    if (!holder || *holder == os::host_name() || was_our_name(home, *holder)) return {};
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
    // On a full disk these fail, and the old name stays.
    if (os::replace_link(os::host_name(), home.file(holder_name)))
        (void)os::replace_link(fmt("{} {} {}", os::host_name(), os::boot_id(), machine_id()), home.file(identity_name));
    return StateLock(home, std::move(lock));
}

void StateLock::vacate() const {
    if (!holds()) return;
    for (const auto name : {identity_name, holder_name}) os::remove_file(home_.file(name));
}

bool StateLock::holds() const {
    const auto named = os::status_of(home_.file(lock_name));
    if (!named) return errno != ENOENT && errno != ENOTDIR; // a file server's hiccup is no reason to leave
    struct stat open{};
    return fstat(lock_.get(), &open) == 0 && open.st_ino == named->st_ino;
}

} // namespace stint::controller
