#pragma once

#include "engines/local/local_engine.hpp"
#include "node/gpu_claims.hpp"
#include "node/venue.hpp"

namespace stint::node {

// A node that is ready for a flight's jobs: their files are in place, and the local engine can run them.
class Station {
public:
    static Result<std::unique_ptr<Station>> set_up(protocol::Manifest manifest, const Venue& venue);
    Station(protocol::Manifest manifest, const Venue& venue, protocol::Home home, std::string folder);
    Station(const Station&) = delete;
    Station& operator=(const Station&) = delete;
    ~Station();

    // `changes` are those that an earlier life had saved. It waits for the store.
    Result<> fill_work_dir(const std::string& changes) const;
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

    [[nodiscard]] const protocol::Manifest& manifest() const { return manifest_; }
    [[nodiscard]] const protocol::Home& home() const { return home_; }
    [[nodiscard]] engines::Engine& engine() { return engine_; }
    [[nodiscard]] const Venue& venue() const { return *venue_; }
    [[nodiscard]] bool is_in_slurm() const { return manifest_.job.spec.cloud.service == Service::Slurm; }
    [[nodiscard]] const std::string& name() const { return machine_.name; }
    // 0 on the job's first node.
    [[nodiscard]] std::uint32_t rank() const { return rank_; }
    static constexpr std::uint32_t any_rank = ~0U; // the first node gives it one
    // The copy of the working directory. If that is shared, the engine's folder for the job.
    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] bool shares_work_dir() const { return manifest_.job.spec.shares(manifest_.job.spec.work_dir); }

private:
    void size_up();

    protocol::Manifest manifest_;
    const Venue* venue_;
    GpuClaims gpu_claims_;
    protocol::Home home_;
    std::string engines_folder_;
    std::string folder_;
    std::uint32_t rank_;
    engines::local::Machine machine_;
    engines::local::LocalEngine engine_;
    std::map<JobId, Duration> next_measure_; // in each job's own time
};

} // namespace stint::node
