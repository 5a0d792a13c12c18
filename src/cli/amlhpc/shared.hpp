// amlhpc's commands, and what they have in common.
#pragma once

#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "dialects/amlhpc/listings.hpp"
#include "dialects/common/options.hpp"

namespace stint::cli::amlhpc_command {

using dialects::Arguments;
using dialects::Option;

// amlhpc's exit statuses.
inline constexpr int failed = 255;
inline constexpr int misused = 2;

// Each takes its own name and the words after it, and gives its exit status.
Result<int> sbatch(std::string_view command, const Words& words);
Result<int> srun(std::string_view command, const Words& words);
Result<int> qsub(std::string_view command, const Words& words);
Result<int> bsub(std::string_view command, const Words& words);
Result<int> sinfo(std::string_view command, const Words& words);
Result<int> squeue(std::string_view command, const Words& words);
Result<int> qstat(std::string_view command, const Words& words);
Result<int> sacct(std::string_view command, const Words& words);
Result<int> sstat(std::string_view command, const Words& words);
Result<int> sattach(std::string_view command, const Words& words);
Result<int> cancel(std::string_view command, const Words& words);

struct Usage {
    std::string_view operands;
    std::string_view summary;
    std::size_t fewest_operands = 0;
    std::size_t most_operands = std::string::npos;
};
void print_help(std::string_view command, const Usage& usage, std::span<const Option> options);
// Adds --help. Absent if that was asked for, and has been printed.
Result<std::optional<Arguments>> read_arguments(std::string_view command, const Usage& usage,
                                                std::vector<Option> options, const Words& words);

struct NamedJob {
    std::string name; // as it was given
    JobRef ref;
};
// By Azure's name, with _INDEX for a task of an array, or by number. Says which are not found, and leaves them out.
Result<std::vector<NamedJob>> find_jobs(const protocol::Home& home, std::string_view command, const Words& names);
// The job, or the tasks of the array.
Result<std::vector<Job>> records_of(const protocol::Home& home, const JobRef& ref);

} // namespace stint::cli::amlhpc_command
