// Slurm's small languages, read and written: sizes, signals, arrays, dependencies, ids and states.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"
#include "dialects/common/owner.hpp"

namespace stint::slurm {

using dialects::owner_name;

// The release whose behaviour we follow, as tools that ask for it expect to read it.
inline constexpr std::string_view slurm_release = "24.11.5";

struct SizeStyle {
    bool convert = true; // to a larger unit where that is exact to a half
    char unit = 0;       // always this one, if set
};
std::string size_text(Mebibytes size, SizeStyle style = {});
std::string size_text(Bytes size, SizeStyle style = {});

// As in --signal=B:USR1@30.
std::optional<Warning> parse_warning(std::string_view text);

// 1,3,5-9:2
Result<TaskSet> parse_tasks(std::string_view text);
struct ArrayRequest {
    TaskSet tasks;
    std::uint32_t throttle = 0;
};
Result<ArrayRequest> parse_array(std::string_view text);
std::string tasks_text(const TaskSet& tasks);
// The folded tasks, with their throttle.
std::string folded_text(const Job& job);

Result<Dependencies> parse_dependencies(std::string_view text);
// The terms that are still open, or "(null)".
std::string dependencies_text(const Dependencies& dependencies);

// The GPUs in `gpu:a100:2,gpu:1`. Absent if another resource is named.
std::optional<std::uint32_t> parse_gres(std::string_view text);
// The count in `a100:2` or `2`.
std::optional<std::uint32_t> parse_gpu_count(std::string_view text);

std::optional<JobRef> parse_job_ref(std::string_view text);
// Splits at the commas and blanks that are not inside brackets.
Words split_job_list(std::string_view text);
// 7, 7_2 or 7_[3-9%2]
std::string job_label(const Job& job);
std::string step_label(StepId step);
// The job's, if there is no step.
std::string step_nodes(const Job& job, const Step* step);

std::string_view state_name(State state);
std::string_view state_code(State state);
// Takes a name or a code. A state that Slurm has and we never reach gives an empty list.
std::optional<std::vector<State>> parse_state(std::string_view text);
// Every name that `parse_state` takes, with commas.
std::string state_names();
std::string reason_text(const Job& job);
std::string exit_text(ExitStatus exit);
// That of a job that is neither held nor nice.
inline constexpr std::int32_t usual_priority = 1'000'000;
std::uint32_t priority(const Job& job);
std::uint32_t least_cpus_per_node(const Resources& resources);

enum class TresStyle : std::uint8_t { Queue, JobAccount, StepAccount };
// cpu=2,mem=2G,node=1,billing=2
std::string tres_text(const Job& job, std::uint32_t cpus, TresStyle order, SizeStyle style = {});

} // namespace stint::slurm
