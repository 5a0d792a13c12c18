#include "cloud_node/mounting.hpp"

#include "os/capture.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <filesystem>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <thread>
#include <unistd.h>

namespace stint::cloud_node {
namespace {

// Only ever in a namespace of our own, so that nothing outside the job changes.
bool may_mount() {
    static const bool may = unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
    return may;
}

// The node would stop working without what such a folder holds.
bool is_vital(const std::string& path, const std::string& source) {
    const auto needed = {os::own_program(), source, std::string("/tmp"), std::string("/usr/bin"), std::string("/etc")};
    return std::ranges::any_of(needed, [&](const auto& one) { return Mount{path}.holds(one); });
}

bool bind(const std::string& source, const std::string& path, bool is_read_only) {
    if (is_vital(path, source) || !may_mount()) return false;
    const auto made = std::filesystem::is_directory(source)
                          ? os::make_directories(path, 0755)
                          : os::make_directories(os::parent_directory(path), 0755).and_then([&] {
                                return os::exists(path) ? Result<>() : os::write_file(path, "");
                            });
    if (!made || mount(source.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) return false;
    // Flags that the source has cannot be taken away.
    if (struct statvfs now{}; is_read_only && statvfs(path.c_str(), &now) == 0)
        mount(nullptr, path.c_str(), nullptr,
              MS_REMOUNT | MS_BIND | MS_RDONLY | (now.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC)), nullptr);
    return true;
}

// By a mount if we may, so that `pwd -P` agrees too, and otherwise by links.
Result<> show_at(const std::string& source, const std::string& path, bool is_read_only = false) {
    if (os::same_file(source, path) || bind(source, path, is_read_only)) return {};
    rmdir(path.c_str());
    if (!os::exists(path)) {
        TRY(os::make_directories(os::parent_directory(path), 0755));
        return os::replace_link(source, path);
    }
    for (const auto& name : os::list_directory(source))
        TRY(show_at(fmt("{}/{}", source, name), fmt("{}/{}", path, name)));
    return {};
}

// An image with another user often has sudo for it.
Result<os::Captured> run_as_root(Words command) {
    const auto path = os::variable("PATH").value_or("") + ":/bin";
    if (geteuid() != 0 && os::find_program("sudo", path, "/")) command.insert(command.begin(), {"sudo", "-n"});
    return os::capture({.program = os::find_program(command[0], path, "/").value_or(command[0]),
                        .arguments = command,
                        .inheritance = os::current_inheritance()},
                       std::chrono::minutes(2));
}

Result<> mount_nfs(const Mount& wanted) {
    for (const auto& line : split_list(os::read_file("/proc/self/mounts").value_or(""), "\n")) {
        if (line.starts_with(fmt("{} {} ", wanted.source, wanted.path))) return {};
    }
    (void)may_mount();
    if (!os::make_directories(wanted.path, 0755)) TRY(run_as_root({"mkdir", "-p", "--", wanted.path}));
    const auto said = TRY(run_as_root({"mount", "-t", "nfs", "--", wanted.source, wanted.path}));
    if (said.exit && said.exit->ok()) return {};
    return fail(Fault::System, fmt("cannot mount {} at {}: {}", wanted.source, wanted.path, trim(said.errors)),
                "the environment needs an NFS client and the cluster a route to the server; or use --datamover=sync");
}

} // namespace

bool can_isolate_mounts() {
    bool can = false;
    std::jthread([&] { can = unshare(CLONE_NEWNS) == 0; }).join();
    return can;
}

bool show_copy_at(const std::string& copy, const std::string& path) {
    // The image's own software may be in its home folder.
    const bool is_in_use = Mount{path}.holds(os::variable("HOME").value_or("")) && !os::list_directory(path).empty();
    if (!is_in_use && bind(copy, path, false)) return true;
    return !os::exists(path) && os::make_directories(os::parent_directory(path), 0755) &&
           symlink(copy.c_str(), path.c_str()) == 0;
}

Result<> link_at(const std::string& source, const std::string& path) {
    TRY(os::make_directories(os::parent_directory(path), 0755));
    rmdir(path.c_str());
    if (os::exists(path) && !os::read_link(path)) return fail(Fault::System, fmt("the image has its own {}", path));
    return os::replace_link(source, path);
}

Result<> show_whole_at(const std::string& source, const std::string& path, bool is_read_only) {
    return bind(source, path, is_read_only) ? Result<>() : link_at(source, path);
}

Result<Placed> place_mounts(const JobSpec& spec, const Environment& sources, const Relocation& relocate) {
    Placed all;
    for (const auto& wanted : spec.cloud.mounts) {
        const auto source = lookup(sources, wanted.path).value_or("");
        if (source.empty() && !wanted.is_nfs) return fail(Fault::System, "the engine did not mount " + wanted.source);
        const auto path = relocate(wanted.path);
        auto placed = wanted.is_nfs ? mount_nfs(wanted) : show_at(source, path, wanted.is_read_only);
        if (placed && wanted.is_requested && !os::same_file(source, path))
            placed = fail(Fault::System,
                          fmt("the environment has its own {}, so {} cannot appear there", path, wanted.source));
        const bool has_work_dir = wanted.holds(spec.work_dir);
        if (wanted.is_requested || (has_work_dir && wanted.is_nfs)) TRY(placed);
        const auto true_work_dir =
            has_work_dir && !wanted.is_nfs ? source + spec.work_dir.substr(wanted.path.size()) : "";
        if (!true_work_dir.empty() &&
            (!placed || (os::exists(true_work_dir) && !os::same_file(true_work_dir, spec.work_dir)))) {
            all.moved_share = {wanted.path, source};
            all.warnings.push_back(
                fmt("this image cannot have the share at {}, so the job works in {}", wanted.path, true_work_dir));
        } else if (!placed) {
            all.warnings.push_back(placed.error().what); // the job may well do without it
        }
    }
    return all;
}

} // namespace stint::cloud_node
