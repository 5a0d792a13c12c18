#include "engines/remote/uploads.hpp"

#include "azure/digest.hpp"
#include "core/limits.hpp"
#include "engines/remote/ignore_rules.hpp"
#include "engines/remote/workers.hpp"
#include "os/files.hpp"
#include "protocol/codec.hpp"
#include "protocol/command_links.hpp"
#include "protocol/mailbox.hpp"

#include <algorithm>
#include <filesystem>

namespace stint::engines::remote {
namespace {

using Entry = protocol::Snapshot::Entry;

struct Walk {
    std::string top;
    std::string state;
    IgnoreRules rules;
    protocol::Snapshot snapshot;
    std::uint64_t bytes = 0;

    Result<> read_rules(const std::string& folder) {
        for (const auto* name :
             {".amlignore", ".gitignore"}) { // as in Azure ML, the first takes the place of the second
            const auto path = fmt("{}/{}{}", top, folder, name);
            if (!os::exists(path)) continue;
            const auto added = rules.add(TRY(os::read_file(path, limits::script_bytes)), folder);
            return added ? added : fail(Fault::Refused, fmt("{}: {}", path, added.error().what));
        }
        return {};
    }

    Result<> add(const std::string& name) {
        const auto path = fmt("{}/{}", top, name);
        const auto link = os::read_link(path);
        const auto status = os::status_of(path);
        const bool is_folder = !link && status && S_ISDIR(status->st_mode);
        if (os::base_name(name) == ".git" || rules.ignores(name, is_folder) || os::same_file(path, state)) return {};
        if (status && (is_folder || S_ISREG(status->st_mode))) { // a link to a file goes as that file
            snapshot.entries.push_back({.path = name, .mode = status->st_mode & (S_IFMT | 0777U)});
            bytes += is_folder ? 0 : static_cast<std::uint64_t>(status->st_size);
        } else if (link) {
            snapshot.entries.push_back({.path = name, .link = *link, .mode = S_IFLNK});
        }
        if (bytes > limits::snapshot_bytes || snapshot.entries.size() > limits::snapshot_files) {
            return fail(Fault::Refused,
                        fmt("{} is over the limit of {} GiB or {} files for --datamover=simple", top,
                            limits::snapshot_bytes >> 30U, limits::snapshot_files),
                        "list what the job does not need in .amlignore, or work on a datastore");
        }
        return is_folder ? descend(name + '/') : Result<>();
    }

    Result<> descend(const std::string& folder) {
        TRY(read_rules(folder));
        if (const auto path = fmt("{}/{}", top, folder); access(path.c_str(), R_OK | X_OK) != 0)
            return os::system_error("read", path);
        auto names = os::list_directory(fmt("{}/{}", top, folder));
        std::ranges::sort(names);
        for (const auto& name : names) TRY(add(folder + name));
        return {};
    }
};

} // namespace

Result<> Uploads::ensure(const std::string& blob, const std::function<Result<>(os::Store&)>& upload) {
    if (const std::scoped_lock lock(mutex_); present_.contains(blob)) return {};
    auto& storage = *TRY(store_());
    if (!TRY(storage.has(blob))) TRY(upload(storage));
    const std::scoped_lock lock(mutex_);
    present_.insert(blob);
    return {};
}

Result<std::string> Uploads::program(const std::string& path, std::string_view name) {
    const std::scoped_lock lock(programs_mutex_);
    if (const auto known = programs_.find(path); known != programs_.end()) return known->second;
    const auto bytes = TRY(os::read_file(path));
    const auto blob = fmt("stint/agents/{}/{}", azure::sha256(bytes), name);
    TRY(ensure(blob, [&](os::Store& storage) { return storage.put(blob, bytes); }));
    return programs_[path] = blob;
}

Result<std::string> Uploads::agent() { return program(protocol::stint_program(), "stint"); }

Result<std::string> Uploads::snapshot(const std::string& folder, const std::string& state, UploadProgress& progress) {
    Walk walk{.top = folder, .state = state};
    TRY(walk.descend(""));
    auto& entries = walk.snapshot.entries;
    progress.bytes = walk.bytes;
    progress.files = entries.size();
    TRY(in_parallel(entries.size(), [&](std::size_t index) -> Result<> {
        auto& entry = entries[index];
        if (!S_ISREG(entry.mode)) return {};
        const auto path = fmt("{}/{}", folder, entry.path);
        entry.object = TRY(azure::sha256_of_file(path));
        const auto blob = fmt("{}/{}", objects_folder, entry.object);
        TRY(ensure(blob, [&](os::Store& storage) -> Result<> {
            TRY(storage.put_file(blob, path));
            if (TRY(azure::sha256_of_file(path)) == entry.object) return {};
            TRY(storage.remove(blob));
            return fail(Fault::Refused, path + " changed while it was being uploaded");
        }));
        std::error_code gone;
        if (const auto size = std::filesystem::file_size(path, gone); !gone) progress.bytes_done += size;
        return {};
    }));
    const auto listing = protocol::encode(walk.snapshot);
    auto name = azure::sha256(listing);
    const auto blob = fmt("{}/{}", objects_folder, name);
    TRY(ensure(blob, [&](os::Store& storage) { return storage.put(blob, listing); }));
    return name;
}

} // namespace stint::engines::remote
