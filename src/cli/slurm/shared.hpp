// What Slurm's commands have in common.
#pragma once

#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "cli/slurm/commands.hpp"
#include "dialects/common/options.hpp"
#include "dialects/slurm/values.hpp"
#include "dialects/slurm/wording.hpp"
#include "protocol/client.hpp"

#include "dialects/slurm/report_table.hpp"
#include <algorithm>

namespace stint::cli {

using dialects::Arguments;
using dialects::Effect;
using dialects::Option;

inline constexpr std::string_view no_federation = "clusters form no federation";
inline constexpr std::string_view nothing_hidden = "no partition is hidden";
inline constexpr Option yaml_option{"yaml", 0, "[PARSER]", "use --json, which a reader of YAML takes too",
                                    Effect::Refused};

// What -v prints.
void report_options(std::string_view command, const Environment& values);
// For --helpformat.
int list_field_names(std::span<const slurm::ReportField> fields);

// Prints the help or the version if `has` says that it was asked for, and then gives true.
bool answered_about_itself(const std::function<bool(std::string_view)>& has, std::string_view usage,
                           std::span<const Option> options);
// Adds --help, --usage, --version, --verbose and --clusters to `options`. Absent if there is nothing more to do.
Result<std::optional<Arguments>> read_arguments(std::string_view usage, std::span<const Option> options,
                                                const Words& words,
                                                dialects::Operands operands = dialects::Operands::Anywhere);
// Refuses a word that was meant for an option, but begins with a dash from a word processor.
Result<> refuse_pasted_dash(std::string_view word);
// The option's values, or else those of the variable.
Words list_or_variable(const Arguments& arguments, std::string_view name, const char* variable);

// The state folder, with the clusters that -M names.
Result<protocol::Home> home_for(const Arguments& arguments);
// For a step to run in. Inside the job its agent is at hand, and the controller is not needed.
Result<Enclosing> find_running_job(const std::string& name, const Words& clusters);
// By its id, or by an engine's name for it.
std::optional<JobRef> find_job(const protocol::Home& home, std::string_view name);

// Likewise, of a list.
Result<std::vector<JobRef>> find_jobs(const protocol::Home& home, std::string_view list);

// Does a list of names or numbers include our user? An unknown name is an error, made by `complaint`.
Result<bool> includes_us(const Words& users, std::string_view complaint);

// The running steps that `refs` name; all of them, if there is none.
Result<std::vector<protocol::Run>> running_steps(const protocol::Home& home, const std::vector<JobRef>& refs);
// Calls `show` once, or for ever with --iterate.
Result<int> iterate(const Arguments& arguments, const std::function<Result<>()>& show);

} // namespace stint::cli
