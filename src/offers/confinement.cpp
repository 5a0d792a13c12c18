#include "offers/confinement.hpp"

#include "dialects/all/settings.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::offers {
namespace {

bool is_below(const std::string& path, const std::string& folder, bool allows_dots) {
    if (folder.empty() || !Mount{folder}.holds(path)) return false;
    const auto rest = '/' + path.substr(folder.size()) + '/';
    return allows_dots ? !rest.contains("/.git/") : !rest.contains("/.");
}

// The controller writes these, with the user's rights.
bool may_write(const std::string& path, const Job& parent) {
    const auto& spec = parent.spec;
    const auto is_beside = [&](const std::string Streams::* stream) {
        const auto own = plain_path(dialects::stream_path(parent, stream));
        return own != "/dev/null" && os::parent_directory(own) == os::parent_directory(path) &&
               !os::base_name(path).starts_with('.');
    };
    const auto is_on = [&](const Mount& mount) { return !mount.is_read_only && mount.holds(path); };
    return path == "/dev/null" || std::ranges::any_of(spec.cloud.mounts, is_on) ||
           is_below(path, spec.copied_folder(), !spec.cloud.is_home_folder) ||
           (spec.is_batch() && (is_beside(&Streams::output) || is_beside(&Streams::error)));
}

Result<> check(const Job& child, const CloudSpec& asked, const Job& parent) {
    const auto& spec = child.spec;
    const auto refuse = [](std::string_view what) { return fail(Fault::Refused, fmt("inside this job, {}", what)); };
    if (!spec.is_batch()) return refuse("an interactive job cannot be started");
    if (asked.environment == active_environment && parent.spec.cloud.software.prefix.empty())
        return refuse("--environment active is only for the environment that came with this one");
    const auto is_parents = [&](const Mount& mount) {
        return std::ranges::any_of(parent.spec.cloud.mounts, [&](const Mount& own) {
            return own.path == plain_path(os::absolute_path(mount.path, spec.work_dir));
        });
    };
    if (!std::ranges::all_of(asked.mounts, is_parents)) return refuse("a job can have only the mounts of this one");
    if (asked.mover != DataMover::Automatic && asked.mover != parent.spec.cloud.mover)
        return refuse("a job can have only the data mover of this one");
    const auto folder = parent.spec.copied_folder();
    if (!spec.shares(spec.work_dir) && (folder.empty() || !Mount{folder}.holds(plain_path(spec.work_dir))))
        return refuse(fmt("a job must work in this one's folder, and {} is not there", spec.work_dir));
    auto one = child;
    if (!one.folded.empty()) one.task = one.folded.front();
    for (const auto stream : {&Streams::output, &Streams::error}) {
        if (const auto path = plain_path(dialects::stream_path(one, stream)); !may_write(path, parent))
            return refuse(fmt("a job's output must go in this one's folder or beside its output, unlike {}", path));
    }
    return {};
}

} // namespace

Result<> confine(Job& child, const Job& parent) {
    auto& spec = child.spec;
    const auto asked = std::exchange(spec.cloud, parent.spec.cloud);
    spec.cluster = parent.spec.cluster;
    spec.resources.visible_gpus.reset();
    spec.rehearsal.reset();
    spec.mail_user = parent.spec.mail_user; // the mail would go from the user's machine
    spec.cloud.folder = parent.spec.copied_folder();
    spec.cloud.parent = asked.parent;
    spec.cloud.withheld.clear();
    if (!asked.experiment.empty()) spec.cloud.experiment = asked.experiment;
    // A script that submits itself names the same file, or 'active', again.
    if (!asked.image.empty() ||
        (!asked.environment.empty() && asked.environment != parent.spec.cloud.named_environment)) {
        spec.cloud.image = asked.image;
        spec.cloud.environment = asked.environment == active_environment ? "" : asked.environment;
        spec.cloud.named_environment = asked.environment;
        if (asked.environment != active_environment) spec.cloud.software = {};
    }
    auto checked = check(child, asked, parent);
    if (checked) return {};
    spec.dialect = Dialect::Slurm;
    spec.work_dir = parent.spec.work_dir;
    spec.owner.reset();
    spec.streams = {.input = "/dev/null", .output = "/dev/null", .error = "/dev/null", .are_paths = true};
    return checked;
}

} // namespace stint::offers
