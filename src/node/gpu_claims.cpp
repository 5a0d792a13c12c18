#include "node/gpu_claims.hpp"

#include "os/files.hpp"
#include "os/poller.hpp"

#include <fcntl.h>

namespace stint::node {

Result<GpuClaims> GpuClaims::take(const Words& all, std::uint32_t count, const std::string& folder) {
    // Another task may hold some for a moment, on its way to finding too few.
    for (const auto deadline = os::tick() + Seconds(60); os::tick() < deadline;) {
        GpuClaims claims;
        for (const auto& gpu : all) {
            if (claims.gpus.size() == count) break;
            auto lock = TRY(os::open_file(fmt("{}/stint-gpu-{}.lock", folder, gpu), O_RDWR | O_CREAT, 0666));
            if (!TRY(os::try_lock(lock))) continue;
            claims.gpus.push_back(gpu);
            claims.locks.push_back(std::move(lock));
        }
        if (claims.gpus.size() == count) return claims;
        claims = {};
        os::pause_for(Duration(os::now().time_since_epoch().count() % 500'000));
    }
    return fail(Fault::System, "the node's other tasks hold its GPUs");
}

} // namespace stint::node
