#pragma once

#include "node/folder_sync.hpp"
#include "node/post_box.hpp"
#include "node/station.hpp"
#include "node/tail.hpp"

namespace stint::node {

// Decides what news to send, and when. Starts and ends go at once, each after all the output before it;
// steps, output and files go about once a second.
class Newsroom {
public:
    Newsroom(const Station& station, PostBox& box, FolderSync& files)
        : station_(&station), box_(&box), files_(&files) {}

    void add(protocol::MemberNews urgent) { urgent_.push_back(std::move(urgent)); }
    void add_step(TaskIndex member, Step step);
    void add_profile(TaskIndex member, Profile profile);
    void add_warnings(TaskIndex member, const Words& warnings);
    void add_changes(std::string list) { changes_ = std::move(list); }
    // Its streams are sent from now until it ends.
    void follow(const Job& job);

    [[nodiscard]] bool has_urgent_news() const { return !urgent_.empty(); }
    // Posts what is due, if the box is free. True if it has posted all the urgent news.
    // `last` news is sent even if it says nothing else.
    bool publish(bool last, bool leaving);
    void watch(os::Poller& poller) const;

private:
    struct Member {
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
    bool publish_urgent(bool last, bool leaving);

    const Station* station_;
    PostBox* box_;
    FolderSync* files_;
    std::map<TaskIndex, Member> members_;
    std::vector<protocol::MemberNews> urgent_;
    std::string changes_;
    protocol::News draft_;
    std::optional<os::Tick> draft_waits_until_;
    bool steps_changed_ = false;
    os::Tick next_gathering_;
};

} // namespace stint::node
