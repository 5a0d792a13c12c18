#include "controller/courier.hpp"

#include "controller/payload.hpp"
#include "controller/strangers.hpp"
#include "controller/stream_files.hpp"
#include "dialects/all/settings.hpp"
#include "engines/remote/packing.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

namespace remote = engines::remote;
using Kind = remote::Ending::Kind;

bool joins_streams(const Job& job) {
    const auto [output, error] = locate_streams(job);
    return output.path == error.path;
}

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
    case Kind::OutOfMemory: return StopCause::OutOfMemory;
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

// Those of a record's members that are among `members`, as a record of their own that is still to be stored.
std::optional<Job> part_of(JobBook& book, JobId id, const TaskSet& members) {
    const auto* const job = book.queue().find(id);
    const auto meant = job != nullptr ? protocol::members_of(*job).common(members) : TaskSet{};
    if (meant.empty()) return std::nullopt;
    return job->folded.empty() ? *job : book.split(id, meant);
}

bool has_last_word(const Job& job) { return job.completion && job.completion->serial; }

} // namespace

Result<> Courier::resume(const std::string& state_folder) {
    auto& ledger = book_->ledger();
    const auto load = [this](protocol::Manifest& manifest) -> Result<> {
        auto payload = TRY(load_payload(manifest.job, book_->ledger(), *spool_, config_->of(manifest.job.spec)));
        manifest.script = std::move(payload.script);
        manifest.inheritance = std::move(payload.inheritance);
        manifest.prolog = std::move(payload.prolog);
        manifest.epilog = std::move(payload.epilog);
        manifest.kill_wait = payload.kill_wait;
        manifest.metering = payload.metering;
        return {};
    };
    const auto waiting_listings = [this] {
        Words listings;
        book_->queue().visit(
            [&](const Job& job) {
                if (!job.spec.cloud.listing.empty()) listings.push_back(job.spec.cloud.listing);
            },
            [](JobId, std::string_view, Reason) {});
        return listings;
    };
    clouds_->open({TRY(ledger.own_word()),
                   {load, locate_streams},
                   std::make_shared<projects::Index>(state_folder),
                   waiting_listings});
    for (auto& site : TRY(ledger.sites())) clouds_->engine(std::move(site));
    for (auto& flight : TRY(ledger.flights())) {
        const auto [name, owner] = std::pair(flight.name(), flight.job.spec.cloud);
        // Release 0.1.0 kept these with the job alone.
        if (const auto ids = book_->queue().sent(name); !flight.created && !ids.empty()) {
            flight.job.spec.streams = book_->queue().find(ids[0])->spec.streams;
            flight.umask = umask_of(flight.job);
            flight.joins_streams = joins_streams(flight.job);
        }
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

std::uint32_t Courier::umask_of(const Job& job) const {
    return spool_->load(job.inheritance).transform([](const Inheritance& given) { return given.umask; }).value_or(077);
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
                            .pool = partition.pool,
                            .created = now,
                            .linked = now,
                            .umask = umask_of(job),
                            .joins_streams = joins_streams(job)});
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
    if (found == nullptr || has_last_word(*found) || (news.preempted && found->state == State::Pending)) return;

    auto job = found->folded.empty() ? *found : book_->single_out(found->id, news.member);

    if (job.state == State::Pending && (news.start || news.outcome)) {
        auto start = news.start.value_or(protocol::Departure{.time = now});
        job = advance(job, event::Start{std::move(start.placement)},
                      std::clamp(start.time, std::min(job.submitted, now), now))
                  .value_or(job);
        book_->ledger().save_step(job, script_step(job));
        job.lease = {flight.packing.machine, flight.packing.slots * flight.packing.sharers, run};
    }
    for (const auto& step : news.steps) book_->ledger().save_step(job, step);
    for (const auto& profile : news.profiles) {
        if (is_active(job.state)) dispatcher_->take_profile(job, profile);
    }
    if (news.preempted) dispatcher_->end(job, {.cause = StopCause::Preempted, .ended = now}, now);
    else if (news.outcome) complete(flight, job, *news.outcome, now);
    else if (news.ending) book_->store(advance(job, event::Complete{{*news.ending}}, now).value_or(job), now);
    else book_->store(std::move(job), now);
}

