#include "engines/azureml/flights.hpp"

#include "os/log.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::azureml {
namespace {

using azure::Phase;
using protocol::Orders;

constexpr std::size_t most_under_way = 12;
// A node that has not heeded a stop this long after kill_wait is not reading its orders.
constexpr auto stop_patience = Seconds(30);

// By then even a slow run history knows that a job has started.
constexpr auto history_lag = Seconds(30);

bool same_tasks(const TaskSet& left, const TaskSet& right) {
    return left.size() == right.size() && left.without(right).empty();
}

bool says_the_same(const Orders& left, const Orders& right) {
    return same_tasks(left.wanted, right.wanted) && same_tasks(left.recalled, right.recalled) &&
           left.directives == right.directives;
}

bool is_all_recalled(const Orders& orders) { return orders.recalled.size() == orders.wanted.size(); }

Ending ending_of(const azure::Run& run) {
    if (run.phase == Phase::Cancelled) return {Ending::Kind::Cancelled, {}, "it was cancelled in Azure"};
    if (run.phase == Phase::Missing) return {Ending::Kind::Failed, {}, "Azure no longer has the job"};
    return {Ending::Kind::Failed,
            {},
            fmt("Azure says {}, and the node left no result{}{}", run.status, run.remark.empty() ? "" : ": ",
                trim(run.remark))};
}

} // namespace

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
}

