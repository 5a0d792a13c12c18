#pragma once

#include "agent/step_layout.hpp"
#include "agent/step_output.hpp"
#include "protocol/channel.hpp"
#include "protocol/node_messages.hpp"

#include <set>

namespace stint::agent {

// To srun it is the agent of a job that has several nodes. It divides each step among them, and makes one step of what
// they say. Nodes go by their place in the job.
class StepRouter {
public:
    class Nodes {
    public:
        Nodes() = default;
        Nodes(const Nodes&) = delete;
        Nodes& operator=(const Nodes&) = delete;
        virtual ~Nodes() = default;

        virtual void send(std::uint32_t node, protocol::ToNode packet) = 0;
        // The rest is for nodes that each have their own disk.
        [[nodiscard]] virtual bool share_a_disk() const { return true; }
        virtual void send_files(const std::set<std::uint32_t>& /*nodes*/, const std::function<void()>& done) { done(); }
        virtual void await_files(const std::function<void()>& done) { done(); }
    };

    // `stand_ins` are the first node's.
    StepRouter(Nodes& nodes, Job job, Environment stand_ins)
        : nodes_(&nodes), job_(std::move(job)), stand_ins_(std::move(stand_ins)) {}

    // `request` is its first message, if that has been taken already.
    void accept(protocol::Channel srun, std::optional<protocol::StartStep> request = {});
    void take_packet(std::uint32_t node, protocol::FromNode packet);
    // Gives the whole step, once every node has told of its part.
    std::optional<Step> take_step(std::uint32_t node, Step part);
    void serve();
    void watch(os::Poller& poller);
    [[nodiscard]] bool is_congested() const;
    // Until every srun has its last message, or has taken nothing for that long.
    void flush(Duration patience);

private:
    struct Session {
        protocol::Channel srun;
        std::optional<StepId> step;
        std::vector<std::uint32_t> parts; // the node of each
        std::set<std::uint32_t> nodes;    // that have not finished with it
        std::size_t starting = 0;
        protocol::StepStarted started;
        std::vector<protocol::FromAgent> held; // until every part has started
        StepOutput output;
        // For its nodes, until they have been told of the first node's files.
        std::optional<std::vector<std::pair<std::uint32_t, protocol::ToNode>>> unsent;
        std::set<std::uint32_t> taking_input;
        bool has_reader = false;
        std::map<std::string, std::map<std::uint32_t, protocol::Gather>> gathers; // by key and node
        ExitStatus worst;
        bool has_other_nodes = false;
        bool kill_on_bad_exit = false;
        bool told_queued = false;
        bool is_aborted = false;

        void pass_on(const protocol::FromAgent& message);
        void note_input_taken(std::uint32_t node, bool is_read);
    };
    struct Parts {
        std::vector<NodeShare> shares;
        std::map<std::uint32_t, Step> by_node;
    };

    [[nodiscard]] const Words& hosts() const { return job_.placement.hosts; }
    void send_to_parts(std::uint32_t stream, Session& session, const std::optional<protocol::ToAgent>& message);
    void obey(std::uint32_t stream, Session& session, protocol::ToAgent message);
    Result<> begin(std::uint32_t stream, Session& session, protocol::StartStep request);
    [[nodiscard]] std::optional<std::string> common_path(const protocol::StartStep& request, StepId id,
                                                         const std::string& pattern) const;
    [[nodiscard]] Words empty_common_files(const protocol::StartStep& request, StepId id) const;
    void send_unsent(std::uint32_t stream);
    void end_part(std::uint32_t stream, Session& session, std::uint32_t node);
    void abort(std::uint32_t stream, Session& session, const protocol::Abort& failure);
    void settle_gathers(std::uint32_t stream, Session& session);

    Nodes* nodes_;
    Job job_;
    Environment stand_ins_;
    std::map<std::uint32_t, Session> sessions_; // by stream
    std::uint32_t next_stream_ = 0;
    StepNumbers numbers_;
    std::map<StepId, Parts> steps_; // until they have ended
};

} // namespace stint::agent