// It ends only once all that its node has sent so far is on disk here.
void Courier::complete(const protocol::Flight& flight, const Job& job, const Outcome& outcome, Instant now) {
    const auto trial = flight.trials.find(flight.trial_of(job.task.value_or(0)));
    await_delivery(flight, job, {outcome, trial == flight.trials.end() ? 0 : trial->second.taken}, now);
}

void Courier::await_delivery(const protocol::Flight& flight, const Job& job, const Completion& completion,
                             Instant now) {
    const auto number = flight.trial_of(job.task.value_or(0));
    const auto trial = flight.trials.find(number);
    if (trial == flight.trials.end() || trial->second.is_delivered(completion.serial.value_or(0)))
        return dispatcher_->end(job, completion.outcome, now);
    auto obstacle = clouds_->engine_of(job.spec.cloud)
                        ->flights(job.spec.cloud.service)
                        .deliveries()
                        .obstacle(flight.name(), number);
    if (has_last_word(job) && job.note == obstacle) return;
    book_->store(advance(job, event::Complete{completion, std::move(obstacle)}, now).value_or(job), now);
}

void Courier::take_delivery(const protocol::Flight& flight, std::uint32_t trial, Instant now) {
    for (const auto member : members_of_trial(flight.job, flight.packing, trial).indices()) {
        const auto* const found = book_->queue().member(
            flight.name(), flight.job.folded.empty() ? flight.job.id : flight.job.handover.id_of(member), member);
        if (found == nullptr || !has_last_word(*found)) continue;
        const auto job = *found;
        await_delivery(flight, job, job.completion.value_or(Completion{}), now);
    }
}

void Courier::take_ending(const protocol::Flight& flight, JobId id, const remote::Ending& ending, Instant now) {
    const auto* found = book_->queue().find(id);
    if (found == nullptr || has_last_word(*found) || (ending.kind == Kind::Preempted && !is_active(found->state)))
        return;
    const auto part = part_of(*book_, id, ending.members.value_or(protocol::members_of(*found)));
    if (!part) return;
    const auto& job = *part;
    // A job that is refused at once has its sbatch to say so.
    const bool needs_telling =
        ending.kind == Kind::Failed || (ending.kind == Kind::Refused && job.eligible > job.submitted);
    if (needs_telling && job.folded.empty() && !job.stop && !job.handover.recalled)
        (void)append_error(job, ending.note, flight.umask);
    if (is_active(job.state)) {
        const Outcome outcome{
            .cause = cause_of(ending.kind, job, now), .ended = now, .note = job.stop ? "" : ending.note};
        // The engine runs it again by itself, and that run starts from the files in the store.
        return ending.kind == Kind::Preempted ? dispatcher_->end(job, outcome, now)
                                              : complete(flight, job, outcome, now);
    }
    const auto event =
        job.handover.recalled ? Event(event::Return{}) : event::Abandon{ending.kind == Kind::Cancelled, ending.note};
    dispatcher_->record(advance(job, event, now).value_or(job), now);
}

void Courier::take_report(const protocol::Flight& flight, remote::FlightReport& report, Instant now) {
    if (report.delivered) return take_delivery(flight, *report.delivered, now);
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
    for (const auto id : book_->queue().sent(flight.name())) take_ending(flight, id, *report.ending, now);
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
    remote::Flights::Wishes wishes{.is_awaited = !ids.empty()};
    std::vector<TaskIndex> wanted;
    std::vector<TaskIndex> recalled;
    for (const auto id : ids) {
        const auto& job = *queue.find(id);
        if (has_last_word(job)) continue; // its node is done with it
        wishes.is_uploading = wishes.is_uploading || job.completion;
        const auto members = protocol::members_of(job).indices();
        add_all(wanted, members);
        if (job.state == State::Pending && job.handover.recalled) add_all(recalled, members);
        if (const auto directive = protocol::Directive::of(job);
            is_active(job.state) && directive != protocol::Directive::of(flight->job))
            orders.directives[members[0]] = directive;
    }
    orders.wanted = TaskSet::of(std::move(wanted));
    orders.recalled = TaskSet::of(std::move(recalled));
    engine->flights(owner.service).direct(name, std::move(orders), wishes);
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
