// The value of -l: select= and place=, the older nodes= and ncpus=, and limits for the whole job.
#pragma once

#include "core/error.hpp"
#include "dialects/pbs/chunks.hpp"

namespace stint::pbs {

using ResourceList = Environment;

// Checks each value that stands by itself, and writes durations as HH:MM:SS. Of two with one name the first counts.
Result<ResourceList> parse_resource_list(std::string_view text, Dialect flavour);
// Converts the older forms, as PBS Pro does.
Result<Selection> parse_selection(const ResourceList& list);
// Absent if it names none.
std::optional<Seconds> time_limit_of(const ResourceList& list);

// Empty for a job of another dialect.
ResourceList resource_list_of(const JobSpec& spec);
// What the job asked for in chunks, or else what comes closest to its resources.
Selection selection_of(const JobSpec& spec);

} // namespace stint::pbs
