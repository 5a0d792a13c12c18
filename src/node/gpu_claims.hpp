#pragma once

#include "core/text.hpp"
#include "os/fd.hpp"

namespace stint::node {

// Batch puts several tasks on a node, and does not say which GPUs are whose. They are held until this ends.
struct GpuClaims {
    // By locks in a folder that all of the node's tasks share.
    static Result<GpuClaims> take(const Words& all, std::uint32_t count, const std::string& folder);

    Words gpus;
    std::vector<os::Fd> locks;
};

} // namespace stint::node
