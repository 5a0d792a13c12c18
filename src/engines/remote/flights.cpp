#include "engines/remote/flights.hpp"

#include "engines/remote/links.hpp"
#include "os/log.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

using protocol::Orders;

constexpr std::size_t most_under_way = 12;
// A node that has not heeded a stop this long after kill_wait is not reading its orders.
constexpr auto stop_patience = Seconds(30);
constexpr auto upload_patience = std::chrono::hours(1);

bool same_tasks(const TaskSet& left, const TaskSet& right) {
    return left.size() == right.size() && left.without(right).empty();
}

bool says_the_same(const Orders& left, const Orders& right) {
    return same_tasks(left.wanted, right.wanted) && same_tasks(left.recalled, right.recalled) &&
           left.directives == right.directives;
}

bool is_all_recalled(const Orders& orders) { return orders.recalled.size() == orders.wanted.size(); }

} // namespace

Flights::Flights(os::ThreadPool& threads, Sender sender)
    : threads_(&threads), sender_(std::move(sender)),
      deliveries_(threads, sender_.locate,
                  [this](const Deliveries::Progress& progress) {
                      spent_.insert(progress.spent.begin(), progress.spent.end());
                      changed_.insert(progress.flight->name());
                      reports_.push_back({.flight = progress.flight->name(), .delivered = progress.trial});
                  }),
      watch_(threads) {}

void Flights::note_partitions(const std::vector<Partition>& partitions) {
    instances_.clear();
    for (const auto& partition : partitions) {
        if (partition.is_instance) instances_.insert(partition.name);
    }
}

void Flights::add(protocol::Flight flight, bool adopted) {
    auto& live = flights_[flight.name()];
    live.desired = flight.told;
    live.flight = std::move(flight);
    live.maybe_sent = adopted;
    live.ordered = last_activity_ = os::tick();
    deliveries_.adopt(live.flight);
    if (live.flight.job.spec.cloud.mover == DataMover::Sync) watch_.wake();
}

void Flights::direct(const std::string& name, Orders orders, Wishes wishes) {
    const auto found = flights_.find(name);
    if (found == flights_.end()) return;
    auto& live = found->second;
    live.wishes = wishes;
    orders.signals = std::move(live.desired.signals);
    live.desired = std::move(orders);
    live.orders_due = !live.desired.signals.empty() || !says_the_same(live.desired, live.flight.told);
}

void Flights::signal(const std::string& name, const protocol::SignalOrder& signal) {
    if (const auto found = flights_.find(name); found != flights_.end()) {
        found->second.desired.signals.push_back(signal);
        found->second.orders_due = true;
    }
}

void Flights::start(Live& live, std::move_only_function<Result<>()> work,
                    std::function<void(Live&, const Result<>&)> done) {
    live.busy = true;
    ++under_way_;
    threads_->run(std::move(work), [this, &live, done = std::move(done)](const Result<>& result) {
        live.busy = false;
        --under_way_;
        live.backoff.note(result.has_value());
        live.delay = result ? Error{} : result.error();
        if (!result) os::log(fmt("job {}: {}", to_string(live.flight.job.id), result.error().what));
        if (result) last_activity_ = os::tick();
        changed_.insert(live.flight.name());
        done(live, result);
    });
}

void Flights::refuse(Live& live, const Error& error) {
    live.over = true;
    live.backoff.note(true);
    reports_.push_back({.flight = live.flight.name(), .ending = Ending{Ending::Kind::Refused, {}, error.what}});
}

// As its node would, so that sbatch has still accepted it.
void Flights::fail_unsent(Live& live, const Error& error) {
    live.over = true;
    auto& members = reports_.emplace_back(live.flight.name()).news.members;
    for (const auto member : live.desired.wanted.indices())
        members.push_back(
            {.member = member, .outcome = Outcome{.exit = {.code = 1}, .ended = os::now(), .note = error.what}});
}

