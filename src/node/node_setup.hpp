#pragma once

#include "engines/local/local_engine.hpp"
#include "node/context.hpp"
#include "node/gpu_claims.hpp"

namespace stint::node {

// A node that is ready for a share's jobs: their files are in place, and the local engine can run them.
class NodeSetup {
public:
    static Result<std::unique_ptr<NodeSetup>> set_up(const Context& context);
    NodeSetup(const Context& context, protocol::Home home, std::string folder);
    NodeSetup(const NodeSetup&) = delete;
    NodeSetup& operator=(const NodeSetup&) = delete;
    ~NodeSetup();

    // It waits for the store.
    Result<> fill_work_dir(const protocol::ShareJournal& journal) const;
    // Where a path of the submitter's is on this node, and the reverse.
    [[nodiscard]] std::string on_node(const std::string& path) const;
    [[nodiscard]] std::string at_home(const std::string& path) const;
    // What the image and the service have set.
    [[nodiscard]] static Environment node_variables();
    // What ties a process to this node's own agents.
    void add_own_variables(Environment& environment) const;
    // The resources of one of the node's equal slots.
    [[nodiscard]] Placement placement(std::uint32_t slot) const;
    // `job` is as the submitter knows it.
    void launch(Job job, const Environment& extra = {});
    // What its running steps have used, if it is time to look again; ever less often, down to once a minute.
    std::vector<Step> measure(const Job& job);
    // Where a stream is written on this node, if it is to be sent.
    [[nodiscard]] std::optional<std::string> stand_in(const Job& job, const std::string Streams::* stream) const;

    // Those of both streams, by the paths that the job knows.
    [[nodiscard]] Environment stand_ins(const Job& job) const;

    [[nodiscard]] const protocol::Offer& offer() const { return *offer_; }
    [[nodiscard]] const protocol::Home& home() const { return home_; }
    [[nodiscard]] engines::local::LocalEngine& engine() { return engine_; }
    [[nodiscard]] const Context& context() const { return *context_; }
    [[nodiscard]] bool is_in_slurm() const { return context_->backend().has_own_steps; }
    [[nodiscard]] const std::string& name() const { return machine_.name; }
    // The copy of the working directory. If that is shared, the engine's folder for the job.
    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] bool shares_work_dir() const { return offer_->job.spec.copied_folder().empty(); }

private:
    void size_up();

    const Context* context_;
    const protocol::Offer* offer_;
    GpuClaims gpu_claims_;
    protocol::Home home_;
    std::string engines_folder_;
    std::string folder_;
    bool is_first_; // of the job's nodes
    engines::local::Machine machine_;
    engines::local::LocalEngine engine_;
    std::map<JobId, Duration> next_measure_; // in each job's own time
};

} // namespace stint::node
