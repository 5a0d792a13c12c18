// Brings the results of the jobs that a share has submitted into its own folder, as a shared disk would.
#pragma once

#include "node/folder_sync.hpp"

namespace stint::node {

// What a job that was submitted inside another leaves for that one. `streams` are its stand-ins, by their paths at
// home.
protocol::ChildResult result_for_parent(const Job& job, protocol::ShareJournal journal, const Environment& streams);

class Children {
public:
    // It is told of each once its files are in place.
    using Listener = std::function<void(const protocol::ChildResult&)>;

    Children(const Context& context, os::ThreadPool& threads, FolderSync& files, Listener listener)
        : context_(&context), queue_(threads), files_(&files), listener_(std::move(listener)) {}

    // There may be some from now on.
    void expect();
    // Calls `done` once all that have ended by now are here.
    void look(std::function<void()> done);
    void stop() { is_expecting_ = false; }

    void act();
    void watch(os::Poller& poller) const;

private:
    void take(const protocol::ChildResult& result);

    const Context* context_;
    RetryQueue queue_;
    FolderSync* files_;
    Listener listener_;
    bool is_expecting_ = false;
    os::Tick next_look_;
    std::shared_ptr<std::set<std::string>> read_ = std::make_shared<std::set<std::string>>(); // only the queue uses it
    std::uint64_t streams_ = 0;
};

} // namespace stint::node
