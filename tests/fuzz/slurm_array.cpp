// Array indices, and the ids that name some of them.
#include "core/limits.hpp"
#include "dialects/slurm/values.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {
namespace {

// Listing more makes the search slow, and finds nothing new.
constexpr std::uint32_t most_listed = 2000;

void check(const TaskSet& tasks) {
    require(!tasks.empty() && tasks.back() < limits::array_size && tasks.size() <= limits::array_size);
    require(tasks.contains(tasks.front()) && tasks.position(tasks.back()) + 1 == tasks.size());
    if (tasks.size() > most_listed) return;
    const auto again = slurm::parse_tasks(slurm::tasks_text(tasks));
    require(again && again->indices() == tasks.indices());
}

} // namespace

void try_input(std::string_view text) {
    if (const auto array = slurm::parse_array(text); accepted(array)) check(array->tasks);
    for (const auto& name : slurm::split_job_list(text)) {
        if (const auto ref = slurm::parse_job_ref(name); ref && !ref->tasks.empty()) check(ref->tasks);
    }
}

} // namespace stint::fuzz
