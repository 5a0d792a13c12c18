#pragma once

#include "agent/step_router.hpp"
#include "node/agent_port.hpp"
#include "node/folder_sync.hpp"
#include "node/node_setup.hpp"
#include "node/rendezvous.hpp"

namespace stint::node {

// On the first node of a job that has several: joins the router of its steps to the nodes' own agents. As on a shared
// disk, a step's tasks see the files that the script has written, and the script sees theirs once the step has ended.
class FirstNode final : agent::StepRouter::Nodes {
public:
    FirstNode(const NodeSetup& setup, Peers peers, os::Fd listener, const Job& job, FolderSync& files);

    static std::string socket(const NodeSetup& setup) { return setup.home().sockets() + "/router"; }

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
    void send(std::uint32_t node, protocol::ToNode packet) override;
    [[nodiscard]] bool share_a_disk() const override { return job_.spec.shares("/"); }
    void send_files(const std::set<std::uint32_t>& nodes, const std::function<void()>& done) override;
    void await_files(const std::function<void()>& done) override { files_->after_all(done); }
    void take_files(std::uint32_t node, protocol::NodeChanges changes);
    void take_step(std::uint32_t node, Step part);

    const NodeSetup* setup_;
    Peers peers_;
    os::Fd listener_;
    Job job_;
    AgentPort own_agent_;
    FolderSync* files_;
    agent::StepRouter router_;
    std::map<std::uint32_t, protocol::SharedFolder> shared_; // what each node was last told
    std::map<std::uint32_t, std::uint64_t> merged_;
    std::set<std::uint32_t> finished_;
    bool are_files_lost_ = false;
    Changes changed_;
    std::optional<os::Tick> lost_since_;
};

} // namespace stint::node
