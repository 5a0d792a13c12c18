#pragma once

#include "node/folder_sync.hpp"
#include "node/node_setup.hpp"
#include "node/share_link.hpp"
#include "node/tail.hpp"

namespace stint::node {

// Decides what to report, and when. Starts and ends go at once, each after all the output before it;
// steps, output and files go about once a second.
class Reporter {
public:
    Reporter(const NodeSetup& setup, ShareLink& link, FolderSync& files)
        : setup_(&setup), link_(&link), files_(&files) {}

    void add(protocol::TaskReport urgent) { urgent_.push_back(std::move(urgent)); }
    void add_step(TaskIndex index, Step step);
    void add_profile(TaskIndex index, Profile profile);
    void add_warnings(TaskIndex index, const Words& warnings);
    void add_changes(protocol::ChangeList list);
    // Its streams are sent from now until it ends.
    void follow(const Job& job);

    [[nodiscard]] bool has_urgent_reports() const { return !urgent_.empty(); }
    // Posts what is due, if the link is free. True if it has posted all that is urgent.
    // The `last` report is sent even if it says nothing else. It `is_final` unless the service has more to say.
    bool publish(bool last, bool is_final);
    // Posts what is left of the output, if a task has ended. False if there is more than one report holds.
    bool publish_last_output();
    void watch(os::Poller& poller) const;

private:
    struct Task {
        std::optional<Tail> output;
        std::optional<Tail> error;
        std::map<StepId, Step> steps;
        std::map<std::string, Profile> profiles;
        Words warnings;
        std::uint32_t reruns = 0;
    };

    // Adds to the draft. True if there may be more.
    bool gather(bool thorough);
    void post(bool urgent);
    bool publish_urgent(bool last, bool is_final);

    const NodeSetup* setup_;
    ShareLink* link_;
    FolderSync* files_;
    std::map<TaskIndex, Task> tasks_;
    std::vector<protocol::TaskReport> urgent_;
    std::optional<protocol::ChangeList> changes_;
    protocol::Report draft_;
    std::optional<os::Tick> draft_waits_until_;
    bool steps_changed_ = false;
    os::Tick next_gathering_;
};

} // namespace stint::node
