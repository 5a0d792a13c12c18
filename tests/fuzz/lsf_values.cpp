// The texts that LSF's commands read one by one.
#include "core/limits.hpp"
#include "dialects/lsf/condition.hpp"
#include "dialects/lsf/config.hpp"
#include "dialects/lsf/job_fields.hpp"
#include "dialects/lsf/requirement.hpp"
#include "dialects/lsf/values.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    const lsf::JobFinder finder{[](std::string_view) { return std::vector{JobId{7}, JobId{9}}; },
                                [](JobId) { return TaskSet::of({1, 2, 3}); }};
    if (auto condition = lsf::parse_condition(text, finder, TaskSet::of({1, 2, 3})); accepted(condition)) {
        require(!condition->terms.empty() && condition->verdict() != Dependency::Verdict::Impossible);
        for (auto& term : condition->terms) term.verdict = Dependency::Verdict::Impossible;
        require(condition->verdict() != Dependency::Verdict::Waiting);
    }
    lsf::Requirement requirement;
    accepted(lsf::add_requirement(requirement, text, lsf::megabyte));
    accepted(lsf::add_gpus(requirement, text));
    require(requirement.slots_per_host != 0U && requirement.cores_per_slot != 0U);
    accepted(lsf::parse_config(text, "lsf.conf", {}));
    if (const auto layout = lsf::parse_layout(text, lsf::job_fields()); accepted(layout))
        require(layout->line(Words(layout->columns.size(), std::string(text))).ends_with('\n'));
    if (const auto time = lsf::parse_minutes(text)) require(*time > Seconds{} && *time <= limits::longest_time);
    if (const auto size = lsf::parse_size(text, lsf::kilobyte)) require(size->count <= INT64_MAX);
    if (const auto ref = lsf::parse_job_ref(text)) require(ref->tasks.size() <= limits::array_size);
    if (const auto moment = lsf::parse_moment(text, noon)) require(*moment >= Instant{});
    require(lsf::matches(text, text));
}

} // namespace stint::fuzz
