// The dependency expressions of bsub -w and bwait -w.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

#include <functional>

namespace stint::lsf {

// The usual expression, which has only ids, needs neither.
struct JobFinder {
    std::function<Result<std::vector<JobId>>(std::string_view pattern)> named;
    // None, unless it is an array.
    std::function<Result<TaskSet>(JobId id)> elements_of;
};

// `own` are the elements of the job that is to wait, for done(array[*]).
Result<Dependencies> parse_condition(std::string_view text, const JobFinder& finder, const TaskSet& own = {});

} // namespace stint::lsf
