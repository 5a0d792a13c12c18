#include "cloud_node/data_copy.hpp"

#include "files/folder.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>
#include <fcntl.h>

namespace stint::cloud_node {

using Status = struct stat;

Result<std::string> DataCopy::download(const std::string& folder) {
    folder_ = folder;
    prefix_ = path_.empty() || path_.ends_with('/') ? path_ : path_ + '/';
    auto blobs = TRY(store_->list(prefix_));
    const bool is_one_file = blobs.empty() && prefix_ != path_ && TRY(store_->has(path_));
    if (is_one_file) {
        blobs.push_back({path_});
        prefix_ = path_.substr(0, path_.rfind('/') + 1);
    }
    if (blobs.empty() && is_read_only_) return fail(Fault::Missing, fmt("there is no blob below '{}'", path_));
    // Some tools mark a folder with an empty blob of its name.
    std::ranges::sort(blobs, std::greater(), &os::Stored::name);
    Words names;
    TRY(os::make_directories(folder, 0777));
    for (const auto& blob : blobs) {
        const auto name = blob.name.substr(prefix_.size());
        const auto path = os::absolute_path(name, folder);
        if (!files::is_plain_path(name) || S_ISDIR(os::status_of(path).value_or(Status{}).st_mode)) continue;
        TRY(os::make_directories(os::parent_directory(path), 0777));
        names.push_back(name);
    }
    const auto earlier =
        files::file_times(std::chrono::nanoseconds((os::now() - Seconds(1)).time_since_epoch()).count());
    TRY(os::in_parallel(names.size(), [&](std::size_t at) -> Result<> {
        const auto path = os::absolute_path(names[at], folder);
        TRY(store_->get_file(prefix_ + names[at], path));
        chmod(path.c_str(), is_read_only_ ? 0555 : 0777);     // as on Azure ML's mounts, any file may be a program
        utimensat(AT_FDCWD, path.c_str(), earlier.data(), 0); // so that even a write within this tick shows
        return {};
    }));
    for (const auto& name : names)
        stamps_[name] =
            os::status_of(os::absolute_path(name, folder)).transform(files::Stamp::of).value_or(files::Stamp{});
    return is_one_file ? os::absolute_path(os::base_name(path_), folder) : folder;
}

Result<> DataCopy::upload() {
    if (is_read_only_) return {};
    std::vector<std::pair<std::string, files::Stamp>> changed;
    TRY(files::walk(folder_, [&](const std::string& name, const struct stat& status) -> Result<bool> {
        if (S_ISREG(status.st_mode) && stamps_[name] != files::Stamp::of(status))
            changed.emplace_back(name, files::Stamp::before_reading(status));
        return true;
    }));
    TRY(os::in_parallel(changed.size(), [&](std::size_t at) {
        return store_->put_file(prefix_ + changed[at].first, os::absolute_path(changed[at].first, folder_));
    }));
    for (const auto& [name, stamp] : changed) stamps_[name] = stamp;
    return {};
}

} // namespace stint::cloud_node
