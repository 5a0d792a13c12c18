// Totals as people read them, in a table or on a page.
#pragma once

#include "usage/tally.hpp"

namespace stint::usage {

// What is unknown is a question mark, and what is known only in part is "at least" with a sign.
std::string dollars_text(const Sum& dollars);
std::string hours_text(const Sum& hours);
std::string energy_text(const Sum& joules);
std::string carbon_text(const Sum& grams);
// What jobs of one fate cost. That is unknown, rather than nothing, where no price at all is known.
Sum cost_of(const Totals& totals, Fate fate);

// The names of what the rows are by.
Words headings_of(const Question& question);
// Periods in order; anything else with the most expensive first.
std::vector<std::pair<const Words*, const Totals*>> ordered_groups(const Tally& tally);
// How the figures came about, in sentences.
Words notes_on(const Tally& tally);

} // namespace stint::usage
