// What a job takes from the shell that submits it.
#pragma once

#include "core/job_spec.hpp"
#include "dialects/common/caller.hpp"

namespace stint::dialects {

inline constexpr std::string_view login_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// All of it, fit for a job that runs in another directory.
Inheritance whole_inheritance(const Caller& caller);
// Those by which the commands in a job find its controller and its cluster. A job has them whatever it asks.
Environment own_variables(const Environment& environment);
// What a login would set before it reads a profile.
Environment login_variables(const Environment& environment);

// The only GPUs that the shell may use, if it is so limited.
std::optional<Words> visible_gpus(const Environment& environment);

// By STINT_REHEARSE.
bool asks_for_rehearsal(const Environment& environment);

} // namespace stint::dialects
