#include "usage/tally.hpp"

#include <algorithm>
#include <functional>

namespace stint::usage {
namespace {

// The part of the charge that falls between two times.
void add_part(Totals& sum, const Charge& charge, Instant from, Instant to, bool counts_job = true) {
    const auto whole = static_cast<double>((charge.to - charge.from).count());
    sum.add(charge.totals, whole > 0 ? static_cast<double>((to - from).count()) / whole : 1);
    if (!counts_job) sum.jobs -= charge.totals.jobs;
}

// A job is counted in the first of its periods.
void spread(const Charge& charge, Instant from, Instant to, Calendar& calendar,
            const std::function<Totals&(const Span&)>& sum_of) {
    auto start = from;
    do {
        const auto& span = calendar.around(start);
        add_part(sum_of(span), charge, start, std::min(span.to, to), start == from);
        start = span.to;
    } while (start < to);
}

Instant date_of(const Sweep& sweep) { return sweep.run.started.value_or(sweep.run.created.value_or(Instant{})); }

} // namespace

Fate fate_of(azure::Phase phase) {
    if (!azure::is_final(phase)) return Fate::Running;
    return phase == azure::Phase::Completed ? Fate::Completed
           : phase == azure::Phase::Failed  ? Fate::Failed
                                            : Fate::Cancelled;
}

Tally::Tally(Question question)
    : question_(std::move(question)), calendar_(question_.period.value_or(Period::Day)),
      key_(question_.labels.size() + (question_.period ? 1 : 0)) {}

bool Tally::wants(const ByLabel<std::string_view>& labels, Fate fate) const {
    for (const auto label : magic_enum::enum_values<Label>()) {
        const auto& names = question_.wanted[label];
        const auto is_it = [&](const std::string& name) { return same_ignoring_case(name, labels[label]); };
        if (!names.empty() && std::ranges::none_of(names, is_it)) return false;
    }
    return question_.fates.empty() || std::ranges::contains(question_.fates, fate);
}

Sweep* Tally::add(Sweep sweep) {
    const auto& run = sweep.run;
    const bool is_wanted = wants({run.user, sweep.experiment, run.compute, "", sweep.cluster}, fate_of(run.phase)) &&
                           date_of(sweep) >= question_.since &&
                           date_of(sweep) < question_.until.value_or(Instant::max());
    return is_wanted || !question_.lists_sweeps() ? &sweeps_.emplace_back(std::move(sweep)) : nullptr;
}

void Tally::add(const Charge& charge) {
    if (question_.only_sweeps && charge.sweep == nullptr) return;
    auto from = charge.from;
    auto to = charge.to;
    // A sweep that is listed is counted whole.
    if (!question_.lists_sweeps()) {
        from = std::max(from, question_.since.value_or(from));
        to = std::min(to, question_.until.value_or(to));
        const bool is_instant = charge.from == charge.to && from != question_.until;
        if (from > to || (from == to && !is_instant) || !wants(charge.labels, charge.fate)) return;
        add_to_groups(charge, from, to);
    }
    add_part(total_, charge, from, to);
    if (charge.sweep != nullptr) add_part(charge.sweep->totals, charge, from, to);
    if (question_.wants_days)
        spread(charge, from, to, day_calendar_, [&](const Span& day) -> Totals& { return days_[day.from]; });
    if (!bases_.contains(charge.basis)) bases_.emplace(charge.basis);
}

void Tally::add_to_groups(const Charge& charge, Instant from, Instant to) {
    auto place = key_.begin() + (question_.period ? 1 : 0);
    for (const auto label : question_.labels) *place++ = charge.labels[label];
    if (!question_.period) return add_part(groups_[key_], charge, from, to);
    spread(charge, from, to, calendar_, [&](const Span& span) -> Totals& {
        key_.front() = span.label;
        return groups_[key_];
    });
}

std::vector<const Sweep*> Tally::sweeps() const {
    std::vector<const Sweep*> all;
    all.reserve(sweeps_.size());
    for (const auto& sweep : sweeps_) all.push_back(&sweep);
    std::ranges::sort(all, {},
                      [](const Sweep* sweep) { return std::pair(date_of(*sweep), std::string_view(sweep->run.name)); });
    return all;
}

} // namespace stint::usage
