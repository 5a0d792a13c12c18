// How a job's files reach its node.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/job_spec.hpp"
#include "os/store.hpp"

namespace stint::node {

// Makes each mount appear at its own path. The engine has put mount N at given["shareN"].
Result<> place_mounts(const JobSpec& spec, const Environment& given);

// Copies a snapshot into `folder`.
Result<> unpack(os::Store& objects, const std::string& snapshot, const std::string& folder);

} // namespace stint::node
