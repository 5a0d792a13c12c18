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
    bool is_in_hms = false; // its durations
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
inline constexpr std::string_view usage_header =
    "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME  PROJ_NAME CPU_USED MEM SWAP PIDS "
    "START_TIME FINISH_TIME\n";
// bjobs -W, in which each value but the name is one word.
std::string usage_line(const JobEntry& entry);

inline constexpr std::string_view between_long_forms =
    "------------------------------------------------------------------------------\n";
// bjobs -l, or if not `wrapped`, -UF.
std::string long_form(const JobEntry& entry, bool wrapped);

inline constexpr std::string_view history_header =
    "Summary of time in seconds spent in various states:\n"
    "JOBID   USER    JOB_NAME  PEND    PSUSP   RUN     USUSP   SSUSP   UNKWN   TOTAL\n";
std::string history_line(const Job& job, Instant now, bool wide);

// With which bhist -l ends.
std::string time_summary(const Job& job, Instant now);

// bacct -b and -l
inline constexpr std::string_view accounting_header =
    "U/UID    QUEUE      SUBMIT_TIME     CPU_T    TURNAROUND FROM       EXEC_ON    JOB_NAME\n";
std::string accounting_line(const JobEntry& entry);
std::string accounting_form(const JobEntry& entry, bool wrapped);

} // namespace stint::lsf
