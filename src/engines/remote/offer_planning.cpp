#include "engines/remote/offer_planning.hpp"

#include "core/containers.hpp"
#include "files/version.hpp"
#include "offers/packing.hpp"
#include "offers/waits.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

// The rest of a huge array waits here.
constexpr std::size_t most_offers_of_an_array = 8;
// How far a running job's limit can be raised before the service's own would cut it short.
constexpr auto room_to_extend = std::chrono::minutes(10);

Seconds longest_of(Seconds limit, const Partition& partition) {
    if (!traits_of(partition.service).is_rented) return std::chrono::ceil<std::chrono::minutes>(limit);
    return partition.pool && partition.pool->is_windows ? limit : limit + room_to_extend;
}

// An offer of several tasks keeps the array's throttle by itself, so it must be alone.
bool has_room_for(const Job& job, const Host& host) {
    if (!job.array || (job.array->throttle == 0 && job.folded.empty())) return true;
    std::set<std::string_view> names;
    std::uint32_t sent = 0;
    bool has_folded = false;
    for (const auto* other : host.find({.id = job.array_id})) {
        if (!other->is_sent()) continue;
        names.insert(other->handover.name);
        ++sent;
        has_folded = has_folded || !other->folded.empty();
    }
    if (job.array->throttle == 0) return names.size() < most_offers_of_an_array;
    if (!job.folded.empty()) return names.empty();
    return !has_folded && sent < job.array->throttle;
}

std::optional<Seconds> keep_warm_of(const JobSpec& spec, const Partition& partition, const Host& host) {
    return offers::needs_own_allocation(spec, partition) ? std::nullopt : host.terms_of(spec).keep_warm;
}

struct Standby {
    std::vector<protocol::Wait> waits;
    std::optional<Seconds> longest_wait = Seconds{};
};

// False if the workers of that queue will not see it end, or cannot give this job its files.
bool add_awaited(const Job& job, const std::string& queue, const Jobs& awaited, const TaskSet& only,
                 const KnownOffers& offers, Standby& standby) {
    std::map<std::string, std::vector<TaskIndex>> tasks;
    for (const auto* other : awaited) {
        if (!other->is_sent() || other->handover.recalled) return false;
        const auto all = protocol::tasks_of(*other);
        add_all(tasks[other->handover.name], (only.empty() ? all : all.common(only)).indices());
    }
    const auto folder = job.spec.copied_folder();
    for (auto& [name, indices] : tasks) {
        const auto* const offer = offers.find(name);
        if (offer == nullptr || offer->key.queue != queue || !offer->keep_warm) return false;
        const auto& record = *offer;
        const auto other = record.job.spec.copied_folder();
        const bool is_synced = job.spec.cloud.mover == DataMover::Sync && !folder.empty() && !other.empty();
        if (is_synced && other != folder && (files::is_within(other, folder) || files::is_within(folder, other)))
            return false;
        standby.waits.back().offers.push_back({record.key, protocol::tasks_of(record.job),
                                               record.packing.tasks_per_share, TaskSet::of(std::move(indices)),
                                               is_synced && other == folder});
        // A worker that takes an array in the controller's absence runs its shares one after another.
        const auto turns = record.waits.empty() ? 1 : record.packing.shares;
        standby.longest_wait =
            standby.longest_wait && record.longest_wait && record.packing.share_limit
                ? std::optional(
                      std::max(*standby.longest_wait, *record.longest_wait + (*record.packing.share_limit * turns)))
                : std::nullopt;
    }
    return true;
}

// Absent unless workers can judge all that the job waits for.
std::optional<Standby> plan_standby(const Job& job, const Partition& partition, Host& host, const KnownOffers& offers) {
    const auto& spec = job.spec;
    const auto packing = offers::pack(job, partition);
    if (!spec.is_batch() || spec.begin > os::now() || spec.deadline || !keep_warm_of(spec, partition, host) ||
        packing.shares > offers::most_shares(job, partition))
        return std::nullopt;
    const auto queue = offers::queue_of(spec, packing);
    Standby standby;
    for (const auto& term : spec.dependencies.terms) {
        standby.waits.emplace_back();
        if (term.kind == Dependency::Kind::Rival || term.count) return std::nullopt;
        if (term.verdict != Dependency::Verdict::Waiting) continue;
        const bool is_paired = term.pairs_tasks() && term.whole_array && job.array;
        if (!offers::can_judge(term) || (is_paired && job.array->throttle != 0)) return std::nullopt;
        const auto only = term.task ? TaskSet::of({*term.task}) : is_paired ? job.array_tasks() : TaskSet{};
        const auto awaited =
            term.kind == Dependency::Kind::Singleton ? host.earlier_namesakes(job) : host.find({term.job, only});
        if (awaited.empty() || !add_awaited(job, queue, awaited, only, offers, standby)) return std::nullopt;
        standby.waits.back().has_failure = term.whole_array && only.empty() && host.has_failure(term.job);
    }
    return standby;
}

