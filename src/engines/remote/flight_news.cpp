// What nodes and the service say of flights, made into reports.
#include "engines/remote/flights.hpp"

#include "os/log.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

// By then even a slow run history knows that a job has started.
constexpr auto history_lag = Seconds(30);

} // namespace

Cursors Flights::cursors() const {
    Cursors cursors;
    for (const auto& [name, live] : flights_) {
        auto& of_flight = cursors[name];
        for (const auto& [number, trial] : live.flight.trials) of_flight[number] = {trial.life, trial.next_news};
    }
    return cursors;
}

void Flights::take_letter(Live& live, Letter& letter) {
    auto& flight = live.flight;
    if (letter.name.trial >= flight.packing.trials) {
        spent_.insert(letter.blob);
        return;
    }
    if (!letter.news) os::log(fmt("job {}: {} is damaged", to_string(flight.job.id), letter.blob));
    auto news = std::move(letter.news).value_or(protocol::News{});
    flight.accepted = flight.accepted || !habits_.sends_in_parts;
    if (letter.name.number == 0) live.lives[letter.name.trial] = {.heard = os::tick()};
    auto& trial = flight.trials[letter.name.trial];
    std::tie(trial.life, trial.next_news, trial.run, trial.over) =
        std::tuple(letter.name.life, letter.name.number + 1, news.run, news.leaving);
    if (!deliveries_.take(flight, letter.name.trial, letter.blob, news)) spent_.insert(letter.blob);
    for (const auto& member : news.members) {
        if (!member.outcome && !member.returned) continue;
        flight.told.wanted.erase(member.member);
        flight.told.recalled.erase(member.member);
        flight.told.directives.erase(member.member);
    }
    (letter.name.urgent ? last_activity_ : last_output_) = os::tick();
    changed_.insert(flight.name());
    reports_.push_back({.flight = flight.name(), .news = std::move(news)});
}

void Flights::take(Post post, os::Tick asked) {
    for (auto& letter : post.letters) {
        if (const auto live = flights_.find(letter.flight); live != flights_.end()) take_letter(live->second, letter);
    }
    for (const auto& letter : post.spent) {
        // It may be the first news of a flight that was added while the list was being made.
        const auto* flight = find(letter.flight);
        if (deliveries_.needs(letter.blob)) continue;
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
    if (run.cause)
        ending = {run.cause == StopCause::TimeLimit     ? TimedOut
                  : run.cause == StopCause::OutOfMemory ? OutOfMemory
                                                        : Evicted,
                  ending.members};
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

} // namespace stint::engines::remote
