#include "controller/queries.hpp"

#include "controller/admission.hpp"
#include "core/limits.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::controller {
namespace {

constexpr std::size_t part_bytes = 48U << 10U;

std::unexpected<Error> unknown_job() { return fail(Fault::UnknownJob, "there is no such job"); }

} // namespace

std::optional<JobId> Queries::first_in_line() const {
    const auto& queue = book_->queue();
    for (const auto& rank : queue.ready()) {
        if (!queue.is_throttled(*queue.find(rank.id))) return rank.id;
    }
    return std::nullopt;
}

Reason Queries::shown_reason(const Job& job, std::optional<JobId> first) const {
    if (job.state != State::Pending || job.reason != Reason::None) return job.reason;
    if (book_->queue().is_throttled(job)) return Reason::ArrayThrottle;
    return job.id == first ? Reason::Resources : Reason::Priority;
}

Queries::Answer Queries::list(const protocol::ListJobs& request, protocol::Channel& channel) const {
    const auto& queue = book_->queue();
    const auto first = first_in_line();
    const auto since = os::now() - limits::finished_job_age;
    protocol::PackedJobs packed;
    const auto add = [&](const Job& job) {
        // Followed by its reason, which spares a copy of every job.
        protocol::encode_to(packed.bytes, job);
        protocol::encode_to(packed.bytes, shown_reason(job, first));
        if (packed.bytes.size() < part_bytes) return;
        channel.send(protocol::Reply(protocol::PackedJobs{packed.bytes, true}));
        packed.bytes.clear();
    };
    if (request.jobs.empty()) {
        for (const auto& [id, job] : queue.jobs()) add(job);
        if (request.with_recent) TRY(book_->ledger().visit_finished_since(since, add));
        return packed;
    }
    std::set<JobId> listed;
    for (const auto& ref : request.jobs) {
        for (const auto id : queue.find(ref)) {
            if (listed.insert(id).second) add(*queue.find(id));
        }
        if (!request.with_recent) continue;
        for (const auto& job : TRY(book_->ledger().find(ref))) {
            if (job.ended >= since && listed.insert(job.id).second) add(job);
        }
    }
    // Slurm tells a job that has left the queue from an id that never was, when asked about one.
    if (request.jobs.size() == 1 &&
        (request.jobs[0].id > TRY(book_->ledger().last_id()) || request.jobs[0].id == JobId{})) {
        return unknown_job();
    }
    return packed;
}

Queries::Answer Queries::operator()(const protocol::History& request) const {
    return TRY(book_->ledger().history(request));
}

Queries::Answer Queries::operator()(const protocol::AwaitStart& request) const {
    if (const auto* job = book_->queue().find(request.id)) {
        if (job->state == State::Pending && request.patient) return std::nullopt;
        return *job;
    }
    auto jobs = TRY(book_->ledger().find({.id = request.id}));
    if (jobs.empty()) return unknown_job();
    return std::move(jobs.front());
}

Queries::Answer Queries::operator()(const protocol::AwaitEnd& request) const {
    if (book_->queue().family(request.id) != nullptr) return std::nullopt;
    protocol::Verdict verdict;
    for (protocol::History query{.jobs = {{.id = request.id}}, .with_steps = false};;) {
        const auto page = TRY(book_->ledger().history(query));
        for (const auto& [job, steps] : page.runs) {
            if (job.state != State::Completed) verdict.state = job.state;
            if (job.exit.code > verdict.exit.code || verdict.exit.ok()) verdict.exit = job.exit;
        }
        if (!page.next) return verdict;
        query.after = page.next;
    }
}

Queries::Answer Queries::operator()(const protocol::GetScript& request) const {
    auto text = TRY(book_->ledger().script(request.array_id));
    if (!text) return unknown_job();
    return protocol::Script{std::move(*text)};
}

Queries::Answer Queries::operator()(const protocol::Describe& /*request*/) const {
    TRY(config_->health());
    const auto& settings = config_->settings();
    return Cluster{std::string(local_cluster), engine_->partitions(book_->queue().active()), settings.kill_wait,
                   settings.prolog, settings.epilog};
}

Queries::Answer Queries::operator()(const protocol::ListAccounts& /*request*/) const {
    Words names{default_account(config_->settings())};
    for (const auto& list : {config_->settings().accounts, TRY(book_->ledger().accounts())}) {
        std::ranges::copy_if(list, std::back_inserter(names),
                             [&](const auto& name) { return !std::ranges::contains(names, name); });
    }
    return protocol::Accounts{std::move(names)};
}

Queries::Answer Queries::operator()(const protocol::Status& /*request*/) const {
    protocol::Health health{.pid = getpid(), .started = started_};
    for (const auto& [id, job] : book_->queue().jobs()) {
        (is_active(job.state) ? health.running : health.pending) += std::max(1U, job.folded.size());
    }
    return health;
}

} // namespace stint::controller
