#pragma once

#include "engines/local/local_engine.hpp"
#include "protocol/mailbox.hpp"

namespace stint::node {

// A node that is ready for a flight's jobs: their files are in place, and the local engine can run them.
class Station {
public:
    // `given` has the folders that the engine has mounted, by name.
    static Result<std::unique_ptr<Station>> set_up(protocol::Manifest manifest, const Environment& given);
    Station(protocol::Manifest manifest, protocol::Home home, std::string folder);
    Station(const Station&) = delete;
    Station& operator=(const Station&) = delete;
    ~Station();

    // What ties a process to this node's own agents.
    void add_own_variables(Environment& environment) const;
    // The resources of one of the node's equal slots.
    [[nodiscard]] Placement placement(std::uint32_t slot) const;
    // `job` is as the submitter knows it.
    void launch(Job job, const Environment& extra = {});
    // What its running steps have used, if it is time to look again; ever less often, down to once a minute.
    std::vector<Step> measure(const Job& job);
    // Where a stream is written on this node, if the submitter cannot see it there and it must be sent.
    [[nodiscard]] std::optional<std::string> stand_in(const Job& job, const std::string Streams::* stream) const;

    [[nodiscard]] const protocol::Manifest& manifest() const { return manifest_; }
    [[nodiscard]] const protocol::Home& home() const { return home_; }
    [[nodiscard]] engines::Engine& engine() { return engine_; }
    [[nodiscard]] std::uint32_t rank() const { return rank_; }
    // The engine's folder for the job, which is the working directory unless that is shared.
    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] bool shares_work_dir() const {
        return protocol::is_shared(manifest_.job.spec, manifest_.job.spec.work_dir);
    }

private:
    protocol::Manifest manifest_;
    protocol::Home home_;
    std::string folder_;
    std::uint32_t rank_;
    engines::local::Machine machine_;
    engines::local::LocalEngine engine_;
    std::map<JobId, Duration> next_measure_; // in each job's own time
};

} // namespace stint::node
