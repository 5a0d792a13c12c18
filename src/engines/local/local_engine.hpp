#pragma once

#include "engines/engine.hpp"
#include "engines/local/launcher_link.hpp"
#include "engines/local/machine.hpp"
#include "engines/local/meter_keeper.hpp"
#include "protocol/channel.hpp"

namespace stint::engines::local {

// Runs jobs on this machine, each under an agent that outlives the controller.
class LocalEngine final : public Engine {
public:
    // `tools` is a folder that has bin/ and python/ for jobs already. With none, they are made in the home.
    // `start` starts `stint launcher` and `stint meter`.
    explicit LocalEngine(const protocol::Home& home, const std::string& tools = {}, os::Starter start = os::spawn)
        : home_(home), tools_(tools.empty() ? home.state() : tools), launcher_(home, tools.empty(), start),
          meter_(home, start) {}

    void configure(const MachineSettings& settings);
    void configure(Machine machine) { machine_ = std::move(machine); }
    void drain(Drains drains) { machine_.drains = std::move(drains); }
    [[nodiscard]] const Machine& machine() const { return machine_; }
    // Removes what a controller that died left of runs that are over. Call it once all are adopted.
    void sweep();

    // For the jobs that it takes.
    void load_payloads_by(PayloadSource source) { payload_of_ = std::move(source); }
    // Gets a run ready, and changes nothing until `begin`.
    void prepare(const Job& job, Payload payload);
    void begin(RunId run);
    std::vector<RunReport> collect_runs();
    // As `layout`, with what changes by the moment.
    [[nodiscard]] std::vector<Partition> partitions(const ActiveJobs& active) const;

    [[nodiscard]] std::vector<Partition> layout() const override;
    [[nodiscard]] Result<> check(const JobSpec& spec) const override;
    [[nodiscard]] bool can_give(const Inheritance& inheritance) override { return launcher_.can_give(inheritance); }
    [[nodiscard]] std::unique_ptr<Planner> plan(const ActiveJobs& active, Instant now) const override;
    void take(const Job& job) override;
    void save() override {} // its runs keep journals of their own
    void prepare() override;
    void conclude(bool committed) override;
    void adopt(const Job& job) override;
    void direct(const Job& job) override;
    void signal(const Job& job, const protocol::Signal& signal) override;
    void forget(RunId run) override;
    void watch(os::Poller& poller) override;
    std::vector<Report> collect() override;

private:
    struct Run {
        protocol::Channel agent;
        protocol::Directive directive;

        std::string scratch;

        std::size_t journal_offset = 0;
        bool same_boot = true;
        bool reported = false; // its last report is made
        os::Tick next_look;    // while no agent is connected
        os::Tick earliest_relaunch;
    };

    [[nodiscard]] std::string journal_path(RunId run) const;
    [[nodiscard]] std::string script_path(RunId run) const { return journal_path(run) + ".sh"; }

    Result<std::string> command_folder_for(const JobSpec& spec);
    Result<> start_agent(const Job& job, Payload payload, Run& run);
    RunReport look_at(RunId id, Run& run);
    void reconnect(RunId id, Run& run);
    void remove_unused_socket(JobId job) const;

    protocol::Home home_;
    std::string tools_;
    std::set<std::string> command_folders_; // that have been made, beside the usual one
    Machine machine_;
    LauncherLink launcher_;
    MeterKeeper meter_;
    std::map<RunId, Run> runs_;
    PayloadSource payload_of_;
    std::vector<std::pair<Job, Result<Payload>>> taken_;
    std::vector<RunReport> failed_; // for want of their payloads
};

} // namespace stint::engines::local
