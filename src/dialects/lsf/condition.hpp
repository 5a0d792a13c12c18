// The dependency expressions of bsub -w and bwait -w.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

#include <functional>

namespace stint::lsf {

struct Target {
    JobId id{};
    std::optional<ArrayShape> array;
};

// Each gives none if there is no such job. The usual expression, which has only ids, needs neither.
struct JobFinder {
    std::function<Result<std::vector<Target>>(std::string_view pattern)> by_name;
    std::function<Result<std::vector<Target>>(JobId id)> by_id;
};

// `own` are the elements of the job that is to wait, for done(array[*]).
Result<Dependencies> parse_condition(std::string_view text, const JobFinder& finder, const TaskSet& own = {});

} // namespace stint::lsf
