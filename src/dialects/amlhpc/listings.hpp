// amlhpc's tables.
#pragma once

#include "core/job.hpp"

namespace stint::amlhpc {

// Azure's words. An array has the last that any of its tasks has.
enum class Status : std::uint8_t {
    Completed,
    Canceled,
    Failed,
    NotStarted,
    Queued,
    Paused,
    Finalizing,
    CancelRequested,
    Running,
};

// A job, or all the tasks of an array.
struct Entry {
    JobId array_id{};
    std::string id; // Azure's name for it, or its number while it has none
    std::string name;
    std::string partition;
    Status status = Status::Completed;
    Instant submitted;
    std::optional<Instant> started;
    std::optional<Instant> ended;
    std::optional<ExitStatus> exit;

    void add(const Job& job);
    [[nodiscard]] bool is_finished() const {
        return status == Status::Completed || status == Status::Canceled || status == Status::Failed;
    }
};

std::string utc_text(Instant instant, const char* pattern);

inline constexpr std::string_view sinfo_header = "PARTITION\tAVAIL\tVM_SIZE\t\t\tNODES\tSTATE\n";
std::string sinfo_line(const Partition& partition);

inline constexpr std::string_view squeue_header = "JOBID\t\t\t\tNAME\t\tPARTITION\tSTATE\tTIME\n";
std::string squeue_line(const Entry& entry, Instant now);

// For bjobs too.
inline constexpr std::string_view qstat_header =
    "JOBID                           NAME            PARTITION       STATE\n";
std::string qstat_line(const Entry& entry);

inline constexpr std::string_view sacct_header = "JOBID                           NAME            PARTITION       "
                                                 "STATE           START               END                 EXITCODE\n";
std::string sacct_line(const Entry& entry);

} // namespace stint::amlhpc
