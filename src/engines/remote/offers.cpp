#include "engines/remote/offers.hpp"

#include "core/containers.hpp"
#include "os/host.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <ranges>

namespace stint::engines::remote {
namespace {

using protocol::Orders;

constexpr std::size_t most_offers_under_way = 16;
constexpr auto stop_patience = Seconds(30);
constexpr auto upload_patience = std::chrono::hours(1);
// No request takes longer to arrive.
constexpr auto longest_request = Seconds(20);

bool same_tasks(const TaskSet& left, const TaskSet& right) {
    return left.size() == right.size() && left.without(right).empty();
}

bool says_the_same(const Orders& left, const Orders& right) {
    return same_tasks(left.wanted, right.wanted) && same_tasks(left.recalled, right.recalled) &&
           left.directives == right.directives && left.tunnels == right.tunnels;
}

// The shares that the orders newly leave with nothing to do. With no agent, a task is stopped by ending its worker.
TaskSet dropped_shares(const protocol::OfferRecord& record, const Orders& before, const Orders& orders) {
    std::vector<TaskIndex> dropped;
    const auto tasks = protocol::tasks_of(record.job);
    const auto share_of = [&](TaskIndex task) { return tasks.position(task) / record.packing.tasks_per_share; };
    for (const auto task : before.wanted.without(orders.wanted).indices()) {
        const auto share = share_of(task);
        if (!record.shares.contains(share) && (dropped.empty() || dropped.back() != share) &&
            protocol::tasks_of_share(record.job, record.packing, share).common(orders.wanted).empty())
            dropped.push_back(share);
    }
    if (!record.has_claims && !record.is_first_form) {
        for (const auto task : orders.recalled.without(before.recalled).indices()) dropped.push_back(share_of(task));
        for (const auto& [task, directive] : orders.directives) {
            if (directive.stop) dropped.push_back(share_of(task));
        }
    }
    return TaskSet::of(std::move(dropped));
}

Result<std::string> put_offer(Backend& backend, protocol::Offer offer, bool is_reserved, bool was_standby) {
    auto& store = *TRY(backend.store());
    const auto mail = backend.mail();
    TRY(add_folder(backend, offer));
    const auto name = offer.is_standby ? mail.standby(offer.key)
                      : is_reserved    ? mail.reserved(offer.key)
                                       : mail.open(offer.key);
    // A job's nodes must agree on the two words, and one may have read those of an earlier try.
    if (offer.job.spec.resources.nodes > 1) {
        auto earlier = TRY(os::get_if_there(store, name));
        if (!earlier && was_standby) earlier = TRY(os::get_if_there(store, mail.standby(offer.key)));
        const auto known = earlier ? protocol::decode<protocol::Offer>(*earlier) : std::nullopt;
        offer.call = known ? known->call : os::random_word() + os::random_word();
        offer.response = known ? known->response : os::random_word() + os::random_word();
    }
    TRY(store.put(name, protocol::encode(offer)));
    // Of the two, workers take the open one.
    if (was_standby && is_reserved) TRY(store.remove(mail.standby(offer.key)));
    return std::move(offer.folder.listing);
}

} // namespace

bool LiveOffer::is_open() const {
    return record.stage == protocol::OfferRecord::Stage::Ready && !record.is_reserved && record.shares.empty() &&
           has_work();
}

bool LiveOffer::is_refused() const {
    const auto& failure = operation.failure();
    return record.stage == protocol::OfferRecord::Stage::Unpublished && failure && !is_passing(*failure);
}

bool LiveOffer::is_overdue() const {
    const auto stopping =
        std::ranges::count_if(desired.directives, [](const auto& entry) { return entry.second.stop.has_value(); });
    return !orders_due && record.told.number != 0 && std::cmp_equal(stopping, desired.wanted.size()) &&
           os::tick() > ordered + record.kill_wait + (is_uploading ? upload_patience : stop_patience);
}

Offers::Offers(os::ThreadPool& threads, Host& host, Listener listener)
    : threads_(&threads), host_(&host), listener_(std::move(listener)),
      deliveries_(
          threads, host.stream_locator(), [this](const SavedChanges& changes) { return is_delivered(changes); },
          [this](const Deliveries::Progress& progress) {
              const auto& record = *progress.offer;
              std::ranges::copy(progress.spent, std::back_inserter(spent_));
              changed_.insert(record.name());
              for (const auto* job : host_->queued_as(record.name())) {
                  if (job->completion && record.share_of(job->task.value_or(0)) == progress.share)
                      report_on(offers_.at(record.name()), protocol::tasks_of(*job));
              }
          }),
      watch_(threads) {}

void Offers::note_change(const LiveOffer& live) {
    changed_.insert(live.record.name());
    last_activity_ = os::tick();
}

void Offers::count_waits(const protocol::OfferRecord& record, int more) {
    for (const auto& wait : record.waits) {
        for (const auto& offer : wait.offers) {
            auto& waiters = awaited_[offer.key.name];
            waiters += more;
            if (waiters == 0) awaited_.erase(offer.key.name);
        }
    }
}

void Offers::add(protocol::OfferRecord record, bool adopted) {
    // Those that waited for an earlier offer of this job would wait in vain.
    for (auto& [name, other] : offers_) {
        if (adopted || other.record.waits.empty() || other.is_stale) continue;
        const auto& terms = other.record.job.spec.dependencies.terms;
        other.is_stale = other.record.job.array_id != record.job.array_id &&
                         std::ranges::contains(terms, record.job.array_id, &Dependency::job) &&

                         protocol::time_of_offer(name) < protocol::time_of_offer(record.name());
        if (other.is_stale) direct(other);
    }
    auto& live = offers_[record.name()];
    live.record = std::move(record);
    live.maybe_published = adopted;
    live.ordered = live.published = last_activity_ = os::tick();
    if (adopted && live.record.stage == Stage::Unpublished) live.kept_until = os::tick() + longest_request;
    count_waits(live.record, 1);
    deliveries_.adopt(live.record);
    if (live.record.job.spec.cloud.mover == DataMover::Sync) watch_.wake();
    direct(live);
    if (!adopted) return;
    // The last controller may have given orders that it did not record, and ended before it acted on others.
    live.orders_due = live.orders_due || (live.record.told.number != 0 && live.record.stage != Stage::Closing);
    live.wants_claims = live.record.has_claims && live.record.stage != Stage::Closing;
    if (live.record.key.is_listed) listener_.on_listed(live.record.key.queue);
    if (!live.record.has_claims)
        listener_.on_dropped(live.record.name(), dropped_shares(live.record, {}, live.record.told));
}

void Offers::direct(const std::string& name) {
    if (const auto found = offers_.find(name); found != offers_.end()) direct(found->second);
}

void Offers::direct(LiveOffer& live) {
    const auto& record = live.record;
    const auto jobs = host_->queued_as(record.name());
    Orders orders{.signals = std::move(live.desired.signals), .tunnels = live.tunnels};
    std::vector<TaskIndex> wanted;
    std::vector<TaskIndex> recalled;
    std::vector<TaskIndex> ready;
    bool some_wait = false;
    live.is_awaited = !jobs.empty();
    live.is_uploading = false;
    for (const auto* job : jobs) {
        if (job->completion && job->completion->serial) continue; // its node is done with it
        live.is_uploading = live.is_uploading || job->completion;
        const auto tasks = protocol::tasks_of(*job).indices();
        add_all(wanted, tasks);
        if (job->state != State::Pending) {
            if (const auto directive = protocol::Directive::of(*job); directive != protocol::Directive::of(record.job))
                orders.directives[tasks[0]] = directive;
        } else if (job->handover.recalled || record.is_doubtful ||
                   (job->reason != Reason::None && (job->reason != Reason::Dependency || live.is_stale))) {
            add_all(recalled, tasks);
        } else if (job->reason == Reason::Dependency) {
            some_wait = true;
        } else {
            add_all(ready, tasks);
        }
    }
    // An offer becomes ready as a whole. Tasks that are ready by themselves need another.
    const bool is_partly_ready =
        (record.stage == Stage::Unpublished || record.stage == Stage::Standby) &&
        (some_wait || (!record.shares.empty() && record.packing.shares > 1 && record.stage == Stage::Standby));
    if (is_partly_ready) add_all(recalled, std::exchange(ready, {}));
    live.is_ready = !ready.empty();
    orders.wanted = TaskSet::of(std::move(wanted));
    add_all(recalled, live.withdrawn.common(orders.wanted).indices());
    orders.recalled = TaskSet::of(std::move(recalled));
    live.desired = std::move(orders);
    live.orders_due = live.orders_due || !live.desired.signals.empty() || !says_the_same(live.desired, record.told);
}

void Offers::signal(const std::string& name, const protocol::SignalOrder& signal) {
    if (const auto found = offers_.find(name); found != offers_.end()) {
        found->second.desired.signals.push_back(signal);
        found->second.orders_due = true;
    }
}

void Offers::set_tunnel(const std::string& name, TaskIndex task, const std::string& word) {
    const auto found = offers_.find(name);
    if (found == offers_.end()) return;
    if (word.empty()) found->second.tunnels.erase(task);
    else found->second.tunnels[task] = word;
    direct(found->second);
}

void Offers::mark_rented(const std::string& name) {
    offers_.at(name).record.is_rented = true;
    changed_.insert(name);
}

void Offers::publish(LiveOffer& live, Stage stage, const SharedBackend& backend) {
    const auto& record = live.record;
    auto payload = host_->payload_of(record.job);
    const auto& spec = record.job.spec;
    if (!payload) return withdraw(record.name(), live.desired.wanted, {Loss::Kind::Refused, payload.error().what});
    const auto checked = live.maybe_published || spec.shares("/") || !spec.is_batch()
                             ? Result<>()
                             : check_streams(record.job, host_->stream_locator());
    // As its node would, so that sbatch has still accepted it.
    if (!checked && stage == Stage::Ready) {
        for (const auto task : live.desired.wanted.indices())
            report_on(live, TaskSet::of({task})).outcome = {
                .exit = {.code = 1}, .ended = os::now(), .note = checked.error().what};
        return;
    }
    protocol::Offer offer{.job = record.job,
                          .packing = record.packing,
                          .demand = record.demand,
                          .key = record.key,
                          .script = std::move(payload->script),
                          .inheritance = std::move(payload->inheritance),
                          .prolog = std::move(payload->prolog),
                          .epilog = std::move(payload->epilog),
                          .kill_wait = payload->kill_wait,
                          .metering = payload->metering,
                          .is_standby = stage == Stage::Standby,
                          .waits = stage == Stage::Standby ? record.waits : std::vector<protocol::Wait>{},
                          .terms = listener_.terms_of(spec)};
    const bool was_standby = stage == Stage::Ready && !record.waits.empty();
    live.maybe_published = true;
    ++under_way_;
    live.operation.start(
        *threads_,
        [backend, offer = std::move(offer), is_reserved = record.is_reserved, was_standby] mutable {
            return put_offer(*backend, std::move(offer), is_reserved, was_standby);
        },
        [this, &live, stage](const Result<std::string>& listing) {
            --under_way_;
            auto& own = live.record;
            if (!listing && !is_passing(listing.error()))
                withdraw(own.name(), live.desired.wanted, {Loss::Kind::Refused, listing.error().what});
            if (!listing) return;
            if (!listing->empty()) own.listings.push_back(*listing);
            own.stage = stage;
            live.published = os::tick();
            if (stage == Stage::Ready) count_waits(own, -1);
            if (stage == Stage::Ready) own.waits.clear();
            if (own.key.is_listed) listener_.on_listed(own.key.queue);
            note_change(live);
            direct(live);
        });
}

void Offers::tell(LiveOffer& live, const SharedBackend& backend) {
    auto orders = live.desired;
    live.desired.signals.clear();
    orders.number = live.record.told.number + 1;
    ++under_way_;
    live.operation.start(
        *threads_,
        [backend, folder = live.record.folder, orders] mutable -> Result<std::uint64_t> {
            auto& store = *TRY(backend->store());
            const auto prefix = backend->mail().root + folder;
            while (
                !TRY(os::claim(store, protocol::MailPaths::orders_in(prefix, orders.number), protocol::encode(orders))))
                ++orders.number;
            return orders.number;
        },
        [this, &live, orders](const Result<std::uint64_t>& number) {
            --under_way_;
            auto& record = live.record;
            if (!number) {
                live.desired.signals.insert(live.desired.signals.begin(), orders.signals.begin(), orders.signals.end());
                return;
            }
            const auto before = std::exchange(record.told, orders);
            record.told.signals.clear();
            record.told.number = *number;
            live.ordered = os::tick();
            live.orders_due = false;
            if (record.is_reserved && !orders.wanted.empty())
                listener_.on_dropped(record.name(), dropped_shares(record, before, orders));
            note_change(live);
            direct(live);
        });
}

void Offers::close(LiveOffer& live, const SharedBackend& backend) {
    const auto& record = live.record;
    const auto claimed = record.shares | std::views::keys | std::ranges::to<std::vector>();
    ++under_way_;
    live.operation.start(
        *threads_,
        [backend, key = record.key, folder = record.folder, claimed] -> Result<> {
            auto& store = *TRY(backend->store());
            const auto mail = backend->mail();
            // First, so that a worker which finds no claim and no orders finds no job either.
            TRY(os::remove_all(store, key.is_listed ? Words{mail.standby(key), mail.open(key), mail.reserved(key)}
                                                    : Words{mail.reserved(key)}));
            Words marks;
            for (const auto share : key.is_listed ? claimed : std::vector<std::uint32_t>{})
                add_all(marks, std::array{mail.claim(key, share), mail.end(key, share)});
            TRY(os::remove_all(store, marks));
            return os::remove_below(store, mail.root + folder);
        },
        [this, name = record.name()](const Result<>& closed) {
            --under_way_;
            if (!closed && is_passing(closed.error())) return;
            offers_.erase(name);
            changed_.insert(name);
        });
}

// No task is wanted any more.
void Offers::wind_up(LiveOffer& live, const SharedBackend& backend) {
    auto& record = live.record;
    const auto is_over = [](const auto& entry) { return entry.second.is_over; };
    const bool may_start =
        live.maybe_published && std::cmp_less(std::ranges::count_if(record.shares, is_over), record.packing.shares);
    if (may_start && !record.told.wanted.empty() && !live.is_refused()) return tell(live, backend);
    if (may_start && record.has_claims && live.claims_seen_after != record.told.number && !live.is_refused()) {
        live.wants_claims = true;
        return;
    }
    live.orders_due = false;
    if (may_start && (record.has_claims ? !std::ranges::all_of(record.shares, is_over) : record.is_rented)) return;
    if (!record.waits.empty()) {
        count_waits(record, -1);
        record.waits.clear();
    }
    if (live.is_awaited || awaited_.contains(record.name()) || !live.tunnels.empty() ||
        (record.stage == Stage::Unpublished && os::tick() < live.kept_until) || !deliveries_.settle(record))
        return;
    record.stage = Stage::Closing;
    changed_.insert(record.name());
}

void Offers::advance(LiveOffer& live, const SharedBackend& backend) {
    const auto& record = live.record;
    if (record.stage == Stage::Closing) return close(live, backend);
    if (live.desired.wanted.empty()) return wind_up(live, backend);
    if (!live.desired.recalled.empty() &&
        (!live.maybe_published || (!record.has_claims && !record.is_rented) || live.is_refused()))
        return take_back_unclaimed(live);
    if (live.orders_due) return tell(live, backend);
    if (!live.desired.recalled.empty() && record.has_claims && live.claims_seen_after != record.told.number)
        live.wants_claims = true;
    if (!live.has_work() || record.stage == Stage::Ready) return;
    if (live.is_ready && (record.shares.empty() || record.stage == Stage::Unpublished))
        publish(live, Stage::Ready, backend);
    else if (!live.is_ready && record.stage == Stage::Unpublished) publish(live, Stage::Standby, backend);
}

void Offers::watch_folders(const SharedBackend& backend) {
    if (watch_.due().value_or(os::Tick::max()) > os::tick()) return;
    std::vector<const protocol::OfferRecord*> unfinished;
    Words delivered;
    for (const auto& [name, live] : offers_) {
        if (!live.desired.wanted.empty()) unfinished.push_back(&live.record);
        else if (!live.is_awaited && awaited_.contains(name)) delivered.push_back(name);
    }
    watch_.act(unfinished, delivered, backend, std::chrono::floor<Duration>(os::tick() - last_activity_));
}

void Offers::add_to(projects::InUse& in_use) const {
    for (const auto& [name, live] : offers_) {
        in_use.groups.insert(name);
        add_all(in_use.listings, live.record.listings);
        for (std::uint32_t share = 0; share < live.record.packing.shares; ++share)
            in_use.writers.insert(protocol::writer_of(name, share));
    }
}

void Offers::act(const SharedBackend& backend) {
    store_lag_ = backend->habits().store_lag;
    for (auto& [name, live] : offers_) {
        if ((live.operation.is_ready() || (!live.operation.is_busy() && live.is_refused())) &&
            under_way_ < most_offers_under_way)
            advance(live, backend);
    }
    search_claims(backend);
    deliveries_.act(backend);
    watch_folders(backend);
}

void Offers::watch(os::Poller& poller) const {
    const auto now = os::tick();
    if (!reports_.empty() || !changed_.empty()) poller.wake_at(now);
    poller.wake_at(deliveries_.next_retry());
    poller.wake_at(watch_.due());
    for (const auto& [name, live] : offers_) poller.wake_at(live.operation.next_retry());
    for (const auto& [prefix, search] : searches_) poller.wake_at(search.operation.next_retry());
}

void Offers::forget_failures() {
    for (auto& [name, live] : offers_) live.operation.forget_failure();
}

const LiveOffer* Offers::find(std::string_view name) const {
    const auto found = offers_.find(name);
    return found == offers_.end() ? nullptr : &found->second;
}

} // namespace stint::engines::remote
