// Commands of the form `stint COMMAND VERB`, where each verb has options of its own.
#pragma once

#include "core/units.hpp"
#include "manage/commands.hpp"

#include <limits>

namespace stint::manage {

using dialects::Arguments;
using dialects::Option;

struct Verb {
    std::string_view name;
    std::string_view operands; // as the help shows them
    std::string_view summary;
    Result<int> (*run)(const Arguments& arguments);
    std::size_t fewest_operands = 0;
    std::size_t most_operands = std::numeric_limits<std::size_t>::max();
    std::vector<Option> options;
};

// With no verb, the first is meant. Every verb takes -M.
Result<int> run_verb(std::string_view command, const std::vector<Verb>& verbs, Words words);

inline constexpr Option format_option{"format", 0, "table|json|csv", "how to print it"};
inline constexpr Option dry_run_option{"dry-run", 'n', "", "say what would be done, and change nothing"};
inline constexpr Option zone_option{"zone|timezone|time-zone", 'z', "ZONE",
                                    "an IANA or Windows name; by default the instance's, or else this machine's"};
inline constexpr Option start_option{"start", 0, "WHEN", "start it at these times: cron, or as in 'weekdays 8am'"};
inline constexpr Option stop_option{"stop", 0, "WHEN", "stop it at these times: cron, or as in 'daily 20:00'"};

inline std::string format_of(const Arguments& arguments) { return arguments.value("format").value_or("table"); }
Result<std::optional<std::uint32_t>> count_option(const Arguments& arguments, std::string_view name);
Result<std::optional<Seconds>> duration_option(const Arguments& arguments, std::string_view name);

// `names` are separated by spaces.
Result<> refuse_options(const Arguments& arguments, std::string_view names, std::string_view why);

// Asks on standard error.
bool agrees(std::string_view question);

} // namespace stint::manage
