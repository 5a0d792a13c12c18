// A job of any dialect as PBS sees it: a plain job, a subjob, or an array that stands for all its subjobs.
#pragma once

#include "core/job.hpp"
#include "dialects/common/owner.hpp"

namespace stint::pbs {

using dialects::owner_name;

struct Usage {
    Duration cpu_time{};
    Bytes memory;
    std::optional<Bytes> address_space;
};

struct SubjobCounts {
    std::uint32_t queued = 0;
    std::uint32_t running = 0;
    std::uint32_t exiting = 0;
    std::vector<TaskSet::Range> remaining; // the queued ones
    int exit_status = 0;                   // 1 if one failed, and 2 if one was stopped or could not start

    [[nodiscard]] std::uint32_t unfinished() const { return queued + running + exiting; }
};

struct JobStatus {
    Job job;
    std::optional<Usage> used;             // absent until something has been measured
    std::optional<ExitStatus> script_exit; // which the job itself lacks if it was stopped
    std::optional<SubjobCounts> subjobs;   // only an array has them

    void read_steps(const std::vector<Step>& steps); // sets `used` and `script_exit`
    // An array to which no record has been added yet.
    static JobStatus array_of(Job record);
    void add_subjobs(const Job& record);
};

char state_letter(const JobStatus& status, Dialect flavour);
// u, o and s, or none. A job that waits for another has a system hold.
std::string hold_letters(const Job& job, bool with_dependencies = true);
// Absent for a job that has not ended, or never ran.
std::optional<int> exit_status(const JobStatus& status, Dialect flavour);
// Why it waits, or where it ran and how it ended.
std::string comment(const JobStatus& status);
// n1/0*8+n2/0*8; empty before the start.
std::string exec_host(const Job& job);
std::string exec_vnode(const Job& job);

} // namespace stint::pbs
