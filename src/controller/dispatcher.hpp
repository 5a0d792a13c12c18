// Decides what happens to jobs, on every engine. Decisions gather over one turn of the controller's loop; `commit`
// puts them on disk together, and only then lets the engines act on them.
#pragma once

#include "controller/engines.hpp"

namespace stint::controller {

class Dispatcher {
public:
    Dispatcher(JobTable& jobs, Engines& engines, Spool& spool, const ConfigFile& config)
        : jobs_(&jobs), engines_(&engines), spool_(&spool), config_(&config) {}

    // Takes up where the last controller left off.
    Result<> resume();

    // `notices` gets what the submitter should be told beside the answer.
    Result<protocol::Accepted> submit(const protocol::Submit& request, const Target& target, Instant now,
                                      std::vector<protocol::Notice>& notices);
    // A job has submitted it, and has given it its id. One that is refused is on record as failed.
    Result<protocol::Accepted> submit_from_node(RemoteEngine& engine, const engines::remote::JobRequest& request,
                                                Instant now);
    protocol::Refusals control(const protocol::Control& request, const Target& target, Instant now);

    Result<protocol::Workers> stop_workers(const protocol::StopWorkers& request, const Target& target, Instant now);

    // At the start of a turn: keeps the times of this machine's running jobs true if its clock has been set.
    void follow_clock(const ClockMark& clock, Instant now);
    void take_reports(Instant now);
    // Offers each engine the jobs that could start or be queued.
    void schedule(Instant now);
    // Gets the runs that are to start ready, commits, and acts. If the commit fails, every decision of the
    // turn is undone; the engines' reports are kept and taken again.
    Result<> commit();

private:
    struct Send {
        JobId id;
        protocol::Signal signal;
    };

    // In dispatcher_submission.cpp.
    Result<protocol::Accepted> admit_job(Job& job, Instant now);
    Result<> adapt_rehearsal(JobSpec& spec, Instant now);
    Result<> foresee(const Job& job, protocol::Accepted& accepted, Instant now);
    Result<Job> parent_of(RemoteEngine& engine, const engines::remote::JobRequest& request, const Job& child,
                          Instant now);

    // In dispatcher_control.cpp.
    Result<> control_one(const JobRef& ref, const protocol::Action& action, const Target& target, Instant now);
    Result<> apply(Job job, const JobRef& ref, const Event& event, Instant now);
    Result<> send(const Job& job, const protocol::Signal& signal);

    // In dispatcher_reports.cpp.
    void take(const engines::RunReport& report, Instant now);
    void take_run(Job job, const engines::RunReport& report, Instant now);
    void take_loss(const Job& job, const engines::RunReport& report, Instant now);
    void take_profile(Job& job, const Profile& profile);
    void complete(const Job& job, const Completion& completion, const engines::Delivery& delivery, Instant now);
    void end(const Job& job, const Outcome& outcome, Instant now);

    // Stores a changed job; one that is requeued becomes pending again.
    void record(Job job, Instant now);
    // False if it has to wait.
    bool place(const Job& waiting, engines::Engine& engine, engines::Planner& planner, Instant now);
    bool place_ready_jobs(const EngineKey& key, engines::Engine& engine, Instant now);
    bool backfill(Queue::Rank waiting, engines::Engine& engine, engines::Planner& planner, Instant now);

    JobTable* jobs_;
    Engines* engines_;
    Spool* spool_;
    const ConfigFile* config_;
    std::optional<ClockMark> clock_;
    std::string boot_ = os::boot_id();
    std::vector<engines::Report> reports_; // not yet in the ledger

    // What the engines are told after the commit.
    std::vector<std::pair<engines::Engine*, engines::RunId>> to_forget_;
    std::vector<JobId> to_direct_;
    std::vector<Send> to_send_;
};

} // namespace stint::controller
