// What goes up once, under the hash of its content: the agent, and copies of working directories.
#pragma once

#include "azure/workspace.hpp"

#include <atomic>
#include <set>

namespace stint::engines::azureml {

inline constexpr std::string_view objects_folder = "stint/objects";

struct UploadProgress {
    std::atomic<std::uint64_t> bytes_done;
    std::atomic<std::uint64_t> bytes;
    std::atomic<std::uint64_t> files;
};

class Uploads {
public:
    explicit Uploads(std::shared_ptr<azure::Workspace> workspace) : workspace_(std::move(workspace)) {}

    [[nodiscard]] azure::Workspace& workspace() const { return *workspace_; }
    // The blob that holds `stint`.
    Result<std::string> agent();
    // The name of the object that lists the folder's files. `state` is our own folder, which never goes.
    Result<std::string> snapshot(const std::string& folder, const std::string& state, UploadProgress& progress);

private:
    Result<> ensure(const std::string& blob, const std::function<Result<>(azure::Storage&)>& upload);

    std::shared_ptr<azure::Workspace> workspace_;
    std::mutex agent_mutex_;
    std::string agent_;
    std::mutex mutex_;
    std::set<std::string> present_;
};

} // namespace stint::engines::azureml
