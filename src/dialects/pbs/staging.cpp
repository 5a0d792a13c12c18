#include "dialects/pbs/staging.hpp"

#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/file_names.hpp"
#include "dialects/pbs/wording.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <filesystem>
#include <glob.h>

namespace stint::pbs {
namespace {

namespace fs = std::filesystem;

struct Transfer {
    std::string execution_path;
    std::string host;
    std::string storage_path;
};

Result<std::vector<Transfer>> parse_transfers(std::string_view list) {
    std::vector<Transfer> transfers;
    for (const auto& entry : split_list(list)) {
        const auto [execution, storage] = cut(entry, '@');
        const auto [host, path] = cut(storage.value_or(""), ':');
        if (execution.empty() || !path || path->empty())
            return illegal_option('W', entry, fmt("'{}' is not EXECUTION_PATH@HOST:STORAGE_PATH", entry));
        transfers.push_back({std::string(execution), std::string(host), std::string(*path)});
    }
    return transfers;
}

// The path itself, if there is such a file or it matches none.
Words matches_of(const std::string& path) {
    if (os::exists(path)) return {path};
    glob_t found{};
    Words paths{path};
    if (glob(path.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

// As cp -r does.
Result<> copy(const std::string& pattern, const std::string& target) {
    const auto sources = matches_of(pattern);
    std::error_code error;
    const bool into_folder = fs::is_directory(target, error) || target.ends_with('/') || sources.size() > 1;
    for (const auto& source : sources) {
        const auto name = os::base_name(std::string_view(source).substr(0, source.find_last_not_of('/') + 1));
        const auto destination = into_folder ? os::absolute_path(name, target) : target;
        if (os::same_file(source, target) || os::same_file(source, destination)) continue;
        TRY(os::make_directories(os::parent_directory(destination), 0777));
        fs::copy(source, destination, fs::copy_options::recursive | fs::copy_options::overwrite_existing, error);
        if (error) return fail(Fault::System, fmt("cannot copy {} to {}: {}", source, destination, error.message()));
    }
    return {};
}

Result<> stage(const Job& job, const StagingFolders& folders, std::string_view direction) {
    Words problems;
    for (const auto& transfer : TRY(parse_transfers(attribute_of(job.spec, direction)))) {
        const auto execution = os::absolute_path(with_index(transfer.execution_path, job), folders.job_dir);
        const auto storage = os::absolute_path(with_index(transfer.storage_path, job), folders.home);
        const bool is_rented = job.spec.backend().is_rented;
        const bool is_synced =
            job.spec.cloud.mover == DataMover::Sync && Mount{plain_path(job.spec.work_dir)}.holds(plain_path(storage));
        const auto done = is_rented && !is_synced && !job.spec.shares(storage)
                              ? fail(Fault::System, storage + " is on no share that the node has")
                          : direction == attribute::stage_in ? copy(storage, execution)
                                                             : copy(execution, storage);
        if (!done) problems.push_back(done.error().what);
    }
    if (problems.empty()) return {};
    return fail(Fault::System, fmt("{} failed: {}", direction, join(problems, "; ")));
}

} // namespace

Result<> check_staging(std::string_view list) {
    for (const auto& transfer : TRY(parse_transfers(list))) {
        if (const auto host = cut(transfer.host, '.').head; host != "localhost" && host != os::host_name()) {
            return refuse(Refusal::IllegalValue, fmt("for staging: {} is not this machine", transfer.host),
                          "files are staged by copying; name localhost");
        }
    }
    return {};
}

Result<> stage_in(const Job& job, const StagingFolders& folders) { return stage(job, folders, attribute::stage_in); }
Result<> stage_out(const Job& job, const StagingFolders& folders) { return stage(job, folders, attribute::stage_out); }

} // namespace stint::pbs
