#pragma once

#include "core/text.hpp"

#include <cstdint>
#include <map>

namespace stint {

using Environment = std::map<std::string, std::string, std::less<>>;

inline std::optional<std::string> lookup(const Environment& environment, std::string_view name) {
    const auto found = environment.find(name);
    return found == environment.end() ? std::nullopt : std::optional(found->second);
}

struct ResourceLimit {
    std::int32_t resource = 0; // an RLIMIT_ constant
    std::uint64_t soft = 0;
    std::optional<std::uint64_t> hard;
};

// What a job's processes take over from the shell that asked for them. Stored: new fields go last.
struct Inheritance {
    Environment environment;
    std::uint32_t umask = 022;
    std::vector<ResourceLimit> limits;
    // The workspace's own, as they were when the job was submitted.
    std::string site_prolog;
    std::string site_epilog;
    std::optional<std::int32_t> niceness;
};

} // namespace stint
