#pragma once

#include "node/agent_port.hpp"
#include "node/folder_sync.hpp"
#include "node/rendezvous.hpp"
#include "node/station.hpp"
#include "node/step_layout.hpp"
#include "node/step_output.hpp"

#include <set>

namespace stint::node {

// On the first node of a job that has several. To srun it is the job's agent: it divides each step among
// the nodes' own agents, and makes one step of what they say. As on a shared disk, a step's tasks see the files that
// the script has written, and the script sees theirs once the step has ended.
class Conductor {
public:
    Conductor(const Station& station, Crew crew, os::Fd listener, const Job& job, FolderSync& files);

    static std::string socket(const Station& station) { return station.home().sockets() + "/conductor"; }

    // To the other nodes.
    void tell_all(const protocol::Downward& message);
    // From this node's agent.
    void take_step(Step part) { take_step(0, std::move(part)); }

    void watch(os::Poller& poller);
    struct Changes {
        std::vector<Step> steps;
        std::vector<Profile> profiles; // of the other nodes
        Words warnings;
    };
    Changes serve();
    // Since when a node has been gone.
    [[nodiscard]] std::optional<os::Tick> lost_since() const { return lost_since_; }
    [[nodiscard]] bool is_alone() const;
    // Has every other node said what it has written?
    [[nodiscard]] bool has_all_files() const;

private:
    struct Session {
        protocol::Channel srun;
        std::optional<StepId> step;
        std::set<std::uint32_t> nodes; // that have not finished with it
        std::size_t starting = 0;
        protocol::StepStarted started;
        std::vector<protocol::FromAgent> held; // until every part has started
        StepOutput output;
        // For its nodes, until they have been told of this one's files.
        std::optional<std::vector<std::pair<std::uint32_t, protocol::ToNode>>> unsent;
        bool has_other_nodes = false;
        bool kill_on_bad_exit = false;
        bool told_queued = false;
        bool input_awaited = false;
    };
    struct Parts {
        std::vector<NodeShare> shares;
        std::map<std::uint32_t, Step> by_node;
    };

    void send(std::uint32_t node, const protocol::ToNode& parcel);
    void send_to_parts(std::uint32_t stream, Session& session, const std::optional<protocol::ToAgent>& message);
    Result<> begin(std::uint32_t stream, Session& session, protocol::StartStep request);
    [[nodiscard]] std::optional<std::string> common_path(const protocol::StartStep& request, StepId id,
                                                         const std::string& pattern) const;
    [[nodiscard]] Words empty_common_files(const protocol::StartStep& request, StepId id) const;
    void send_unsent(std::uint32_t stream, const std::string& listing);
    void end_step(std::uint32_t stream, Session& session);
    void take_files(std::uint32_t node, protocol::NodeChanges changes);
    void take_parcel(std::uint32_t node, protocol::FromNode parcel);
    void take_step(std::uint32_t node, Step part);
    void serve_srun(std::uint32_t stream, Session& session);

    const Station* station_;
    Crew crew_;
    os::Fd listener_;
    Job job_;
    AgentPort own_agent_;
    FolderSync* files_;
    std::map<std::uint32_t, protocol::SharedFolder> shared_; // what each node was last told
    std::map<std::uint32_t, std::uint64_t> merged_;
    std::set<std::uint32_t> finished_;
    bool are_files_lost_ = false;
    std::map<std::uint32_t, Session> sessions_; // by stream
    std::uint32_t next_stream_ = 0;
    std::int32_t next_step_ = 0;
    std::map<StepId, Parts> steps_; // until they have ended
    Changes changed_;
    std::optional<os::Tick> lost_since_;
};

} // namespace stint::node
