// A workspace's computes as they were each time that we looked. Runs do not say what machines they had, and clusters
// get deleted, so nothing here is ever forgotten. Stored: new fields go last.
#pragma once

#include "azure/records.hpp"

#include <map>

namespace stint::usage {

struct Terms {
    Instant since;
    MachineKind machine;
    std::uint32_t least_nodes = 0;
    Seconds linger{}; // for which a node with no job is kept
};

struct Rental {
    std::string name;
    std::vector<Terms> terms; // oldest first, and never none
    bool is_instance = false;

    // The oldest stand in for whatever came before them.
    [[nodiscard]] const Terms& at(Instant time) const;
};

struct Catalog {
    std::string region;
    std::map<std::string, Rental> computes; // by their names in lower case
    Instant listed;
    std::string sizes; // the last answer of vmSizes

    // `records` are all the computes that there are now. `offered` is the answer of vmSizes, or null.
    void update(const std::vector<azure::Json>& records, const azure::Json& offered, Instant now);
};

} // namespace stint::usage
