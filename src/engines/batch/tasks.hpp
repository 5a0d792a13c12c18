// An allocation's workers as Batch tasks.
#pragma once

#include "azure/json.hpp"
#include "protocol/remote_records.hpp"

namespace stint::engines::batch {

struct Places {
    protocol::Link link;
    std::string folder; // prefixes in the container
    std::string reports;
    std::string manifest;
};

// A blob, and where it goes on the node. A prefix ends in a slash, and its blobs go below there by their whole names.
using Resource = std::pair<std::string, std::string>;

// Starts the agent. It is the same for every job but for its port: nothing of the user's is in it.
std::string starter_script(const protocol::AllocationRecord& allocation, const std::string& programs);
// `resources` are the starter, the agent, and what that needs.
azure::Json agent_task(const protocol::AllocationRecord& allocation, std::uint32_t worker, const Places& places,
                       const std::vector<Resource>& resources);

// For a Windows node, where the agent cannot run. Batch copies what it wrote to `kept_files`.
azure::Json plain_task(const protocol::Offer& offer, std::uint32_t worker, const Places& places,
                       const std::vector<Resource>& resources);
std::string kept_files(const std::string& folder, std::uint32_t worker);

} // namespace stint::engines::batch
