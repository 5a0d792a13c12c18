// What nodes need beside a job's own files. It goes up once, under the hash of its content.
#pragma once

#include "os/store.hpp"

#include <functional>
#include <map>
#include <mutex>

namespace stint::engines::remote {

class Uploads {
public:
    using StoreSource = std::function<Result<os::Store*>()>;

    explicit Uploads(StoreSource store) : store_(std::move(store)) {}

    // The prefix of `stint`, `stint-node` and its libraries.
    Result<std::string> programs();
    // The blob that holds this file of certificate authorities, since an image may have none. Empty if the path is.
    Result<std::string> certificates(const std::string& path);

private:
    // For files that do not change while this program runs. Gives their prefix.
    Result<std::string> send_once(const std::map<std::string, std::string>& paths_by_name);

    StoreSource store_;
    std::mutex mutex_;
    std::map<std::map<std::string, std::string>, std::string> prefixes_;
};

} // namespace stint::engines::remote
