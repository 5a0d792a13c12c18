// The one place that knows every dialect.
#pragma once

#include "dialects/common/setting.hpp"

namespace stint::dialects {

const Setting& setting_of(const JobSpec& spec);

// Where one of a batch job's streams goes.
std::string stream_path(const Job& job, const std::string Streams::* stream);
// All three of them.
Streams stream_paths(const Job& job);

} // namespace stint::dialects
