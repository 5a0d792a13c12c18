#include "os/store.hpp"

#include "os/files.hpp"
#include "os/host.hpp"
#include "os/requests.hpp"

#include <algorithm>
#include <cstdio>
#include <unistd.h>

namespace stint::os {
namespace {

constexpr std::string_view draft_mark = ".draft-";

// Gives the path of a file beside `path`, which listings leave out.
Result<std::string> write_draft(const std::string& path, std::string_view bytes) {
    auto draft = fmt("{}{}{}", path, draft_mark, random_word());
    auto written = write_file(draft, bytes);
    // A folder goes with its last file, which another machine may be removing just now.
    for (int tries = 0; !written && errno == ENOENT && tries < 5; ++tries)
        written = make_directories(parent_directory(path), 0700).and_then([&] { return write_file(draft, bytes); });
    if (!written) remove_file(draft);
    return written.transform([&] { return std::move(draft); });
}

} // namespace

// Not by HEAD, whose refusal has no reason.
Result<bool> Store::has(const std::string& name) { return std::ranges::contains(TRY(list(name)), name, &Stored::name); }

Result<> Store::put_file(const std::string& name, const std::string& path) { return put(name, TRY(read_file(path))); }

Result<> Store::get_file(const std::string& name, const std::string& path) { return write_file(path, TRY(get(name))); }

Result<std::optional<std::string>> get_if_there(Store& store, const std::string& name) {
    auto bytes = store.get(name);
    if (bytes) return std::move(*bytes);
    if (bytes.error().fault == Fault::Missing) return std::nullopt;
    return std::unexpected(bytes.error());
}

Result<bool> claim(Store& store, const std::string& name, std::string_view bytes) {
    return TRY(store.put_new(name, bytes)) || TRY(get_if_there(store, name)) == bytes;
}

Result<> remove_all(Store& store, const Words& names) {
    return request_each(names.size(), [&](std::size_t at) { return store.remove(names[at]); });
}

Result<> remove_below(Store& store, const std::string& prefix) {
    Words names;
    for (auto& stored : TRY(store.list(prefix))) names.push_back(std::move(stored.name));
    return remove_all(store, names);
}

Result<> FolderStore::put(const std::string& name, std::string_view bytes) {
    const auto path = path_of(name);
    const auto draft = TRY(write_draft(path, bytes));
    if (std::rename(draft.c_str(), path.c_str()) == 0) return {};
    auto error = system_error("write", path);
    remove_file(draft);
    return error;
}

// By a link, which is atomic on NFS too.
Result<bool> FolderStore::put_new(const std::string& name, std::string_view bytes) {
    const auto path = path_of(name);
    const auto draft = TRY(write_draft(path, bytes));
    Result<bool> is_new = link(draft.c_str(), path.c_str()) == 0;
    if (!*is_new && errno != EEXIST) is_new = system_error("write", path);
    remove_file(draft);
    return is_new;
}

Result<std::string> FolderStore::get(const std::string& name) {
    auto bytes = read_file(path_of(name));
    if (!bytes && errno == ENOENT) bytes.error().fault = Fault::Missing;
    return bytes;
}

Result<std::vector<Stored>> FolderStore::list(const std::string& prefix) {
    std::vector<Stored> found;
    for (Words folders{prefix}; !folders.empty();) {
        const auto folder = std::move(folders.back());
        folders.pop_back();
        // An empty list must not stand for a file server that fails.
        if (!exists(path_of(folder)) && errno != ENOENT) return system_error("read", path_of(folder));
        for (const auto& name : list_directory(path_of(folder))) {
            const auto status = name.contains(draft_mark) ? std::nullopt : status_of(path_of(folder + name));
            if (status && S_ISDIR(status->st_mode)) folders.push_back(folder + name + '/');
            else if (status) found.push_back({folder + name, {static_cast<std::uint64_t>(status->st_size)}});
        }
    }
    return found;
}

Result<> FolderStore::remove(const std::string& name) {
    const auto path = path_of(name);
    if (unlink(path.c_str()) != 0 && errno != ENOENT) return system_error("remove", path);
    for (auto folder = parent_directory(path); folder.size() > root_.size() && rmdir(folder.c_str()) == 0;)
        folder = parent_directory(folder);
    return {};
}

Result<bool> FolderStore::has(const std::string& name) { return exists(path_of(name)); }

Result<std::vector<Stored>> StorePart::list(const std::string& prefix) {
    auto found = TRY(whole_->list(prefix_ + prefix));
    for (auto& stored : found) stored.name.erase(0, prefix_.size());
    return found;
}

} // namespace stint::os
