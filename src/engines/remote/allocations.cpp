#include "engines/remote/allocations.hpp"

#include "core/containers.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

using Wish = LiveAllocation::Wish;

constexpr std::size_t most_allocations_under_way = 12;
// While this machine is on, every allocation is given new links this often.
constexpr auto link_renewal_period = std::chrono::days(1);
constexpr auto key_check_period = std::chrono::minutes(1);

// A worker records its life and then looks for the stop, so one that has no life by now will take no job.
Result<bool> has_unheard_worker(Backend& backend, const protocol::AllocationRecord& allocation) {
    auto& store = *TRY(backend.store());
    const auto mail = backend.mail();
    TRY(store.put(mail.stop(allocation.name), "stop"));
    return std::ranges::any_of(TRY(store.list(mail.lives(allocation.name))), [&](const os::Stored& blob) {
        const auto [index, life] = cut(std::string_view(blob.name).substr(blob.name.rfind('/') + 1), '.');
        const auto number = parse_number<std::uint32_t>(index).value_or(0);
        const auto known = allocation.workers.find(number);
        return allocation.unfinished.contains(number) &&
               (known == allocation.workers.end() || life.and_then(parse_number<std::uint32_t>) > known->second.life);
    });
}

} // namespace

std::size_t LiveAllocation::running() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(record.workers, [](const auto& entry) { return !entry.second.is_waiting; }));
}

void Allocations::note_partitions(const std::vector<Partition>& partitions) {
    instances_.clear();
    for (const auto& partition : partitions) {
        if (partition.is_instance) instances_.insert(partition.name);
    }
}

void Allocations::note_change(const LiveAllocation& live) {
    changed_.insert(live.record.name);
    last_activity_ = os::tick();
}

void Allocations::add(protocol::AllocationRecord record, bool adopted) {
    if (allocations_.empty() && !adopted) next_key_check_ = os::tick() + key_check_period;
    auto& live = allocations_[record.name];
    live.record = std::move(record);
    live.is_adopted = live.maybe_rented = adopted;

    // A worker may have left just before the last controller did.
    for (const auto& [index, worker] : live.record.workers) {
        if (worker.last.has_left)
            live.verdicts.push_back(
                {TaskSet::of({index}), {.note = "its worker left", .spares_pending = true}, os::tick()});
    }
    note_change(live);
}

void Allocations::wish(const std::string& name, Wish wish, Duration grace) {
    auto& live = allocations_.at(name);
    if (live.wish == Wish::Force || (live.wish == Wish::GiveBack && wish != Wish::Force && live.record.is_stopped))
        return;
    live.unwanted_since = wish == Wish::Keep ? std::nullopt : std::optional(live.unwanted_since.value_or(os::tick()));
    live.wish = live.unwanted_since && *live.unwanted_since + grace <= os::tick() ? wish : Wish::Keep;
    if (live.wish != Wish::Keep && !std::exchange(live.record.is_stopped, true)) note_change(live);
}

void Allocations::drop_workers(const std::string& name, const TaskSet& workers) {
    const auto found = allocations_.find(name);
    // One that stays warm may have other work by now.
    if (found == allocations_.end() || found->second.record.stays_warm() || workers.empty()) return;
    auto all = found->second.to_drop.indices();
    add_all(all, workers.indices());
    found->second.to_drop = TaskSet::of(std::move(all));
}

void Allocations::stop(const protocol::WorkerId& worker) {
    auto& live = allocations_.at(worker.allocation);
    live.record.workers.at(worker.index).is_stopped = true;
    note_change(live);
}

void Allocations::end_all(LiveAllocation& live, Loss loss, Duration lag) {
    live.is_over = true;
    live.verdicts.push_back({live.record.unfinished, std::move(loss), os::tick() + lag});
}

void Allocations::rent(LiveAllocation& live, const SharedBackend& backend) {
    const Renting how{std::exchange(live.maybe_rented, true), instances_.contains(live.record.job.spec.partition)};
    ++under_way_;
    live.operation.start(
        *threads_, [backend, record = live.record, how] { return backend->rent(record, how); },
        [this, &live](const Result<std::string>& receipt) {
            --under_way_;
            if (!receipt && receipt.error().fault == Fault::Refused) {
                live.operation = {};
                end_all(live, {Loss::Kind::Refused, receipt.error().what});
            }
            if (!receipt) return;
            live.record.is_accepted = true;
            live.record.receipt = *receipt;
            note_change(live);
        });
}

