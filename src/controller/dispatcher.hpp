#pragma once

#include "controller/clouds.hpp"
#include "controller/job_book.hpp"
#include "controller/spool.hpp"

namespace stint::controller {

// Decides what happens to jobs. Decisions gather over one turn of the controller's loop; `commit`
// puts them on disk together, and only then lets the engine act on them.
class Dispatcher {
public:
    Dispatcher(JobBook& book, engines::Engine& engine, const Clouds& clouds, Spool& spool, const ConfigFile& config)
        : book_(&book), engine_(&engine), clouds_(&clouds), spool_(&spool), config_(&config) {}

    // Takes up where the last controller left off.
    Result<> resume();

    // `notices` gets what the submitter should be told beside the answer.
    Result<protocol::Accepted> submit(const protocol::Submit& request, const Target& target, Instant now,
                                      std::vector<protocol::Notice>& notices);
    protocol::Refusals control(const protocol::Control& request, const Target& target, Instant now);
    void take_reports(Instant now);
    [[nodiscard]] bool has_reports() const { return !reports_.empty(); }

    // Stores a changed job; one that is requeued becomes pending again.
    void record(Job job, Instant now);
    void end(const Job& job, const Outcome& outcome, Instant now);
    // Stores one host's profile, and brings the job's energy up to date.
    void take_profile(Job& job, const Profile& profile);
    // Those for jobs that are not on this machine.
    std::vector<std::pair<Job, protocol::Signal>> collect_remote_signals() {
        return std::exchange(remote_signals_, {});
    }

    // Starts what can start on this machine.
    void schedule(Instant now);
    // Commits, and acts; the runs that are to start are got ready meanwhile. If the commit fails, every decision of the
    // turn is undone; the engine's reports are kept and taken again.
    Result<> commit();

private:
    struct Direct {
        JobId id;
    };
    struct Send {
        JobId id;
        protocol::Signal signal;
    };
    struct Forget {
        engines::RunId run;
    };
    using Effect = std::variant<Forget, Direct, Send>;
    struct Launch {
        engines::RunId run;
        Result<engines::Payload> payload;
    };

    Result<protocol::Accepted> admit_job(Job& job);
    Result<> foresee(const Job& job, protocol::Accepted& accepted, Instant now);
    Result<> control_one(const JobRef& ref, const protocol::Action& action, const Target& target, Instant now);
    Result<> apply(Job job, const JobRef& ref, const Event& event, Instant now);
    Result<> send(const Job& job, const protocol::Signal& signal);
    void take_report(const engines::RunReport& report, Instant now);
    void start_ready_jobs(Instant now);

    std::vector<Launch> load_launches();
    void perform(const Effect& effect);

    JobBook* book_;
    engines::Engine* engine_;
    const Clouds* clouds_;
    Spool* spool_;
    const ConfigFile* config_;
    std::vector<engines::RunReport> reports_; // not yet in the ledger
    std::vector<JobId> to_launch_;
    std::vector<Effect> effects_;
    std::vector<std::pair<Job, protocol::Signal>> remote_signals_;
};

} // namespace stint::controller