void Flights::direct(const std::string& name, Orders orders) {
    const auto found = flights_.find(name);
    if (found == flights_.end()) return;
    auto& live = found->second;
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
    workers_->run(std::move(work), [this, &live, done = std::move(done)](const Result<>& result) {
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

void Flights::send(Live& live, const std::shared_ptr<Uploads>& uploads) {
    protocol::Manifest manifest{.job = live.flight.job, .packing = live.flight.packing};
    if (const auto loaded = load_(manifest); !loaded) {
        if (!live.maybe_sent) return refuse(live, loaded.error());
        live.flight.accepted = true; // whether it was, the next survey will tell
        return;
    }
    start(
        live,
        [uploads, mailbox = mailbox_, manifest = std::move(manifest),
         how = Sending{std::exchange(live.maybe_sent, true),
                       instances_.contains(live.flight.job.spec.partition)}] mutable {
            return send_flight(*uploads, mailbox, std::move(manifest), how);
        },
        [this](Live& sent, const Result<>& result) {
            sent.flight.accepted = sent.flight.accepted || result;
            if (!result && result.error().fault == Fault::Refused) refuse(sent, result.error());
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
           os::tick() > live.ordered + flight.kill_wait + stop_patience;
}

void Flights::advance(Live& live, const std::shared_ptr<Uploads>& uploads, Refresh& news) {
    const auto name = live.flight.name();
    if (needs_cancel(live, news)) {
        start(
            live, [uploads, name] { return uploads->workspace().cancel_job(name); },
            [this](Live& cancelled, const Result<>& result) {
                cancelled.cancelled = result.has_value();
                wants_statuses_ = !cancelled.desired.wanted.empty();
            });
    } else if (live.desired.wanted.empty()) {
        start(
            live, [uploads, mailbox = mailbox_, name] { return clear_desk(uploads->workspace(), mailbox, name); },
            [this, name](Live&, const Result<>& result) {
                if (result || result.error().fault == Fault::Refused || result.error().fault == Fault::Missing)
                    flights_.erase(name);
            });
    } else if (live.orders_due && !live.over) {
        auto orders = live.desired;
        live.desired.signals.clear();
        // By the clock, so that a new controller carries on above the last.
        orders.number = std::max<std::uint64_t>(live.flight.told.number + 1,
                                                static_cast<std::uint64_t>(os::now().time_since_epoch().count()));
        start(
            live,
            [uploads, mailbox = mailbox_, name, orders] {
                return send_orders(uploads->workspace(), mailbox, name, orders);
            },
            [this, orders](Live& told, const Result<>& result) {
                if (result) {
                    (told.flight.told = orders).signals.clear();
                    told.ordered = os::tick();
                } else {
                    told.desired.signals.insert(told.desired.signals.begin(), orders.signals.begin(),
                                                orders.signals.end());
                }
                direct(told.flight.name(), told.desired);
            });
    } else if (!live.flight.accepted && !live.over && !live.cancelled && !is_all_recalled(live.desired)) {
        send(live, uploads);
    }
}

void Flights::sweep(const std::shared_ptr<Uploads>& uploads) {
    if (spent_.empty() || std::exchange(sweeping_, true)) return;
    const Words blobs(spent_.begin(), spent_.end());
    workers_->run(
        [uploads, blobs] {
            return in_parallel(blobs.size(), [&](std::size_t at) -> Result<> {
                return TRY(uploads->workspace().storage())->remove(blobs[at]);
            });
        },
        [this, blobs](const Result<>&) { // what is left turns up in the next listing
            for (const auto& blob : blobs) spent_.erase(blob);
            sweeping_ = false;
        });
}

void Flights::act(const std::shared_ptr<Uploads>& uploads, Refresh& news, Refresh& statuses) {
    const auto now = os::tick();
    for (auto& [name, live] : flights_) {
        if (!live.verdicts.empty()) (void)news.demand(live.verdicts.front().heard, now);
        if (!live.busy && live.backoff.until() <= now && under_way_ < most_under_way) advance(live, uploads, news);
    }
    if (std::exchange(wants_statuses_, false)) (void)statuses.demand(now, now);
    sweep(uploads);
}

std::optional<os::Tick> Flights::next_retry() const {
    const auto now = os::tick();
    std::optional<os::Tick> first = reports_.empty() ? std::nullopt : std::optional(now);
    for (const auto& [name, live] : flights_) {
        if (live.backoff.until() > now) first = std::min(first.value_or(os::Tick::max()), live.backoff.until());
    }
    return first;
}

Cursors Flights::cursors() const {
    Cursors cursors;
    for (const auto& [name, live] : flights_) cursors.emplace(name, live.flight.trials);
    return cursors;
}

void Flights::take_letter(Live& live, Post::Letter& letter) {
    auto& flight = live.flight;
    if (letter.name.trial >= flight.packing.trials) return;
    if (!letter.news) os::log(fmt("job {}: {} is damaged", to_string(flight.job.id), letter.blob));
    auto news = std::move(letter.news).value_or(protocol::News{});
    flight.accepted = true;
    if (letter.name.number == 0) live.lives[letter.name.trial] = {.heard = os::tick()};
    flight.trials[letter.name.trial] = {letter.name.life, letter.name.number + 1, news.run, news.leaving};
    for (const auto& member : news.members) {
        if (!member.outcome && !member.returned) continue;
        flight.told.wanted.erase(member.member);
        flight.told.recalled.erase(member.member);
        flight.told.directives.erase(member.member);
    }
    if (letter.name.urgent) last_activity_ = os::tick();
    changed_.insert(flight.name());
    reports_.push_back({.flight = flight.name(), .news = std::move(news)});
}

void Flights::take(Post post, os::Tick asked) {
    for (auto& letter : post.letters) {
        if (const auto live = flights_.find(letter.flight); live != flights_.end()) take_letter(live->second, letter);
        spent_.insert(letter.blob);
    }
    for (const auto& letter : post.spent) {
        // It may be the first news of a flight that was added while the list was being made.
        const auto* flight = find(letter.flight);
        if (flight == nullptr || flight->trials.contains(letter.name.trial)) spent_.insert(letter.blob);
    }
    for (auto& [name, live] : flights_) {
        if (!post.behind.contains(name)) pass_verdicts(live, asked);
    }
}

void Flights::pass_verdicts(Live& live, os::Tick heard_before) {
    const auto& trials = live.flight.trials;
    std::erase_if(live.verdicts, [&](const Verdict& verdict) {
        if (verdict.heard > heard_before) return false;
        // News of a later life has told of the preemption already.
        const auto trial = verdict.trial ? trials.find(*verdict.trial) : trials.end();
        if (trial == trials.end() || trial->second.life == verdict.life)
            reports_.push_back({.flight = live.flight.name(), .ending = verdict.ending});
        return true;
    });
}

void Flights::add_to(Survey& survey) const {
    for (const auto& [name, live] : flights_) {
        if (live.over || live.desired.wanted.empty() || !(live.flight.accepted || live.cancelled)) continue;
        const auto& compute = live.flight.job.spec.partition;
        if (!std::ranges::contains(survey.computes, compute)) survey.computes.push_back(compute);
        survey.own.push_back(name);
        for (const auto& [number, trial] : live.flight.trials) {
            if (!trial.over && !trial.run.empty()) survey.own.push_back(trial.run);
        }
    }
}

// `trial` is absent for a sweep as a whole.
void Flights::take_status(Live& live, const azure::Run& run, std::optional<std::uint32_t> trial, os::Tick asked) {
    auto& flight = live.flight;
    const auto members =
        trial.transform([&](auto number) { return members_of_trial(flight.job, flight.packing, number); });
    if (is_final(run.phase)) {
        live.verdicts.push_back({ending_of(run), os::tick()});
        live.verdicts.back().ending.members = members;
        if (run.name == flight.name()) live.over = true;
        else if (trial) flight.trials[*trial].over = true;
    } else if (trial && flight.trials.contains(*trial)) {
        // A trial that has run and waits again was preempted, unless the status is merely out of date.
        auto& life = live.lives[*trial];
        const auto number = flight.trials[*trial].life;
        if (asked < life.heard) return;
        life.seen_running = life.seen_running || run.phase == Phase::Running;
        const bool has_run = life.seen_running || (run.started && number == 0) || asked > life.heard + history_lag;
        if (run.phase == Phase::Waiting && has_run && !std::exchange(life.cut_off, true))
            live.verdicts.push_back({{Ending::Kind::Preempted, members}, os::tick(), trial, number});
    }
}

void Flights::forget_failures() {
    for (auto& [name, live] : flights_) {
        live.backoff = {};
        if (live.delay.fault == Fault::NeedsLogin) live.delay = {};
    }
}

void Flights::take(const std::vector<azure::Run>& runs, os::Tick asked) {
    for (const auto& run : runs) {
        const auto found = flights_.find(flights_.contains(run.name) ? run.name : run.parent);
        if (found == flights_.end() || found->second.over) continue;
        auto& live = found->second;
        if (run.phase == Phase::Waiting && live.delay.fault <= Fault::Input)
            live.delay = {Fault::Input, run.remark.empty() ? "Azure says " + run.status : run.remark};
        if (run.name == found->first) {
            take_status(live, run, live.flight.job.folded.empty() ? std::optional(0U) : std::nullopt, asked);
            continue;
        }
        for (const auto& [number, trial] : live.flight.trials) {
            if (trial.run == run.name && !trial.over) take_status(live, run, number, asked);
        }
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

} // namespace stint::engines::azureml
