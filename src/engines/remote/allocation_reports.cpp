// What workers and the service say of allocations.
#include "engines/remote/allocations.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

// By then even a slow run history knows that a job has started.
constexpr auto history_lag = Seconds(30);

} // namespace

protocol::WorkerUse use_of(const protocol::AllocationRecord& allocation, std::uint32_t index, Instant now) {
    using enum protocol::WorkerUse::State;
    const auto& spec = allocation.job.spec;
    protocol::WorkerUse use{.worker = protocol::WorkerId{allocation.name, index}.text(),
                            .workspace = spec.cloud.workspace,
                            .cluster = spec.cluster,
                            .partition = spec.partition,
                            .account = spec.account,
                            .service = spec.cloud.service,
                            .machine = allocation.packing.machine,
                            .nodes = static_cast<double>(spec.resources.nodes) / allocation.packing.sharers,
                            .began = now,
                            .ended = now};
    const auto found = allocation.workers.find(index);
    if (found == allocation.workers.end() || found->second.is_waiting) return use;
    const auto& last = found->second.last;
    std::tie(use.life, use.run, use.node, use.began) = std::tie(found->second.life, last.run, last.node, last.began);
    use.ended = last.has_left ? last.time : std::max(now, last.time);
    // It needs no controller to leave, so it may have done so long before one hears of it.
    if (last.idle_since && !last.has_left) {
        use.leaves = *last.idle_since + allocation.keep_warm.value_or(Seconds{});
        use.ended = std::min(use.ended, std::max(*use.leaves, last.time));
    }
    use.idle = last.idle_before + (use.ended - last.idle_since.value_or(use.ended));
    use.state = last.has_left ? Ended : last.idle_since ? Idle : Busy;
    return use;
}

void Allocations::end_life(const LiveAllocation& live, std::uint32_t index, Instant time) {
    auto use = use_of(live.record, index, time);
    if (std::exchange(use.state, protocol::WorkerUse::State::Ended) != protocol::WorkerUse::State::Queued)
        ended_.push_back(std::move(use));
}

Cursors Allocations::cursors() const {
    Cursors cursors;
    for (const auto& [name, live] : allocations_) {
        auto& of_allocation = cursors.emplace_hint(cursors.end(), name, Cursors::mapped_type())->second;
        for (const auto& [index, worker] : live.record.workers)
            of_allocation[index] = {worker.life, worker.next_report};
    }
    return cursors;
}

void Allocations::take(const protocol::WorkerId& id, Cursor place, protocol::WorkerReport report) {
    if (!is_alive(id)) return;
    auto& live = allocations_.find(id.allocation)->second;
    auto& record = live.record;
    const auto known = record.workers.find(id.index);
    if (known != record.workers.end() && known->second.life < place.life) {
        end_life(live, id.index, known->second.last.time);
        // One that is stopped takes up none of its jobs again, so no runner tells of their preemption.
        if (report.has_left)
            live.verdicts.insert(live.verdicts.begin(),
                                 {TaskSet::of({id.index}), {Loss::Kind::Preempted}, {}, place.life});
    }
    if (known == record.workers.end() || known->second.life < place.life) {
        live.lives[id.index] = {.heard = os::tick()};
        record.workers[id.index].is_waiting = false;
    }
    auto& worker = record.workers[id.index];
    std::tie(worker.life, worker.next_report) = std::pair(place.life, place.number + 1);
    worker.last = std::move(report);
    record.is_accepted = record.is_accepted || !habits_.rents_in_parts;
    if (worker.last.has_left)
        live.verdicts.push_back(
            {TaskSet::of({id.index}), {.note = "its worker left", .spares_pending = true}, os::tick()});
    note_change(live);
}

void Allocations::add_to(Poll& poll) const {
    for (const auto& [name, live] : allocations_) {
        const auto& record = live.record;
        if (!live.is_over && !record.unfinished.empty() && (record.is_accepted || !record.has_manifest))
            poll.own.push_back(record);
    }
}

Loss Allocations::loss_of(const ServiceJob& job) const {
    using enum Loss::Kind;
    if (job.cause)
        return {job.cause == StopCause::TimeLimit     ? TimedOut
                : job.cause == StopCause::OutOfMemory ? OutOfMemory
                                                      : Evicted};
    if (job.phase == Phase::Missing) return {Failed, fmt("{} no longer has the job", habits_.name)};
    if (job.phase == Phase::Cancelled) return {Cancelled, fmt("it was cancelled in {}", habits_.name)};
    return {Failed, fmt("{} says {}, and the node left no result{}{}", habits_.name, job.status,
                        job.remark.empty() ? "" : ": ", trim(job.remark))};
}

