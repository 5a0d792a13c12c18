#include "controller/strangers.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

State state_of(azure::Phase phase) {
    switch (phase) {
    case azure::Phase::Waiting: return State::Pending;
    case azure::Phase::Running: return State::Running;
    case azure::Phase::Completed: return State::Completed;
    case azure::Phase::Failed: return State::Failed;
    default: return State::Cancelled;
    }
}

// A name from elsewhere must not be able to steer a terminal, or break a listing's lines.
std::string printable(std::string text) {
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == '\x7F'; }, '?');
    return text;
}

Job describe(const protocol::Site& site, const azure::Run& run, Instant now) {
    const auto partition = std::ranges::find(site.partitions, run.compute, &Partition::name);
    const auto cpus = partition == site.partitions.end() ? 1 : partition->machine.cpus;
    return {.spec = {.name = printable(run.title.empty() ? run.name : run.title),
                     .cluster = site.cluster,
                     .partition = printable(run.compute),
                     .resources = {.nodes = run.nodes, .cpus_per_task = cpus, .exclusive = true},
                     .requeue = Requeue::Never,
                     .cloud = {.workspace = site.workspace,
                               .identity = site.identity,
                               .stranger = printable(run.user.empty() ? "unknown" : run.user)}},
            .submitted = run.created.value_or(now),
            .handover = {.name = run.name}};
}

} // namespace

void take_sighting(JobBook& book, const protocol::Site& site, const azure::Run& run, Instant now) {
    const event::Mirror seen{state_of(run.phase), run.started, run.ended, printable(run.remark)};
    for (const auto id : book.queue().sent(run.name)) {
        auto job = *book.queue().find(id);
        if (job.spec.cloud.workspace != site.workspace) continue;
        const auto before = std::pair(job.state, job.note);
        if (!job.is_stranger()) return;
        job = advance(job, seen, now).value_or(job);
        if (std::pair(job.state, job.note) != before) book.store(std::move(job), now);
        return;
    }
    if (run.phase == azure::Phase::Missing || book.ledger().or_spoil(book.ledger().named(run.name, site.workspace)))
        return;
    auto job = describe(site, run, now);
    job.id = job.array_id = book.new_id();
    book.ledger().save_engine_name(job);
    book.store(advance(job, seen, now).value_or(job), now);
}

void adopt_strangers(JobBook& book, const Clouds& clouds, const protocol::Site& site, Instant now) {
    std::vector<Job> orphans;
    for (const auto* job : book.queue().strangers()) {
        const auto* const follower = clouds.engine_of(job->spec.cloud);
        // One that is being cancelled stays with the identity that asked for that.
        if (job->spec.cloud.workspace == site.workspace && !job->stop &&
            (follower == nullptr || !follower->has_login()))
            orphans.push_back(*job);
    }
    for (auto& job : orphans) {
        job.spec.cloud.identity = site.identity;
        book.store(std::move(job), now);
    }
}

void take_refusal(JobBook& book, const std::string& name, const Error& error, Instant now) {
    for (const auto id : book.queue().sent(name)) {
        auto job = *book.queue().find(id);
        job.stop.reset();
        job.spec.comment = "not cancelled: " + error.what;
        book.store(
            advance(job, event::Mirror{job.started ? State::Running : State::Pending, job.started}, now).value_or(job),
            now);
    }
}

} // namespace stint::controller
