#pragma once

#include "node/files_out.hpp"
#include "node/post_box.hpp"
#include "node/station.hpp"

namespace stint::node {

// Decides what news to send, and when. Starts and ends go at once, each after all the output before it;
// steps and output go at a pace that slows as the trial ages.
class Newsroom {
public:
    Newsroom(const Station& station, PostBox& box);

    void add(protocol::MemberNews urgent) { urgent_.push_back(std::move(urgent)); }
    void add_step(TaskIndex member, Step step);
    void add_profile(TaskIndex member, Profile profile);
    // From one of the job's other nodes.
    void add_file(protocol::FilePiece piece) { files_.push_back(std::move(piece)); }
    // Its streams are sent from now until it ends.
    void follow(const Job& job);

    [[nodiscard]] bool has_urgent_news() const { return !urgent_.empty(); }
    // `last` news is sent even if it says nothing else.
    Result<> publish(bool last, bool leaving);

private:
    struct StreamTails {
        std::optional<Tail> output;
        std::optional<Tail> error;
    };

    // True if there may be more.
    bool gather(protocol::News& news, bool thorough);

    const Station* station_;
    PostBox* box_;
    std::optional<FolderTail> outputs_;
    std::map<TaskIndex, StreamTails> streams_;
    std::map<TaskIndex, std::map<StepId, Step>> steps_;
    std::map<TaskIndex, std::map<std::string, Profile>> profiles_;
    std::vector<protocol::FilePiece> files_;
    std::vector<protocol::MemberNews> urgent_;
    bool steps_changed_ = false;
    os::Tick began_ = os::tick();
    os::Tick next_gathering_;
};

} // namespace stint::node