void Allocations::take_status(LiveAllocation& live, const ServiceJob& job, std::uint32_t index, os::Tick asked) const {
    const auto worker = live.record.workers.find(index);
    if (is_final(job.phase)) {
        live.verdicts.push_back({TaskSet::of({index}), loss_of(job), os::tick() + habits_.store_lag, 0, job.ended});
    } else if (worker != live.record.workers.end() && !worker->second.is_waiting) {
        // One that has run and waits again was preempted, unless the status is merely out of date.
        auto& life = live.lives[index];
        if (asked < life.heard) return;
        life.seen_running = life.seen_running || job.phase == Phase::Running;
        const bool has_run =
            life.seen_running || (job.started && worker->second.life == 0) || asked > life.heard + history_lag;
        if (job.phase == Phase::Waiting && has_run && !std::exchange(life.cut_off, true))
            live.verdicts.push_back({TaskSet::of({index}), {Loss::Kind::Preempted}, os::tick(), worker->second.life});
    }
}

void Allocations::take_workers(LiveAllocation& live, const ServiceJob& job) const {
    const auto workers = job.workers.common(live.record.unfinished);
    if (is_final(job.phase) && !workers.empty())
        live.verdicts.push_back({workers, loss_of(job), os::tick() + habits_.store_lag, 0, job.ended});
    if (job.phase != Phase::Waiting || job.restarts == 0) return;
    for (const auto index : workers.indices()) {
        const auto known = live.record.workers.find(index);
        if (known != live.record.workers.end() && job.restarts > known->second.life &&
            !std::exchange(live.lives[index].cut_off, true))
            live.verdicts.push_back({TaskSet::of({index}), {Loss::Kind::Preempted}, os::tick(), known->second.life});
    }
}

void Allocations::take(const std::vector<ServiceJob>& jobs, os::Tick asked) {
    for (const auto& job : jobs) {
        const auto found = allocations_.find(allocations_.contains(job.name) ? job.name : job.parent);
        if (found == allocations_.end() || found->second.is_over) continue;
        auto& live = found->second;
        if (job.phase == Phase::Waiting) {
            live.remark = job.remark.empty() ? fmt("{} says {}", habits_.name, job.status) : job.remark;
            live.awaits_image = job.awaits_image;
        }
        if (job.name.empty()) {
            take_workers(live, job);
        } else if (job.name == found->first && is_final(job.phase)) {
            end_all(live, loss_of(job), habits_.store_lag);
            live.verdicts.back().ended = job.ended;
        } else if (job.name == found->first && live.record.job.folded.empty()) {
            take_status(live, job, 0, asked);
        } else if (job.name != found->first) {
            for (const auto& [index, worker] : live.record.workers) {
                if (worker.last.run == job.name) take_status(live, job, index, asked);
            }
        }
    }
}

std::optional<os::Tick> Allocations::awaited_reading() const {
    std::optional<os::Tick> first;
    for (const auto& [name, live] : allocations_) {
        for (const auto& verdict : live.verdicts) first = std::min(first.value_or(verdict.heard), verdict.heard);
    }
    return first;
}

std::vector<WorkerEnd> Allocations::pass_verdicts(os::Tick asked) {
    std::vector<WorkerEnd> ends;
    for (auto& [name, live] : allocations_) {
        auto& record = live.record;
        std::erase_if(live.verdicts, [&](const LiveAllocation::Verdict& verdict) {
            if (verdict.heard > asked) return false;
            const bool is_preempted = verdict.loss.kind == Loss::Kind::Preempted;
            for (const auto index : verdict.workers.common(record.unfinished).indices()) {
                const auto worker = record.workers.find(index);
                const bool was_heard = worker != record.workers.end();
                // A report of a later life has told of the preemption already.
                if (is_preempted && (!was_heard || worker->second.life != verdict.life)) continue;
                auto loss = verdict.loss;
                loss.spares_pending = loss.spares_pending || (was_heard && worker->second.last.has_left);
                ends.push_back({{name, index},
                                record.first,
                                record.is_reserved,
                                was_heard,
                                was_heard && record.keep_warm,
                                std::move(loss)});
                end_life(live, index, verdict.ended.value_or(os::now()));
                if (is_preempted) {
                    worker->second.is_waiting = true;
                } else {
                    record.workers.erase(index);
                    record.unfinished.erase(index);
                    live.lives.erase(index);
                }
                note_change(live);
            }
            return true;
        });
    }
    return ends;
}

} // namespace stint::engines::remote
