// The folders that jobs work in: sending one as its job is sent, and what appears in it afterwards.
#pragma once

#include "engines/remote/backend.hpp"
#include "os/thread_pool.hpp"
#include "projects/uploading.hpp"

namespace stint::engines::remote {

// Absent unless the job's folder is to go up.
std::optional<projects::Source> source_of(const JobSpec& spec);
// What a job is told whose folder is a home folder.
std::string home_folder_notice(const JobSpec& spec);

// Names in the offer what its jobs start with. It waits for the network.
Result<> add_folder(Backend& backend, protocol::Offer& offer);

// Looks for new files in the folders of unfinished jobs, and for any change in those of jobs on standby.
class FolderWatch {
public:
    explicit FolderWatch(os::ThreadPool& threads) : threads_(&threads) {}

    [[nodiscard]] std::optional<os::Tick> due() const { return due_; }
    void wake() { due_ = os::tick(); }
    // `delivered` names the offers whose results the folders have. `quiet` is the time since anything last happened.
    void act(const std::vector<const protocol::OfferRecord*>& offers, const Words& delivered,
             const SharedBackend& backend, Duration quiet);

private:
    os::ThreadPool* threads_;
    std::optional<os::Tick> due_;
    std::map<std::string, os::Tick> resting_; // until then, by folder
    std::size_t under_way_ = 0;
};

} // namespace stint::engines::remote
