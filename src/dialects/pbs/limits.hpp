// The stated limits of PBS's languages, none of which nests. The others are in core/limits.hpp.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace stint::pbs::most {

inline constexpr std::size_t directive_bytes = 1U << 20U; // in a whole script
inline constexpr std::size_t resource_bytes = 64U << 10U; // in one -l
inline constexpr std::size_t resources = 256;             // of a job, or of one chunk
inline constexpr std::uint32_t count = 1'000'000;         // a job's chunks, CPUs, GPUs or MPI processes
inline constexpr std::size_t name_bytes = 230;            // so that its output's name fits a file system
inline constexpr std::chrono::days history{14};           // of qstat -x with no job named

} // namespace stint::pbs::most