void Flights::send(Live& live, const std::shared_ptr<Carrier>& carrier) {
    protocol::Manifest manifest{.job = live.flight.job, .packing = live.flight.packing};
    if (const auto loaded = sender_.load(manifest); !loaded) {
        if (!live.maybe_sent) return refuse(live, loaded.error());
        live.flight.accepted = true; // whether it was, the next survey will tell
        return;
    }
    if (const auto& job = live.flight.job; !live.maybe_sent && !job.spec.shares("/")) {
        if (const auto checked = check_streams(job, sender_.locate); !checked)
            return fail_unsent(live, checked.error());
    }
    const Sending how{std::exchange(live.maybe_sent, true), instances_.contains(live.flight.job.spec.partition)};
    struct Receipt {
        std::string id;
        std::string listing;
    };
    const auto receipt = std::make_shared<Receipt>();
    start(
        live,
        [carrier, flight = live.flight, manifest = std::move(manifest), how, receipt] mutable -> Result<> {
            TRY(add_folder(*carrier, manifest));
            receipt->listing = manifest.listing;
            receipt->id = TRY(carrier->send(flight, std::move(manifest), how));
            return {};
        },
        [this, receipt](Live& sent, const Result<>& result) {
            sent.flight.accepted = sent.flight.accepted || result;
            sent.flight.receipt = receipt->id;
            if (!receipt->listing.empty() && !std::ranges::contains(sent.flight.listings, receipt->listing))
                sent.flight.listings.push_back(receipt->listing);
            if (result) sent.flight.linked = os::now();
            if (!result && result.error().fault == Fault::Refused) refuse(sent, result.error());
        });
}

void Flights::renew(Live& live, const std::shared_ptr<Carrier>& carrier) {
    start(
        live, [carrier, flight = live.flight] { return carrier->renew(flight); },
        [](Live& renewed, const Result<>& result) {
            if (result) renewed.flight.linked = os::now();
        });
}

bool Flights::needs_cancel(const Live& live, Refresh& news) {
    const auto& [flight, desired] = std::tie(live.flight, live.desired);
    if (live.cancelled || live.over) return false;
    if (desired.wanted.empty()) {
        return std::cmp_less(std::ranges::count_if(flight.trials, [](const auto& trial) { return trial.second.over; }),
                             flight.packing.trials);
    }
    if (live.orders_due) return false;
    // A node that starts from now on hands them back. One that started before must first be heard.
    if (is_all_recalled(desired)) return news.demand(live.ordered, os::tick()).value_or(false);
    const auto stopping =
        std::ranges::count_if(desired.directives, [](const auto& entry) { return entry.second.stop.has_value(); });
    return std::cmp_equal(stopping, desired.wanted.size()) &&
           os::tick() > live.ordered + flight.kill_wait + (live.wishes.is_uploading ? upload_patience : stop_patience);
}

void Flights::tell(Live& live, const std::shared_ptr<Carrier>& carrier) {
    auto orders = live.desired;
    live.desired.signals.clear();
    // By the clock, so that a new controller carries on above the last.
    orders.number = std::max<std::uint64_t>(live.flight.told.number + 1,
                                            static_cast<std::uint64_t>(os::now().time_since_epoch().count()));
    start(
        live, [carrier, flight = live.flight, orders] { return carrier->tell(flight, orders); },
        [this, orders](Live& told, const Result<>& result) {
            if (result) {
                (told.flight.told = orders).signals.clear();
                told.ordered = os::tick();
            } else {
                told.desired.signals.insert(told.desired.signals.begin(), orders.signals.begin(), orders.signals.end());
            }
            direct(told.flight.name(), told.desired, told.wishes);
        });
}

