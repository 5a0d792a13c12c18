// bsub's options, and the job that they describe.
#pragma once

#include "dialects/common/caller.hpp"
#include "dialects/lsf/condition.hpp"
#include "dialects/lsf/config.hpp"
#include "dialects/lsf/options.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::lsf {

// Of all of a job's -R together.
inline constexpr std::size_t requirement_bytes = 64U << 10U;

std::span<const Option> submission_options();

struct Circumstances {
    const dialects::Caller* caller;
    const Config* config;
    const JobFinder* finder;
    Instant now;
};

// A command's words as a line for the shell. As in LSF, only a word with blanks among others is quoted, so that
// variables and a quoted > or | reach the job.
std::string command_line(const Words& words);
bool is_interactive(const Arguments& arguments);
// Of two options that cannot both hold the later wins, so the command line's go after the directives.
// `command` is what listings show.
Result<protocol::Submit> make_submission(const Arguments& arguments, std::string_view command,
                                         const Circumstances& circumstances);

// For a rehearsal: takes out the options that only the job's own site could honour, and notes each.
void leave_out_site_options(Arguments& arguments, const JobFinder& finder, Words& changes);

} // namespace stint::lsf
