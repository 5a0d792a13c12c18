// The folders that jobs work in: sending one as its job is sent, and what appears in it afterwards.
#pragma once

#include "engines/remote/carrier.hpp"
#include "os/thread_pool.hpp"

namespace stint::engines::remote {

// Absent unless the job's folder is to go up.
std::optional<projects::Source> source_of(const JobSpec& spec);
// What a job is told whose folder is a home folder.
std::string home_folder_notice(const JobSpec& spec);

// Names in the manifest what the job starts with. It waits for the network.
Result<> add_folder(Carrier& carrier, protocol::Manifest& manifest);

// Looks for new files in the folders of unfinished jobs.
class FolderWatch {
public:
    explicit FolderWatch(os::ThreadPool& threads) : threads_(&threads) {}

    [[nodiscard]] std::optional<os::Tick> due() const { return due_; }
    void wake() { due_ = os::tick(); }
    // `quiet` is the time since anything last happened to a flight.
    void act(const std::vector<const protocol::Flight*>& flights, const std::shared_ptr<Carrier>& carrier,
             Duration quiet);

private:
    os::ThreadPool* threads_;
    std::optional<os::Tick> due_;
    std::map<std::string, os::Tick> resting_; // until then, by folder
    std::size_t under_way_ = 0;
};

} // namespace stint::engines::remote
