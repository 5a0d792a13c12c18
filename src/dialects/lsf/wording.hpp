// How LSF words what goes wrong.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"

namespace stint::lsf {

// Of every command that fails.
inline constexpr int failure_status = 255;

// "VALUE: REASON", naming any character in the value that only looks like plain text.
std::unexpected<Error> refuse(std::string_view value, std::string_view reason, std::string advice = {});
// LSF's words for what the controller refused, or else the error's own.
std::string reason_of(const Error& error);
// What bsub says of any error.
Error not_submitted(Error error);
// As `reason_of`, after the value in `spec` that it is about.
Error about_submission(Error error, const JobSpec& spec);
std::string error_message(std::string_view command, const Error& error, bool at_terminal);

} // namespace stint::lsf
