#include "engines/remote/flights.hpp"

#include "os/log.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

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

void Flights::send(Live& live, const std::shared_ptr<Carrier>& carrier) {
    protocol::Manifest manifest{.job = live.flight.job, .packing = live.flight.packing};
    if (const auto loaded = load_(manifest); !loaded) {
        if (!live.maybe_sent) return refuse(live, loaded.error());
        live.flight.accepted = true; // whether it was, the next survey will tell
        return;
    }
    const Sending how{std::exchange(live.maybe_sent, true), instances_.contains(live.flight.job.spec.partition)};
    const auto receipt = std::make_shared<std::string>();
    start(
        live,
        [carrier, flight = live.flight, manifest = std::move(manifest), how, receipt] mutable {
            return carrier->send(flight, std::move(manifest), how).transform([&](std::string id) {
                *receipt = std::move(id);
            });
        },
        [this, receipt](Live& sent, const Result<>& result) {
            sent.flight.accepted = sent.flight.accepted || result;
            sent.flight.receipt = *receipt;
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
            direct(told.flight.name(), told.desired);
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
    }
}

void Flights::sweep(const std::shared_ptr<Carrier>& carrier) {
    if (spent_.empty() || std::exchange(sweeping_, true)) return;
    const Words blobs(spent_.begin(), spent_.end());
    workers_->run(
        [carrier, blobs] {
            return in_parallel(blobs.size(),
                               [&](std::size_t at) -> Result<> { return TRY(carrier->store())->remove(blobs[at]); });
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
    sweep(carrier);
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

void Flights::take_letter(Live& live, Letter& letter) {
    auto& flight = live.flight;
    if (letter.name.trial >= flight.packing.trials) return;
    if (!letter.news) os::log(fmt("job {}: {} is damaged", to_string(flight.job.id), letter.blob));
    auto news = std::move(letter.news).value_or(protocol::News{});
    flight.accepted = flight.accepted || !habits_.sends_in_parts;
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
        survey.own.push_back(live.flight);
    }
}

Flights::Verdict Flights::verdict_of(const Sighting& run, std::optional<TaskSet> members) const {
    using enum Ending::Kind;
    Ending ending{Failed, std::move(members),
                  fmt("{} says {}, and the node left no result{}{}", habits_.name, run.status,
                      run.remark.empty() ? "" : ": ", trim(run.remark))};
    if (run.phase == Phase::Missing) ending.note = fmt("{} no longer has the job", habits_.name);
    if (run.phase == Phase::Cancelled)
        ending = {Cancelled, ending.members, fmt("it was cancelled in {}", habits_.name)};
    if (run.cause) ending = {run.cause == StopCause::TimeLimit ? TimedOut : Evicted, ending.members};
    return {std::move(ending), os::tick() + habits_.news_lag};
}

// `trial` is absent for a sweep as a whole.
void Flights::take_status(Live& live, const Sighting& run, std::optional<std::uint32_t> trial, os::Tick asked) const {
    auto& flight = live.flight;
    const auto members =
        trial.transform([&](auto number) { return members_of_trial(flight.job, flight.packing, number); });
    if (is_final(run.phase)) {
        live.verdicts.push_back(verdict_of(run, members));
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

void Flights::take_trials(Live& live, const Sighting& sighting) {
    auto& flight = live.flight;
    std::vector<TaskIndex> ended;
    for (const auto number : sighting.trials.indices()) {
        const auto known = flight.trials.find(number);
        if (number >= flight.packing.trials || (known != flight.trials.end() && known->second.over)) continue;
        const auto members = members_of_trial(flight.job, flight.packing, number);
        if (is_final(sighting.phase)) {
            flight.trials[number].over = true;
            std::ranges::copy(members.indices(), std::back_inserter(ended));
        } else if (known != flight.trials.end() && sighting.phase == Phase::Waiting &&
                   sighting.restarts > known->second.life && !std::exchange(live.lives[number].cut_off, true)) {
            live.verdicts.push_back({{Ending::Kind::Preempted, members}, os::tick(), number, known->second.life});
        }
    }
    if (!ended.empty()) live.verdicts.push_back(verdict_of(sighting, TaskSet::of(std::move(ended))));
}

void Flights::forget_failures() {
    for (auto& [name, live] : flights_) {
        live.backoff = {};
        if (live.delay.fault == Fault::NeedsLogin) live.delay = {};
    }
}

void Flights::take(Findings& findings, os::Tick asked) {
    for (auto& letter : findings.letters) {
        if (const auto live = flights_.find(letter.flight); live != flights_.end()) take_letter(live->second, letter);
    }
    for (const auto& run : findings.sightings) {
        const auto found = flights_.find(flights_.contains(run.name) ? run.name : run.parent);
        if (found == flights_.end() || found->second.over) continue;
        auto& live = found->second;
        if (run.phase == Phase::Waiting && live.delay.fault <= Fault::Input)
            live.delay = {Fault::Input, run.remark.empty() ? fmt("{} says {}", habits_.name, run.status) : run.remark};
        if (run.name.empty()) {
            take_trials(live, run);
            continue;
        }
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

} // namespace stint::engines::remote
