#include "controller/foreign_jobs.hpp"

namespace stint::controller {

void take_foreign(JobTable& jobs, const engines::ForeignReport& report, Instant now) {
    const auto& [name, workspace] = std::tie(report.job.handover.name, report.job.spec.cloud.workspace);
    for (const auto id : jobs.queue().sent(name)) {
        auto job = *jobs.queue().find(id);
        if (job.spec.cloud.workspace != workspace) continue;
        if (!job.is_foreign()) return;
        const auto before = std::pair(job.state, job.note);
        auto seen = report.seen;
        if (report.refusal) {
            job.stop.reset();
            job.spec.comment = "not cancelled: " + report.refusal->what;
            seen = {job.started ? State::Running : State::Pending, job.started};
        }
        job = advance(job, seen, now).value_or(job);
        if (report.refusal || std::pair(job.state, job.note) != before) jobs.store(std::move(job), now);
        return;
    }
    if (report.is_missing || report.refusal || jobs.ledger().or_spoil(jobs.ledger().named(name, workspace))) return;
    auto job = report.job;
    job.id = job.array_id = jobs.new_id();
    jobs.ledger().save_engine_name(job);
    jobs.store(advance(job, report.seen, now).value_or(job), now);
}

void adopt_foreign(JobTable& jobs, const Engines& engines, const engines::LayoutChange& change, Instant now) {
    std::vector<Job> orphans;
    for (const auto* job : jobs.queue().foreign()) {
        const auto* const follower = engines.remote_of(job->spec.cloud);
        // One that is being cancelled stays with the identity that asked for that.
        if (job->spec.cloud.workspace == change.workspace && !job->stop &&
            (follower == nullptr || !follower->has_login()))
            orphans.push_back(*job);
    }
    for (auto& job : orphans) {
        job.spec.cloud.identity = change.identity;
        jobs.store(std::move(job), now);
    }
}

bool follow_awaited(const JobTable& jobs, const Engines& engines) {
    bool any = false;
    for (const auto* job : jobs.queue().foreign()) {
        auto* const engine = engines.remote_of(job->spec.cloud);
        if (engine == nullptr || !engine->has_login() || jobs.queue().dependents(job->id).empty()) continue;
        engine->note_interest();
        any = true;
    }
    return any;
}

} // namespace stint::controller
