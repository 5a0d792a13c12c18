#include "usage/words.hpp"

#include "core/energy.hpp"
#include "core/money_text.hpp"
#include "page/quantities.hpp"

#include <algorithm>

namespace stint::usage {
namespace {

std::string text_of(const Sum& sum, std::string (*spell)(double)) {
    if (!sum.value()) return "?";
    auto text = spell(sum.known());
    if (!sum.is_lower_bound()) return text;
    return sum.known() <= 0 || text.starts_with('<') ? "?" : "≥" + text;
}

} // namespace

std::string dollars_text(const Sum& dollars) {
    return text_of(dollars, [](double amount) { return cost_text(Money::dollars(amount)); });
}

std::string hours_text(const Sum& hours) { return text_of(hours, report::hours_text); }
std::string energy_text(const Sum& joules) { return text_of(joules, report::watt_hours_text); }

std::string carbon_text(const Sum& grams) {
    return text_of(grams, [](double amount) {
        return amount >= 999'500 ? fmt("{:.2f} t", amount / 1e6) : with_prefix(amount, "g");
    });
}

Sum cost_of(const Totals& totals, Fate fate) {
    const auto& [node_hours, dollars] = totals.of(fate);
    return node_hours == 0 && !totals.of_jobs().dollars.value() ? Sum(std::nullopt) : dollars;
}

Words headings_of(const Question& question) {
    Words names;
    if (question.period) names.emplace_back(period_names[*question.period]);
    for (const auto label : question.labels) names.emplace_back(label_names[label]);
    return names;
}

std::vector<std::pair<const Words*, const Totals*>> ordered_groups(const Tally& tally) {
    std::vector<std::pair<const Words*, const Totals*>> groups;
    for (const auto& [key, totals] : tally.groups()) groups.emplace_back(&key, &totals);
    std::ranges::stable_sort(groups, {}, [&](const auto& group) {
        const auto spent = group.second->of_jobs();
        return std::tuple(tally.question().period ? std::string_view(group.first->front()) : "", -spent.dollars.known(),
                          -spent.node_hours);
    });
    return groups;
}

Words notes_on(const Tally& tally) {
    const auto& total = tally.total();
    if (tally.bases().empty()) return {};
    Words notes{"Costs are estimates, and not a bill: the time that nodes were held, at these prices."};
    std::ranges::copy(tally.bases(), std::back_inserter(notes));
    if (total.unpriced_node_hours > 0) {
        notes.push_back(fmt("The cost of {} node hours is unknown, and left out; a price file can give it.",
                            report::hours_text(total.unpriced_node_hours)));
    }
    if (total.of(Fate::Idle).node_hours > 0)
        notes.emplace_back("Idle nodes come on top of the cost. They are estimated from the clusters' scale settings.");
    if (total.has_estimated_energy)
        notes.emplace_back("Energy that was not measured is estimated from the size of the machine.");
    if (total.joules.is_lower_bound()) notes.emplace_back("The energy of some jobs is unknown, and left out.");
    return notes;
}

} // namespace stint::usage
