// Durations, sizes, dates, ids, arrays and dependencies. What is read must be read again from its own text.
#include "core/limits.hpp"
#include "dialects/pbs/dependencies.hpp"
#include "dialects/pbs/values.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    if (const auto duration = pbs::parse_duration(text, Dialect::Torque))
        require(*duration <= limits::longest_time && pbs::parse_duration(pbs::duration_text(*duration)) == duration);
    if (const auto size = pbs::parse_size(text)) require(pbs::parse_size(pbs::size_text(*size)) == size);
    if (const auto date = pbs::parse_date(text, noon)) require(*date >= noon || cut(text, '.').head.size() > 8);
    if (const auto ref = pbs::parse_job_id(text)) require(ref->tasks.size() <= limits::array_size);
    if (const auto array = pbs::parse_range(text); accepted(array)) require(array->tasks.ranges.size() == 1);
    if (const auto array = pbs::parse_indices(text); accepted(array)) require(array->tasks.back() < limits::array_size);
    if (const auto wanted = pbs::parse_dependencies(text); accepted(wanted)) {
        const auto shown = pbs::dependencies_text(*wanted, "head");
        const auto again = pbs::parse_dependencies(shown);
        require(wanted->terms.size() <= limits::dependencies && again &&
                pbs::dependencies_text(*again, "head") == shown);
    }
}

} // namespace stint::fuzz
