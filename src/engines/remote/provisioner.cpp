#include "engines/remote/provisioner.hpp"

#include "engines/remote/sizing.hpp"
#include "os/host.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <ranges>

namespace stint::engines::remote {
namespace {

using OfferStage = protocol::OfferRecord::Stage;

// A worker that has room takes a job within a second or two.
constexpr auto claim_patience = Seconds(15);
// A workflow's next job is likely to need it, and one that is asked for anew loses its place.
constexpr auto spare_allocation_grace = Seconds(15);
// After this long in the service's queue, a job may be waiting for our nodes' quota.
constexpr auto longest_scaling = std::chrono::minutes(5);

bool takes_offers(const LiveAllocation& live, const protocol::AllocationRecord::Worker& worker) {
    return worker.last.takes_more && !worker.last.has_left && !worker.is_stopped &&
           live.wish != LiveAllocation::Wish::Force && !(worker.is_waiting && live.record.is_stopped);
}

} // namespace

void Provisioner::announce(const std::string& queue) { queues_[queue].needs_announcing = true; }

void Provisioner::note_jobs(const std::vector<ServiceJob>& jobs) {
    foreign_.clear();
    for (const auto& job : jobs) {
        if (is_final(job.phase) || job.is_container || job.compute.empty() || allocations_->find(job.name) != nullptr ||
            allocations_->find(job.parent) != nullptr)
            continue;
        foreign_[job.compute].nodes += job.nodes;
        foreign_[job.compute].some_wait |= job.phase == Phase::Waiting;
    }
}

void Provisioner::take(const WorkerEnd& end) {
    if (end.is_reserved || end.loss.spares_pending || end.loss.kind == Loss::Kind::Preempted) return;
    auto& queue = queues_[end.first.queue];
    if (end.was_heard) return;
    // Where others run, its jobs can wait for those. Otherwise a new one would fare no better.
    const bool has_others = std::ranges::any_of(allocations_->all(), [&](const auto& entry) {
        return entry.second.record.first.queue == end.first.queue && entry.second.record.stays_warm() &&
               entry.second.running() != 0;
    });
    if (has_others) return queue.renting.note(false);
    for (const auto& [name, live] : offers_->all()) {
        const auto planned = planned_.find(name);
        if (live.is_open() &&
            (planned == planned_.end() ? name == end.first.name : planned->second.worker == end.worker))
            offers_->withdraw(name, live.desired.wanted, end.loss);
    }
}

void Provisioner::rent_for(const LiveOffer& offer, const Partition& partition) {
    const auto& record = offer.record;
    const auto& backend = record.job.spec.backend();
    // The first has the name that its job goes by.
    const auto name = record.is_rented ? protocol::offer_name(record.name(), record.job.id, os::now()) : record.name();
    if (allocations_->find(name) != nullptr) return;
    auto limit =
        record.demand.time.transform([&](Seconds time) { return record.keep_warm ? time + backend.spare_time : time; });
    if (limit)
        limit = std::min({*limit, backend.longest_job.value_or(*limit), partition.longest_time.value_or(*limit)});
    allocations_->add({.name = name,
                       .folder = fmt("allocations/{}/", name),
                       .job = record.job,
                       .packing = record.packing,
                       .first = record.key,
                       .is_reserved = record.is_reserved,
                       .keep_warm = record.keep_warm,
                       .time_limit = limit,
                       .pool = partition.pool,
                       .created = os::now(),
                       .linked = os::now(),
                       .unfinished = {{{0, record.packing.shares - 1}}}},
                      false);
    offers_->mark_rented(record.name());
    planned_[record.name()] = {{name, 0}};
}

void Provisioner::size_queue(Queue& queue, std::map<std::string, Planned>& planned) {
    const auto& first = queue.open.front()->record;
    const auto* const partition = find_partition_(first.job.spec.partition);
    if (partition == nullptr) return;
    const auto& machine = first.packing.machine;
    const auto now = os::now();
    std::vector<std::pair<protocol::WorkerId, Capacity>> workers;
    for (const auto* live : queue.allocations) {
        const auto& record = live->record;
        // One that has ended unheard keeps its jobs until it is known why, since they may have to fail with it.
        if (!record.stays_warm() || (live->is_over && !record.workers.empty())) continue;
        if (record.workers.empty() && !record.is_reserved && !record.is_stopped && !record.unfinished.empty())
            workers.push_back({{record.name, 0}, {offers::Room(machine), record.time_limit}});
        for (const auto& [index, worker] : record.workers) {
            if (!takes_offers(*live, worker)) continue;
            Capacity capacity{offers::Room(machine, worker.last.shares_node),
                              worker.last.deadline.transform([&](Instant end) { return whole_seconds(end - now); }),
                              !worker.is_waiting, worker.is_waiting ? std::nullopt : queue.desired.yields_after};
            for (const auto& [name, share] : worker.last.held) {
                const auto* const held = offers_->find(name);
                if (held == nullptr || (held->record.shares.contains(share) && held->record.shares.at(share).is_over))
                    continue;
                capacity.room.take(held->record.demand);
                capacity.promised = std::max(capacity.promised, held->record.demand.time.value_or(Seconds{}));
            }
            workers.push_back({{record.name, index}, capacity});
        }
    }
    std::ranges::stable_sort(workers, {}, [](const auto& worker) {
        return std::pair(!worker.second.is_running, protocol::time_of_offer(worker.first.allocation));
    });
    std::ranges::stable_sort(queue.open, {},
                             [](const auto* offer) { return protocol::time_of_offer(offer->record.name()); });
    std::vector<Need> needs;
    for (const auto* offer : queue.open) {
        const auto& name = offer->record.name();
        auto& plan = planned[name] = planned_.contains(name) ? planned_[name] : Planned{};
        if (os::tick() > plan.has_room_since.value_or(os::tick()) + claim_patience &&
            !std::exchange(plan.is_passed_over, true))
            offers_->look_for_claims(name);
        needs.push_back({offer->record.demand, protocol::time_of_offer(name), plan.is_passed_over});
    }
    const auto& backend = first.job.spec.backend();
    const auto most = backend.rents_whole_nodes
                          ? std::max<std::size_t>(1, partition->nodes.size() / first.job.spec.resources.nodes)
                          : std::numeric_limits<std::size_t>::max();
    const auto sizing = size_up(workers | std::views::values | std::ranges::to<std::vector>(), needs,
                                {machine, most, backend.spare_time});
    for (const auto need : sizing.rented) {
        const auto& offer = *queue.open[need];
        planned_.erase(offer.record.name());
        if (queue.renting.is_over()) rent_for(offer, *partition);
        workers.emplace_back(planned_[offer.record.name()].worker, Capacity{offers::Room(machine)});
    }
    for (std::size_t need = 0; need < needs.size(); ++need) {
        const auto& [worker, capacity] = workers[sizing.places[need].worker];
        auto& plan = planned[queue.open[need]->record.name()];
        const bool is_due = capacity.is_running && sizing.places[need].has_room;
        plan.has_room_since = is_due ? std::optional(plan.has_room_since.value_or(os::tick())) : std::nullopt;
        plan.worker = worker;
        lacks_nodes_ = lacks_nodes_ || !sizing.places[need].has_room;
    }
}

void Provisioner::note_contention() {
    struct Load {
        std::size_t nodes = 0;
        std::set<std::string> waiting; // queues; empty for work that no warm worker can take
        bool has_waited_long = false;
    };
    std::map<std::string, Load> loads; // by partition
    for (const auto& [name, live] : allocations_->all()) {
        const auto& record = live.record;
        const auto waiting =
            record.is_stopped
                ? 0
                : std::min<std::size_t>(live.waiting(),
                                        record.packing.shares_at_once -
                                            std::min<std::size_t>(live.running(), record.packing.shares_at_once));
        auto& load = loads[record.job.spec.partition];
        load.nodes += (live.running() + waiting) * record.job.spec.resources.nodes;
        if (waiting == 0) continue;
        load.waiting.insert(record.is_reserved ? "" : record.first.queue);
        const auto patience = record.job.spec.backend().rents_whole_nodes ? longest_scaling : claim_patience;
        load.has_waited_long |= os::now() > record.created + patience;
    }
    for (auto& [key, queue] : queues_) {
        const auto warm =
            std::ranges::find_if(queue.allocations, [](const auto* live) { return live->record.stays_warm(); });
        auto& since = queue.desired.yields_after;
        if (warm == queue.allocations.end()) {
            since.reset();
            continue;
        }
        const auto& spec = (*warm)->record.job.spec;
        const auto* const partition = find_partition_(spec.partition);
        const auto& load = loads[spec.partition];
        const auto& foreign = foreign_[spec.partition];
        const bool others_wait = foreign.some_wait || load.waiting.size() > load.waiting.count(key);
        const bool is_full = spec.backend().rents_whole_nodes && partition != nullptr &&
                             load.nodes + foreign.nodes > partition->nodes.size();
        since =
            others_wait && (is_full || load.has_waited_long) ? std::optional(since.value_or(os::now())) : std::nullopt;
    }
}

void Provisioner::review(const LiveAllocation& live, bool is_planned, Refresh& readings) {
    using enum LiveAllocation::Wish;
    const auto& record = live.record;
    bool has_work = is_planned;
    bool is_deaf = false;
    const auto weigh = [&](const LiveOffer* offer, bool is_running) {
        if (offer == nullptr) return;
        if (offer->is_overdue() && is_running) {
            is_deaf = true;
        } else if (offer->has_work()) {
            has_work = true;
        } else if (!offer->desired.wanted.empty()) {
            // A node that starts from now on hands them back. One that started before must first be heard.
            has_work = has_work || is_running || offer->orders_due ||
                       !readings.demand(offer->ordered, os::tick()).value_or(false);
        }
    };
    const auto* const own = record.is_reserved ? offers_->find(record.first.name) : nullptr;
    weigh(own, live.running() != 0);
    for (const auto& [index, worker] : has_work || !record.keep_warm ? decltype(record.workers){} : record.workers) {
        for (const auto& [name, share] : worker.last.held) {
            const auto* const held = offers_->find(name);
            if (held != nullptr && (!held->record.shares.contains(share) || !held->record.shares.at(share).is_over))
                weigh(held, !worker.is_waiting);
        }
    }
    // A cancelled job's node waits, so that the service shows it as cancelled too.
    const bool lingers =
        !record.keep_warm && own != nullptr &&
        std::ranges::any_of(own->record.shares, [](const auto& entry) { return !entry.second.is_over; });
    if (has_work || (live.waiting() == 0 && !lingers && !is_deaf)) return allocations_->wish(record.name, Keep);
    const auto& others = queues_[record.first.queue].allocations;
    const bool may_be_needed = !record.is_reserved && live.maybe_rented &&
                               std::ranges::any_of(others, [](const auto* other) { return other->running() != 0; });
    allocations_->wish(record.name, is_deaf ? Force : GiveBack,
                       may_be_needed && !is_deaf ? spare_allocation_grace : Duration{});
}

void Provisioner::tell(const std::string& key, Queue& queue, const SharedBackend& backend) {
    const bool has_readers = std::ranges::any_of(
        queue.allocations, [](const auto* live) { return live->maybe_rented && live->record.keep_warm; });
    // A worker that starts from now on lists the queue anyway.
    if (!has_readers) queue.needs_announcing = false;
    if (!queue.operation.is_ready() || (!queue.needs_announcing && queue.told == queue.desired)) return;
    queue.needs_announcing = false;
    queue.operation.start(
        *threads_,
        [backend, key, orders = queue.told == queue.desired ? std::nullopt : std::optional(queue.desired)] -> Result<> {
            auto& store = *TRY(backend->store());
            const auto name = backend->mail().queue_orders(key);
            if (orders)
                TRY(*orders == protocol::QueueOrders{} ? store.remove(name)
                                                       : store.put(name, protocol::encode(*orders)));
            return store.put(backend->mail().queue_version(key), os::random_word());
        },
        [&queue, orders = queue.desired](const Result<>& told) {
            queue.told = told ? std::optional(orders) : std::nullopt;
            queue.needs_announcing = queue.needs_announcing || !told;
        });
}

void Provisioner::act(const SharedBackend& backend, Refresh& readings) {
    for (auto& [key, queue] : queues_) {
        queue.open.clear();
        queue.allocations.clear();
        queue.desired.stopped.clear();
    }
    for (const auto& [name, live] : allocations_->all()) {
        auto& queue = queues_[live.record.first.queue];
        queue.allocations.push_back(&live);
        if (live.is_adopted && live.record.keep_warm && !std::exchange(queue.has_adopted, true)) queue.told.reset();
        for (const auto& [index, worker] : live.record.workers) {
            if (worker.is_stopped) queue.desired.stopped.push_back(protocol::WorkerId{name, index}.text());
        }
    }
    note_contention();
    for (const auto& [name, live] : offers_->all()) {
        const auto& record = live.record;
        if (live.is_open()) queues_[record.key.queue].open.push_back(&live);
        if (!record.is_reserved || record.is_rented || record.stage != OfferStage::Ready || !live.has_work()) continue;
        if (const auto* partition = find_partition_(record.job.spec.partition)) rent_for(live, *partition);
    }
    // Until the reports have been read, an earlier controller's offers may have been run long ago.
    if (!readings.answered() &&
        std::ranges::any_of(allocations_->all(), [](const auto& entry) { return entry.second.is_adopted; }))
        return;
    std::map<std::string, Planned> planned;
    lacks_nodes_ = false;
    for (auto& [key, queue] : queues_) {
        if (!queue.open.empty()) size_queue(queue, planned);
    }
    planned_ = std::move(planned);
    std::set<std::string_view> needed;
    for (const auto& [offer, plan] : planned_) needed.insert(plan.worker.allocation);
    for (const auto& [name, live] : allocations_->all()) {
        if (!live.is_over && !live.record.unfinished.empty()) review(live, needed.contains(name), readings);
    }
    for (auto& [key, queue] : queues_) tell(key, queue, backend);
}

void Provisioner::watch(os::Poller& poller) const {
    for (const auto& [key, queue] : queues_) poller.wake_at(queue.operation.next_retry());
}

const LiveAllocation* Provisioner::allocation_for(const LiveOffer& offer) const {
    if (offer.record.is_reserved) return allocations_->find(offer.record.name());
    const auto planned = planned_.find(offer.record.name());
    return planned == planned_.end() ? nullptr : allocations_->find(planned->second.worker.allocation);
}

bool Provisioner::is_secured(const LiveOffer& offer, Refresh& readings) const {
    const auto& record = offer.record;
    if (record.stage == OfferStage::Unpublished || !offer.desired.recalled.empty()) return false;
    if (record.stage == OfferStage::Standby && offer.is_ready && record.shares.empty()) return false;
    if (record.stage == OfferStage::Standby || (!record.is_reserved && !record.shares.empty())) return true;
    const auto* const allocation = allocation_for(offer);
    if (allocation == nullptr || !allocation->record.is_accepted || allocation->is_over) return false;
    if (allocation->record.first.name == record.name()) return true;
    // A worker says that it takes no more before its last look at the queue. So one that had not said so by the time
    // of a later reading will see this offer.
    return readings.demand(offer.published, os::tick()).value_or(false);
}

} // namespace stint::engines::remote
