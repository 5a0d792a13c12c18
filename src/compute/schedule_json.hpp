// The entries of `computeStartStop`, in Azure's answers and in people's files.
#pragma once

#include "azure/records.hpp"
#include "compute/schedule.hpp"

namespace stint::compute {

using azure::Json;

// A file's key that is not known is a slip of the pen, whereas Azure's is news.
enum class Source : std::uint8_t { Azure, File };

// An error names the key at fault.
Result<Schedule> parse_schedule(const Json& entry, Source source);
// From an instance's `properties.properties`.
Plan parse_plan(const Json& details);
// {"computeStartStop": [...]}
Json schedules_json(const Plan& plan);

} // namespace stint::compute
