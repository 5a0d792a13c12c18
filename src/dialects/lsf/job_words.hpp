// A job of any dialect, in LSF's words.
#pragma once

#include "core/job.hpp"

namespace stint::lsf {

// 7, or 7[2]
std::string job_label(const Job& job);
// With its index, if it is an element.
std::string job_name(const Job& job);
std::string user_name(const Job& job);
std::string project_name(const Job& job);
std::string_view status_name(const Job& job);
bool is_suspended(const Job& job);
// Empty if it is not pending.
std::string pending_reason(const Job& job);
// Such as "TERM_OWNER: job killed by owner"; empty for a job that ended by itself.
std::string_view termination_reason(std::optional<StopCause> cause, ExitStatus script);
std::string_view termination_reason(const Job& job, ExitStatus script);
// The script's, which is all that a job that was stopped has.
ExitStatus exit_of(const Job& job, std::span<const Step> steps);

struct HostSlots {
    std::string host;
    std::uint32_t slots = 0;
};
std::uint32_t slot_count(const Job& job);
// Empty until it has started.
std::vector<HostSlots> slots_by_host(const Job& job, std::uint32_t slots);
// From "n1 2 n2 1", as LSB_MCPU_HOSTS has them.
std::vector<HostSlots> parse_host_slots(std::string_view text);
// 4*n1, or n1 for one slot
Words host_words(const std::vector<HostSlots>& hosts);

struct Usage {
    Duration cpu{};
    Bytes peak_memory;
};
// Absent if nothing was measured.
std::optional<Usage> usage_of(std::span<const Step> steps);

// With the id for %J and the index for %I.
std::string expand_file_name(std::string_view pattern, const Job& job);

} // namespace stint::lsf