void Allocations::give_back(LiveAllocation& live, const SharedBackend& backend) {
    const Loss loss{Loss::Kind::Cancelled, fmt("its allocation was given back to {}", habits_.name), true};
    if (!live.maybe_rented) return end_all(live, loss);
    ++under_way_;
    live.operation.start(
        *threads_,
        [backend, record = live.record, is_forced = live.wish == Wish::Force] -> Result<> {
            if (record.keep_warm && !is_forced && TRY(has_unheard_worker(*backend, record)))
                return fail(Fault::Busy, fmt("a worker of {} is starting, and will leave by itself", record.name));
            return backend->give_back(record);
        },
        [this, &live, loss](const Result<>& given) {
            --under_way_;
            if (given) end_all(live, loss, live.record.workers.empty() ? Duration{} : habits_.store_lag);
        });
}

void Allocations::advance(LiveAllocation& live, const SharedBackend& backend) {
    auto& record = live.record;
    const auto start = [&](const auto& work, const auto& done) {
        ++under_way_;
        live.operation.start(
            *threads_, [backend, record, work] { return work(*backend, record); },
            [this, done](const Result<>& result) {
                --under_way_;
                done(result);
            });
    };
    if (record.unfinished.empty()) {
        start([](Backend& service, const auto& own) { return service.clear(own); },
              [this, name = record.name](const Result<>& cleared) {
                  if (!cleared && is_passing(cleared.error())) return;
                  allocations_.erase(name);
                  changed_.insert(name);
              });
    } else if (live.is_over) {
        return;
    } else if (live.wish == Wish::Force ||
               (live.wish == Wish::GiveBack && (!record.keep_warm || live.running() == 0))) {
        give_back(live, backend);
    } else if (!record.is_accepted && !record.is_stopped && record.has_manifest) {
        rent(live, backend);
    } else if (!live.to_drop.empty() && record.is_accepted) {
        start([workers = live.to_drop](Backend& service,
                                       const auto& own) { return service.give_back_workers(own, workers); },
              [&live, workers = live.to_drop](const Result<>& dropped) {
                  if (dropped) live.to_drop = live.to_drop.without(workers);
              });
    } else if (record.is_accepted && record.linked < std::max<Instant>(keys_since_, os::now() - link_renewal_period)) {
        start([](Backend& service, const auto& own) { return service.renew(own); },
              [this, &live, began = std::max(os::now(), keys_since_)](const Result<>& renewed) {
                  if (renewed) live.record.linked = began;
                  changed_.insert(live.record.name);
              });
    }
}

void Allocations::check_keys(const SharedBackend& backend) {
    if (allocations_.empty() || os::tick() < next_key_check_ || !key_check_.is_ready()) return;
    next_key_check_ = os::tick() + key_check_period;
    key_check_.start(
        *threads_, [backend] { return backend->check_keys(); },
        [this](const Result<Instant>& since) { keys_since_ = since.value_or(keys_since_); });
}

void Allocations::act(const SharedBackend& backend) {
    habits_ = backend->habits();
    check_keys(backend);
    for (auto& [name, live] : allocations_) {
        if (live.operation.is_ready() && !changed_.contains(name) && under_way_ < most_allocations_under_way)
            advance(live, backend);
    }
}

void Allocations::watch(os::Poller& poller) const {
    if (!changed_.empty() || !ended_.empty()) poller.wake_after({});
    for (const auto& [name, live] : allocations_) poller.wake_at(live.operation.next_retry());
}

void Allocations::forget_failures() {
    for (auto& [name, live] : allocations_) live.operation.forget_failure();
}

const LiveAllocation* Allocations::find(std::string_view name) const {
    const auto found = allocations_.find(name);
    return found == allocations_.end() ? nullptr : &found->second;
}

bool Allocations::is_alive(const protocol::WorkerId& worker) const {
    const auto* const live = find(worker.allocation);
    return live != nullptr && live->record.unfinished.contains(worker.index);
}

} // namespace stint::engines::remote
