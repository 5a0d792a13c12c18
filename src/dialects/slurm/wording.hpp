// Errors in Slurm's words.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"

namespace stint::slurm {

// A line of an Input error is printed after "COMMAND: error: ", unless it is marked by one of these.
std::string bare(std::string_view line);  // nothing goes before it
std::string fatal(std::string_view line); // "COMMAND: fatal: " goes before it

// Slurm's text for a refusal, as in "Invalid job id specified"; ours for what it has no text for.
std::string refusal_text(const Error& error);

// A refused submission. `lead` is what this command says first, as in "Batch job submission failed".
Error submission_refusal(Error error, std::string_view lead, const Resources& wanted);

// The whole message for standard error. The advice is for people, so it is left out unless one is
// there to read it, or the error is one that no tool expects from Slurm.
std::string error_message(std::string_view command, const Error& error, bool at_terminal);

} // namespace stint::slurm