void Flights::advance(Live& live, const std::shared_ptr<Carrier>& carrier, Refresh& news) {
    const auto name = live.flight.name();
    if (needs_cancel(live, news)) {
        start(
            live, [carrier, flight = live.flight] { return carrier->cancel(flight); },
            [this](Live& cancelled, const Result<>& result) {
                cancelled.cancelled = result.has_value();
                wants_statuses_ = wants_statuses_ || !cancelled.desired.wanted.empty();
            });
    } else if (live.desired.wanted.empty()) {
        if (live.wishes.is_awaited || !deliveries_.settle(live.flight)) return;
        start(
            live, [carrier, flight = live.flight] { return carrier->close(flight); },
            [this, name](Live&, const Result<>& result) {
                if (result || result.error().fault == Fault::Refused || result.error().fault == Fault::Missing)
                    flights_.erase(name);
            });
    } else if (live.orders_due && !live.over) {
        tell(live, carrier);
    } else if (!live.flight.accepted && !live.over && !live.cancelled && !is_all_recalled(live.desired)) {
        send(live, carrier);
    } else if (live.flight.accepted && live.flight.created && !live.over &&
               os::now() > live.flight.linked + link_renewal_period) {
        renew(live, carrier);
    }
}

void Flights::watch_folders(const std::shared_ptr<Carrier>& carrier) {
    if (watch_.due().value_or(os::Tick::max()) > os::tick()) return;
    std::vector<const protocol::Flight*> unfinished;
    for (const auto& [name, live] : flights_) {
        if (!live.over && !live.desired.wanted.empty()) unfinished.push_back(&live.flight);
    }
    watch_.act(unfinished, carrier, std::chrono::floor<Duration>(os::tick() - last_activity_));
}

void Flights::add_to(projects::InUse& in_use) const {
    for (const auto& [name, live] : flights_) {
        in_use.groups.insert(name);
        in_use.listings.insert(live.flight.listings.begin(), live.flight.listings.end());
        for (std::uint32_t trial = 0; trial < live.flight.packing.trials; ++trial)
            in_use.writers.insert(protocol::writer_of(name, trial));
    }
}

void Flights::sweep(const std::shared_ptr<Carrier>& carrier) {
    if (spent_.empty() || std::exchange(sweeping_, true)) return;
    const Words blobs(spent_.begin(), spent_.end());
    threads_->run(
        [carrier, blobs] {
            return os::in_parallel(
                blobs.size(), [&](std::size_t at) -> Result<> { return TRY(carrier->store())->remove(blobs[at]); });
        },
        [this, blobs](const Result<>&) { // what is left turns up in the next listing
            for (const auto& blob : blobs) spent_.erase(blob);
            sweeping_ = false;
        });
}

void Flights::act(const std::shared_ptr<Carrier>& carrier, Refresh& news, Refresh& statuses) {
    habits_ = carrier->habits();
    const auto now = os::tick();
    for (auto& [name, live] : flights_) {
        if (!live.verdicts.empty()) (void)news.demand(live.verdicts.front().heard, now);
        if (!live.busy && live.backoff.until() <= now && under_way_ < most_under_way) advance(live, carrier, news);
    }
    if (std::exchange(wants_statuses_, false)) (void)statuses.demand(now, now);
    deliveries_.act(carrier);
    watch_folders(carrier);
    sweep(carrier);
}

std::optional<os::Tick> Flights::next_retry() const {
    const auto now = os::tick();
    std::optional<os::Tick> first = reports_.empty() ? deliveries_.next_retry() : std::optional(now);
    if (const auto look = watch_.due()) first = std::min(first.value_or(*look), *look);
    for (const auto& [name, live] : flights_) {
        if (live.backoff.until() > now) first = std::min(first.value_or(os::Tick::max()), live.backoff.until());
    }
    return first;
}

void Flights::forget_failures() {
    for (auto& [name, live] : flights_) {
        live.backoff = {};
        if (live.delay.fault == Fault::NeedsLogin) live.delay = {};
    }
}

const protocol::Flight* Flights::find(const std::string& name) const {
    const auto found = flights_.find(name);
    return found == flights_.end() ? nullptr : &found->second.flight;
}

Error Flights::delay_of(const std::string& name) const {
    const auto found = flights_.find(name);
    return found == flights_.end() ? Error{} : found->second.delay;
}

} // namespace stint::engines::remote
