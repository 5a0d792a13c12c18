// The resource requirements of bsub's -R and -gpu.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

#include <set>

namespace stint::lsf {

enum class Per : std::uint8_t { Host, Slot, Job };

struct Requirement {
    std::optional<Bytes> memory;
    std::optional<Per> memory_per;
    std::optional<std::uint32_t> gpus;
    Per gpus_per = Per::Host;
    bool on_one_host = false;
    std::optional<std::uint32_t> slots_per_host;
    std::optional<std::uint32_t> cores_per_slot;
    Words features;                 // the Boolean resources that each select[] asks for, as a constraint
    std::set<std::string> licenses; // what else is reserved, and only a site could know
};

// Each adds to what is there, and replaces what it names again. `unit` is for a bare size.
Result<> add_requirement(Requirement& requirement, std::string_view text, Bytes unit);
Result<> add_gpus(Requirement& requirement, std::string_view text);

} // namespace stint::lsf
