// What goes up once, under the hash of its content: the agent, and copies of working directories.
#pragma once

#include "os/store.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>

namespace stint::engines::remote {

inline constexpr std::string_view objects_folder = "stint/objects";

struct UploadProgress {
    std::atomic<std::uint64_t> bytes_done;
    std::atomic<std::uint64_t> bytes;
    std::atomic<std::uint64_t> files;
};

class Uploads {
public:
    using StoreSource = std::function<Result<os::Store*>()>;

    explicit Uploads(StoreSource store) : store_(std::move(store)) {}

    // The blob that holds a file which does not change while this program runs.
    Result<std::string> program(const std::string& path, std::string_view name);
    // Likewise for `stint`.
    Result<std::string> agent();
    // The name of the object that lists the folder's files. `state` is our own folder, which never goes.
    Result<std::string> snapshot(const std::string& folder, const std::string& state, UploadProgress& progress);

private:
    Result<> ensure(const std::string& blob, const std::function<Result<>(os::Store&)>& upload);

    StoreSource store_;
    std::mutex programs_mutex_;
    std::map<std::string, std::string> programs_; // by path
    std::mutex mutex_;
    std::set<std::string> present_;
};

} // namespace stint::engines::remote
