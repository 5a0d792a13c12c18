#include "controller/courier.hpp"

#include "controller/payload.hpp"
#include "controller/returned_files.hpp"
#include "controller/strangers.hpp"
#include "dialects/all/settings.hpp"
#include "engines/remote/packing.hpp"
#include "os/log.hpp"

#include <algorithm>
#include <sys/stat.h>

namespace stint::controller {
namespace {

namespace remote = engines::remote;
using Kind = remote::Ending::Kind;

// The rest of a huge array waits here.
constexpr std::size_t most_sweeps_of_an_array = 8;
// How far a running job's limit can be raised before Azure's own would cut it short.
constexpr auto spare_time = std::chrono::minutes(10);

Seconds longest_of(Seconds limit, const Partition& partition) {
    if (partition.service == Service::Slurm) return std::chrono::ceil<std::chrono::minutes>(limit);
    return partition.pool && partition.pool->is_windows ? limit : limit + spare_time;
}

StopCause cause_of(Kind ending, const Job& job, Instant now) {
    switch (ending) {
    case Kind::Preempted: return StopCause::Preempted;
    case Kind::Evicted: return job.spec.requeue == Requeue::Never ? StopCause::Preempted : StopCause::Requeue;
    case Kind::TimedOut: return StopCause::TimeLimit;
    case Kind::Cancelled: break;
    default: return StopCause::NodeFailure;
    }
    // Azure has no other word for a job that it ends at its limit.
    const bool overran = job.spec.time_limit && job.run_time(now) >= *job.spec.time_limit;
    return overran ? StopCause::TimeLimit : StopCause::Cancelled;
}

template <class T> void add_all(std::vector<T>& all, std::vector<T> more) {
    std::ranges::move(more, std::back_inserter(all));
}

// The controller's own mask keeps its state private, but a job's files are made as its submitter would make them.
class SubmittersMask {
public:
    explicit SubmittersMask(const Result<Inheritance>& submitter) : own_(umask(submitter ? submitter->umask : 077)) {}
    SubmittersMask(const SubmittersMask&) = delete;
    SubmittersMask& operator=(const SubmittersMask&) = delete;
    ~SubmittersMask() { umask(own_); }

private:
    mode_t own_;
};

// A node's name can be part of a file's, by %N, so it must not lead to another folder.
void make_harmless(std::string& host) {
    std::ranges::replace_if(host, [](unsigned char letter) { return letter == '/' || letter < ' '; }, '_');
    if (host.starts_with('.')) host[0] = '_';
}

// Those of a record's members that are among `members`, as a record of their own that is still to be stored.
std::optional<Job> part_of(JobBook& book, JobId id, const TaskSet& members) {
    const auto* const job = book.queue().find(id);
    const auto meant = job != nullptr ? protocol::members_of(*job).common(members) : TaskSet{};
    if (meant.empty()) return std::nullopt;
    return job->folded.empty() ? *job : book.split(id, meant);
}

void note_failure(Job& job, const Result<>& written) {
    if (written) return;
    job.note = fmt("its output is incomplete ({}){}", written.error().what,
                   job.spec.cloud.service == Service::AzureMl ? "; Azure has it too, under logs/ or outputs/" : "");
    os::log(fmt("job {}: {}", to_string(job.id), job.note));
}

} // namespace

Result<> Courier::resume() {
    auto& ledger = book_->ledger();
    clouds_->open(TRY(ledger.own_word()), [this](protocol::Manifest& manifest) -> Result<> {
        auto payload = TRY(load_payload(manifest.job, book_->ledger(), *spool_, config_->of(manifest.job.spec)));
        manifest.script = std::move(payload.script);
        manifest.inheritance = std::move(payload.inheritance);
        manifest.prolog = std::move(payload.prolog);
        manifest.epilog = std::move(payload.epilog);
        manifest.kill_wait = payload.kill_wait;
        manifest.metering = payload.metering;
        return {};
    });
    for (auto& site : TRY(ledger.sites())) clouds_->engine(std::move(site));
    for (auto& flight : TRY(ledger.flights())) {
        const auto [name, owner] = std::pair(flight.name(), flight.job.spec.cloud);
        if (auto* engine = clouds_->engine_of(owner)) engine->flights(owner.service).add(std::move(flight), true);
        direct(name, owner);
    }
    for (const auto* job : book_->queue().strangers()) direct(job->handover.name, job->spec.cloud);
    return {};
}

// A sweep keeps the array's throttle by itself, so it must be alone.
bool Courier::has_room_for(const Job& job) const {
    if (!job.array || (job.array->throttle == 0 && job.folded.empty())) return true;
    std::set<std::string_view> flights;
    std::uint32_t sent = 0;
    bool has_sweep = false;
    for (const auto id : book_->queue().family(job.array_id)->members) {
        const auto& other = *book_->queue().find(id);
        if (!other.is_sent()) continue;
        flights.insert(other.handover.name);
        ++sent;
        has_sweep = has_sweep || !other.folded.empty();
    }
    if (job.array->throttle == 0) return flights.size() < most_sweeps_of_an_array;
    if (!job.folded.empty()) return flights.empty();
    return !has_sweep && sent < job.array->throttle;
}

void Courier::send(Job job, RemoteEngine& engine, const Partition& partition, Instant now) {
    auto packing = remote::pack(job, partition);
    if (const auto most = remote::most_trials(job, partition); packing.trials > most) {
        job = book_->split(job.id, job.folded.slice(0, most * packing.tasks_per_trial));
        packing = remote::pack(job, partition);
    }
    Handover handover{.name = engine.new_flight_name(job.id),
                      .longest =
                          job.spec.time_limit.transform([&](Seconds limit) { return longest_of(limit, partition); }),
                      .tasks = job.folded,
                      .last_id = job.id};
    if (!job.folded.empty()) handover.first_id = book_->reserve_ids(job.folded.size() - 1);
    job = advance(job, event::Send{std::move(handover)}, now).value_or(job);
    new_flights_.push_back({.job = job,
                            .packing = packing,
                            .told = {.wanted = protocol::members_of(job)},
                            .kill_wait = config_->of(job.spec).kill_wait,
                            .pool = partition.pool});
    // With no agent to open the job's files, the engine must know whether they are one.
    if (partition.pool && partition.pool->is_windows)
        new_flights_.back().job.spec.streams = dialects::stream_paths(job);
    book_->ledger().save_flight(new_flights_.back());
    book_->ledger().save_engine_name(job);
    book_->store(std::move(job), now);
}

void Courier::hand_over(Instant now) {
    const auto& queue = book_->queue();
    for (auto next = queue.outbound().begin(); next != queue.outbound().end() && config_->health();) {
        const auto rank = *next;
        const auto& job = *queue.find(rank.id);
        auto* const engine = clouds_->engine_of(job.spec.cloud);
        const auto* const partition = clouds_->partition_of(job.spec);
        const bool goes = partition != nullptr && engine->has_login() && has_room_for(job);
        if (goes) send(job, *engine, *partition, now);
        next = goes ? queue.outbound().lower_bound(rank) : std::next(next);
    }
}

void Courier::take_member(const protocol::Flight& flight, const std::string& run, protocol::MemberNews& news,
                          Instant now) {
    const auto own_id = flight.job.folded.empty() ? flight.job.id : flight.job.handover.id_of(news.member);
    const auto* found = book_->queue().member(flight.name(), own_id, news.member);
    if (found == nullptr || (news.preempted && found->state == State::Pending)) return;

    auto job = found->folded.empty() ? *found : book_->single_out(found->id, news.member);

    if (job.state == State::Pending && (news.start || news.outcome)) {
        auto start = news.start.value_or(protocol::Departure{.time = now});
        make_harmless(start.placement.node);
        std::ranges::for_each(start.placement.hosts, make_harmless);
        job = advance(job, event::Start{std::move(start.placement)},
                      std::clamp(start.time, std::min(job.submitted, now), now))
                  .value_or(job);
        book_->ledger().save_step(job, script_step(job));
        job.lease = {flight.packing.machine, flight.packing.slots * flight.packing.sharers, run};
        if (news.start) note_failure(job, begin_streams(job));
    }
    // Taken out of the news, so that a failed commit does not have them written again.
    note_failure(job, write_stream(job, &Streams::output, std::exchange(news.output, {})));
    note_failure(job, write_stream(job, &Streams::error, std::exchange(news.error, {})));
    for (const auto& step : news.steps) book_->ledger().save_step(job, step);
    for (auto& profile : news.profiles) {
        make_harmless(profile.host);
        if (is_active(job.state)) dispatcher_->take_profile(job, profile);
    }
    if (news.preempted) dispatcher_->end(job, {.cause = StopCause::Preempted, .ended = now}, now);
    else if (news.outcome) dispatcher_->end(job, *news.outcome, now);
    else book_->store(std::move(job), now);
}

void Courier::take_ending(JobId id, const remote::Ending& ending, Instant now) {
    const auto* found = book_->queue().find(id);
    if (found == nullptr || (ending.kind == Kind::Preempted && !is_active(found->state))) return;
    const auto part = part_of(*book_, id, ending.members.value_or(protocol::members_of(*found)));
    if (!part) return;
    const auto& job = *part;
    // A job that is refused at once has its sbatch to say so.
    const bool needs_telling =
        ending.kind == Kind::Failed || (ending.kind == Kind::Refused && job.eligible > job.submitted);
    if (needs_telling && job.folded.empty() && !job.stop && !job.handover.recalled)
        (void)append_error(job, ending.note);
    if (is_active(job.state)) {
        return dispatcher_->end(
            job, {.cause = cause_of(ending.kind, job, now), .ended = now, .note = job.stop ? "" : ending.note}, now);
    }
    const auto event =
        job.handover.recalled ? Event(event::Return{}) : event::Abandon{ending.kind == Kind::Cancelled, ending.note};
    dispatcher_->record(advance(job, event, now).value_or(job), now);
}

void Courier::take_report(const protocol::Flight& flight, remote::FlightReport& report, Instant now) {
    const auto inheritance = spool_->load(flight.job.inheritance);
    const SubmittersMask mask(inheritance);
    for (const auto& piece : std::exchange(report.news.files, {})) {
        const auto written = write_output_file(flight.job.spec.work_dir, piece);
        for (const auto id : written ? std::vector<JobId>{} : book_->queue().sent(flight.name())) {
            auto job = *book_->queue().find(id);
            note_failure(job, written);
            if (is_active(job.state)) book_->store(std::move(job), now);
        }
    }
    if (std::ranges::any_of(report.news.members, [](const auto& news) { return news.outcome.has_value(); }))
        finish_results(flight.job.spec.work_dir, inheritance.value_or(Inheritance{}).umask);
    const auto members = protocol::members_of(flight.job);
    std::vector<TaskIndex> returned;
    for (auto& news : report.news.members) {
        if (news.returned) returned.push_back(news.member);
        else if (members.contains(news.member)) take_member(flight, report.news.run, news, now);
    }
    // Together, so that they share a node again.
    const auto together = TaskSet::of(std::move(returned));
    for (const auto id : together.empty() ? std::vector<JobId>{} : book_->queue().sent(flight.name())) {
        const auto job = part_of(*book_, id, together);
        if (job) book_->store(advance(*job, event::Return{}, now).value_or(*job), now);
    }
    if (!report.ending) return;
    for (const auto id : book_->queue().sent(flight.name())) take_ending(id, *report.ending, now);
}

void Courier::take_reports(Instant now) {
    for (auto* engine : clouds_->engines()) {
        auto& tray = trays_[engine];
        add_all(tray.reports, engine->collect_reports());
        add_all(tray.strangers, engine->collect_strangers());
        tray.refusals.merge(engine->collect_refusals());
        tray.changed_flights.merge(engine->collect_changes());
        tray.site_changed = engine->collect_site_change() || tray.site_changed;

        for (auto& report : tray.reports) {
            if (const auto* flight = engine->find_flight(report.flight)) take_report(*flight, report, now);
        }
        for (const auto& run : tray.strangers) take_sighting(*book_, engine->site(), run, now);
        for (const auto& [name, error] : tray.refusals) take_refusal(*book_, name, error, now);
        for (const auto& name : tray.changed_flights) {
            if (const auto* flight = engine->find_flight(name)) book_->ledger().save_flight(*flight);
            else book_->ledger().remove_flight(name);
        }
        if (!tray.site_changed) continue;
        book_->ledger().save_site(engine->site());
        book_->review_outbound();
        adopt_strangers(*book_, *clouds_, engine->site(), now);
    }
}

// Tells the engine all that the ledger wants of one of its jobs.
void Courier::direct(const std::string& name, const CloudSpec& owner) {
    const auto& queue = book_->queue();
    const auto ids = queue.sent(name);

    auto* const engine = clouds_->engine_of(owner);
    if (engine == nullptr) return;
    if (ids.empty() && !owner.stranger.empty()) {
        for (auto* any : clouds_->engines()) any->unfollow(name);
    } else if (!owner.stranger.empty()) {
        engine->follow(name, queue.find(ids[0])->stop.has_value());
    }
    const auto* flight = engine->find_flight(name);
    if (flight == nullptr) return;
    protocol::Orders orders;
    std::vector<TaskIndex> wanted;
    std::vector<TaskIndex> recalled;
    for (const auto id : ids) {
        const auto& job = *queue.find(id);
        const auto members = protocol::members_of(job).indices();
        add_all(wanted, members);
        if (job.state == State::Pending && job.handover.recalled) add_all(recalled, members);
        if (const auto directive = protocol::Directive::of(job);
            is_active(job.state) && directive != protocol::Directive::of(flight->job))
            orders.directives[members[0]] = directive;
    }
    orders.wanted = TaskSet::of(std::move(wanted));
    orders.recalled = TaskSet::of(std::move(recalled));
    engine->flights(owner.service).direct(name, std::move(orders));
}

void Courier::conclude(bool committed) {
    auto flights = std::exchange(new_flights_, {});
    const auto signals = dispatcher_->collect_remote_signals();
    if (!committed) return;
    trays_.clear();
    for (auto& flight : flights) {
        const auto owner = flight.job.spec.cloud;
        clouds_->engine_of(owner)->flights(owner.service).add(std::move(flight), false);
    }
    for (const auto& [name, owner] : book_->collect_touched()) direct(name, owner);
    for (const auto& [job, signal] : signals) {
        if (auto* engine = clouds_->engine_of(job.spec.cloud))
            engine->flights(job.spec.cloud.service).signal(job.handover.name, {job.task.value_or(0), signal});
    }
    for (auto* engine : clouds_->engines()) engine->act();
}

bool Courier::follow_awaited() {
    bool any = false;
    for (const auto* job : book_->queue().strangers()) {
        auto* const engine = clouds_->engine_of(job->spec.cloud);
        if (engine == nullptr || !engine->has_login() || book_->queue().dependents(job->id).empty()) continue;
        engine->note_interest();
        any = true;
    }
    return any;
}

} // namespace stint::controller
