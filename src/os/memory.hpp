// How near the kernel is to killing a process for its memory. `root` is put before /proc and /sys.
#pragma once

#include "core/units.hpp"

#include <string>

namespace stint::os {

// Of the machine, or of this process's control group if that is tighter.
struct MemoryRoom {
    Bytes total;
    Bytes available; // with free swap, and caches that can be dropped
};
MemoryRoom memory_room(const std::string& root = {});

// The processes that the kernel has killed for memory since the machine started.
std::uint64_t memory_kills(const std::string& root = {});

} // namespace stint::os