void add_streams(protocol::OfferRecord& record, const Host& host) {
    const auto [output, error] = host.stream_locator()(record.job);
    record.joins_streams = output.path == error.path;
    record.told.wanted = protocol::tasks_of(record.job);
    record.folder = fmt("offers/{}/", record.name());
}

} // namespace

const protocol::OfferRecord* KnownOffers::find(const std::string& name) const {
    if (const auto* live = recorded->find(name)) return &live->record;
    const auto found = std::ranges::find(taken->rbegin(), taken->rend(), name, &protocol::OfferRecord::name);
    return found == taken->rend() ? nullptr : &*found;
}

std::optional<Queueing> plan_offer(const Job& job, const Partition& partition, Host& host, const KnownOffers& offers) {
    // It is to see the files that its parent had written.
    if (const auto& parent = job.spec.cloud.parent;
        parent && !(offers.recorded->is_delivered(parent->changes) &&
                    std::ranges::all_of(parent->results, std::bind_front(&Offers::is_delivered, offers.recorded))))
        return std::nullopt;
    if (!has_room_for(job, host) || (job.reason == Reason::Dependency && !plan_standby(job, partition, host, offers)))
        return std::nullopt;
    const auto packing = offers::pack(job, partition);
    const auto most = std::uint64_t{offers::most_shares(job, partition)} * packing.tasks_per_share;
    return Queueing{
        .tasks = most < job.folded.size() ? job.folded.slice(0, static_cast<std::uint32_t>(most)) : job.folded,
        .longest = job.spec.time_limit.transform([&](Seconds limit) { return longest_of(limit, partition); })};
}

protocol::OfferRecord make_offer(const Job& job, const Partition& partition, Host& host, const KnownOffers& offers) {
    const auto terms = host.terms_of(job.spec);
    protocol::OfferRecord record{.job = job,
                                 .packing = offers::pack(job, partition),
                                 .has_claims = !partition.pool || !partition.pool->is_windows,
                                 .keep_warm = keep_warm_of(job.spec, partition, host),
                                 .longest_wait = Seconds{},
                                 .kill_wait = terms.kill_wait,
                                 .umask = host.umask_of(job)};
    record.demand = offers::demand_of(job, record.packing, terms.kill_wait);
    // An array has an allocation of its own, so that the service shows it as one.
    record.is_reserved = record.keep_warm <= Seconds{} || !job.folded.empty();
    if (job.reason == Reason::Dependency) {
        auto standby = plan_standby(job, partition, host, offers).value_or(Standby{});
        record.is_doubtful = standby.waits.empty();
        record.waits = std::move(standby.waits);
        record.longest_wait = standby.longest_wait;
    }
    record.key = {job.handover.name, offers::queue_of(job.spec, record.packing),
                  !record.is_reserved || !record.waits.empty()};
    add_streams(record, host);
    return record;
}

protocol::OfferRecord adopt_offer(const Job& job, const protocol::Offer& offer, Host& host) {
    protocol::OfferRecord record{.job = job,
                                 .packing = offer.packing,
                                 .demand = offer.demand,
                                 .key = {job.handover.name, offer.key.queue, true},
                                 .stage = protocol::OfferRecord::Stage::Standby,
                                 .keep_warm = host.terms_of(job.spec).keep_warm,
                                 .waits = offer.waits,
                                 .kill_wait = offer.kill_wait,
                                 .umask = offer.inheritance.umask,
                                 .is_doubtful = true};
    record.packing.tasks_per_share = std::max(1U, record.packing.tasks_per_share);
    record.packing.slots = std::max(1U, record.packing.slots);
    record.packing.shares = ((job.job_count() - 1) / record.packing.tasks_per_share) + 1;
    add_streams(record, host);
    return record;
}

} // namespace stint::engines::remote
