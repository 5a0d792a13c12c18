// What bjobs and bhist print of a job.
#pragma once

#include "dialects/lsf/job_words.hpp"
#include "dialects/lsf/layout.hpp"

namespace stint::lsf {

struct JobEntry {
    const Job* job = nullptr;
    std::span<const Step> steps;
    std::span<const std::int32_t> pids;
    Instant now;
};

std::span<const Field<JobEntry>> job_fields();
// Does it show what only a job's steps say?
bool shows_usage(const Layout& layout);

inline constexpr std::string_view usual_header =
    "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME\n";
// With a line for each further host, unless it is `wide`.
std::string usual_lines(const Job& job, bool wide);
// Why it is pending or suspended, on a line of its own; empty if it is neither.
std::string reason_line(const Job& job);
// bjobs -l, or if not `wrapped`, -UF.
std::string long_form(const JobEntry& entry, bool wrapped);

inline constexpr std::string_view history_header =
    "Summary of time in seconds spent in various states:\n"
    "JOBID   USER    JOB_NAME  PEND    PSUSP   RUN     USUSP   SSUSP   UNKWN   TOTAL\n";
std::string history_line(const Job& job, Instant now, bool wide);

} // namespace stint::lsf
