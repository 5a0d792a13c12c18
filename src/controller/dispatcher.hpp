#pragma once

#include "controller/config.hpp"
#include "controller/job_book.hpp"
#include "controller/spool.hpp"

namespace stint::controller {

// Decides what happens to jobs. Decisions gather over one turn of the controller's loop; `conclude`
// puts them on disk together, and only then lets the engine act on them.
class Dispatcher {
public:
    Dispatcher(JobBook& book, engines::Engine& engine, Spool& spool, const ConfigFile& config)
        : book_(&book), engine_(&engine), spool_(&spool), config_(&config) {}

    // Takes up where the last controller left off.
    Result<> resume();

    Result<protocol::Accepted> submit(const protocol::Submit& request, Instant now);
    protocol::Refusals control(const protocol::Control& request, Instant now);
    void take_reports(Instant now);
    [[nodiscard]] bool has_reports() const { return !reports_.empty(); }

    // Starts what can start, commits, and acts. If the commit fails, every decision of the turn is
    // undone; the engine's reports are kept and taken again.
    Result<> conclude(Instant now);
    // Without starting anything: the last turn of a controller that was told to stop, say.
    Result<> commit();

private:
    struct Launch {
        JobId id;
    };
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
    using Effect = std::variant<Forget, Launch, Direct, Send>;

    Result<std::vector<Error>> admit_job(Job& job);
    Result<> control_one(const JobRef& ref, const protocol::Action& action, Instant now);
    Result<> apply(Job job, const JobRef& ref, const Event& event, Instant now);
    Result<> send(const Job& job, const protocol::Signal& signal);
    void record(Job job, Instant now);
    void take_report(const engines::RunReport& report, Instant now);
    void start_ready_jobs(Instant now);
    [[nodiscard]] Result<engines::Payload> payload_for(const Job& job) const;
    void perform(const Effect& effect);

    JobBook* book_;
    engines::Engine* engine_;
    Spool* spool_;
    const ConfigFile* config_;
    std::vector<engines::RunReport> reports_; // not yet in the ledger
    std::vector<Effect> effects_;
};

} // namespace stint::controller
