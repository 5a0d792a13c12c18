// The stated limits. Each is far above real use, and is checked before the work that it bounds.
#pragma once

#include "core/units.hpp"

namespace stint::limits {

inline constexpr std::size_t script_bytes = 16U << 20U;
inline constexpr TaskIndex array_size = 4'000'001; // Slurm's own ceiling; indices are below it
inline constexpr std::size_t host_list_names = 1U << 20U;
inline constexpr std::size_t host_name_bytes = 255;
inline constexpr std::size_t dependencies = 50'000;
inline constexpr std::size_t job_name_bytes = 1024;
inline constexpr std::uint32_t step_tasks = 512;
inline constexpr std::size_t list_bytes = 16U << 20U;  // of a file of hosts, variables or commands
inline constexpr std::size_t file_bytes = 4ULL << 30U; // of any other file that is read whole
inline constexpr std::size_t message_bytes = 1U << 30U;
// Of a folder that goes up. Jobs' results are counted apart, as they are in storage already.
inline constexpr std::uint64_t folder_bytes = 10ULL << 30U;
inline constexpr std::uint64_t result_bytes = 100ULL << 30U;
inline constexpr std::size_t folder_files = 100'000;
// Of a conda or virtual environment that goes with a job.
inline constexpr std::uint64_t software_bytes = 32ULL << 30U;
inline constexpr std::size_t software_files = 500'000;
inline constexpr std::size_t ignore_file_bytes = 1U << 20U;
inline constexpr std::size_t mounts = 16; // Azure ML takes 20 outputs
inline constexpr Seconds longest_time = std::chrono::days(36'500);

// Jobs that are submitted on rented nodes take their ids from here on, from a range for each backend and identity.
inline constexpr JobId first_node_id{100'000'000};
inline constexpr std::uint32_t node_ids = 50'000'000;
// With more than this unsent, a writer waits for its reader, or a listener misses samples.
inline constexpr std::size_t congested_bytes = 1U << 20U;

// How long a finished job stays in the queue's listings, and can be requeued.
inline constexpr Seconds finished_job_age{300};

} // namespace stint::limits
