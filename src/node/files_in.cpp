#include "node/files_in.hpp"

#include "os/capture.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/codec.hpp"
#include "protocol/mailbox.hpp"

#include <filesystem>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

namespace stint::node {
namespace {

// Only ever in a namespace of our own, so that nothing outside the job changes.
bool may_mount() {
    static const bool may = unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
    return may;
}

// By a mount if we may, so that `pwd -P` agrees too, and otherwise by links.
Result<> show_at(const std::string& source, const std::string& path) {
    if (os::same_file(source, path)) return {};
    const bool hides_us = Mount{path}.holds(os::own_program()) || Mount{path}.holds(source);
    if (!hides_us && std::filesystem::is_directory(source) && may_mount() && os::make_directories(path, 0755) &&
        mount(source.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0) {
        return {};
    }
    rmdir(path.c_str());
    if (!os::exists(path)) {
        TRY(os::make_directories(os::parent_directory(path), 0755));
        return os::replace_link(source, path);
    }
    for (const auto& name : os::list_directory(source))
        TRY(show_at(fmt("{}/{}", source, name), fmt("{}/{}", path, name)));
    return {};
}

Result<> mount_nfs(const Mount& wanted) {
    for (const auto& line : split_list(os::read_file("/proc/self/mounts").value_or(""), "\n")) {
        if (line.starts_with(fmt("{} {} ", wanted.source, wanted.path))) return {};
    }
    (void)may_mount();
    TRY(os::make_directories(wanted.path, 0755));
    const auto said = TRY(os::capture(
        {.program = os::find_program("mount", os::variable("PATH").value_or("") + ":/bin", "/").value_or("mount"),
         .arguments = {"mount", "-t", "nfs", "--", wanted.source, wanted.path},
         .inheritance = os::current_inheritance()},
        std::chrono::minutes(2)));
    if (said.exit && said.exit->ok()) return {};
    return fail(Fault::System, fmt("cannot mount {} at {}: {}", wanted.source, wanted.path, trim(said.errors)),
                "the environment needs an NFS client and the cluster a route to the server; or use --datamover=simple");
}

} // namespace

Result<> place_mounts(const JobSpec& spec, const Environment& given) {
    std::string true_work_dir;
    for (std::size_t at = 0; const auto& wanted : spec.cloud.mounts) {
        const auto source = lookup(given, fmt("share{}", at++)).value_or(wanted.path);
        const auto placed = wanted.is_nfs ? mount_nfs(wanted) : show_at(source, wanted.path);
        if (!wanted.holds(spec.work_dir)) continue; // the job may well do without it
        TRY(placed);
        true_work_dir = source + spec.work_dir.substr(wanted.path.size());
    }
    if (os::exists(true_work_dir) && !os::same_file(true_work_dir, spec.work_dir))
        return fail(Fault::System,
                    fmt("the environment has its own {}, so the share cannot appear there", spec.work_dir));
    return {};
}

Result<> unpack(os::Store& objects, const std::string& snapshot, const std::string& folder) {
    const auto listing = protocol::decode<protocol::Snapshot>(TRY(objects.get(snapshot)));
    if (!listing) return fail(Fault::System, "the list of the job's files is damaged");
    for (const auto& entry : listing->entries) {
        const auto path = fmt("{}/{}", folder, entry.path);
        if (S_ISDIR(entry.mode)) {
            TRY(os::make_directories(path, 0777));
        } else if (S_ISLNK(entry.mode)) {
            TRY(os::replace_link(entry.link, path));
        } else {
            if (const auto got = objects.get_file(entry.object, path); !got)
                return fail(Fault::System, fmt("cannot fetch {}: {}", entry.path, got.error().what));
            chmod(path.c_str(), entry.mode & 0777U);
        }
    }
    return {};
}

} // namespace stint::node
