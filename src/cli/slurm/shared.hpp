// What Slurm's commands have in common.
#pragma once

#include "cli/console.hpp"
#include "cli/slurm/commands.hpp"
#include "dialects/common/options.hpp"
#include "dialects/slurm/values.hpp"
#include "dialects/slurm/wording.hpp"
#include "protocol/client.hpp"

#include <algorithm>

namespace stint::cli {

using dialects::Arguments;
using dialects::Option;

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
// By its id, or by an engine's name for it.
std::optional<JobRef> find_job(const protocol::Home& home, std::string_view name);

// True if the filter is empty, or has the value.
bool passes(const Words& filter, std::string_view value);
// By the name of its partition, or by the alias that it was submitted to.
bool passes_partitions(const Words& filter, const JobSpec& spec);
// Does a list of names or numbers include our user? An unknown name is an error, made by `complaint`.
Result<bool> includes_us(const Words& users, std::string_view complaint);

// The jobs are handed over one at a time, in a record that is reused.
Result<> visit_jobs(const protocol::Home& home, protocol::ListJobs request, const std::function<void(Job&)>& visit);
Result<std::vector<Job>> list_jobs(const protocol::Home& home, protocol::ListJobs request);
Result<> visit_history(const protocol::Home& home, protocol::History query,
                       const std::function<void(protocol::Run&)>& visit);
// Narrows a folded record to the tasks that `refs` name.
void narrow_to(Job& job, const std::vector<JobRef>& refs);
// Visits each task of a folded record as a job, and any other record as it is.
void unfold(Job& job, const std::function<void(Job&)>& visit);

// The running steps that `refs` name; all of them, if there is none.
Result<std::vector<protocol::Run>> running_steps(const protocol::Home& home, const std::vector<JobRef>& refs);
// Sends the request. In a job it may be about that very job, whose SIGTERM must not cut the answer off.
Result<protocol::Refusals> control_jobs(const protocol::Home& home, const protocol::Control& request);

// The one running job that `ref` names.
Result<Job> running_job(const protocol::Home& home, const JobRef& ref);

// Calls `show` once, or for ever with --iterate.
Result<int> iterate(const Arguments& arguments, const std::function<Result<>()>& show);

} // namespace stint::cli
