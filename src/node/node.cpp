#include "node/node.hpp"

#include "node/post_box.hpp"
#include "node/satellite.hpp"
#include "node/slurm_allocation.hpp"
#include "node/steward.hpp"
#include "protocol/codec.hpp"

#include <csignal>

namespace stint::node {

Result<int> run_node(const Words& words) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    os::lift_soft_limits();
    const auto venue = TRY(Venue::read(words));
    auto manifest = protocol::decode<protocol::Manifest>(TRY(persist([&] { return venue.desk->get("manifest"); })));
    if (!manifest) return fail(Fault::System, "the job's manifest is damaged");
    if (manifest->job.spec.cloud.service == Service::Slurm && !venue.given.contains("rank") && !TRY(claim_trial(venue)))
        return 0;

    const auto station = TRY(Station::set_up(std::move(*manifest), venue));
    if (station->rank() != 0) return run_satellite(*station).transform([] { return 0; });
    return run_steward(*station);
}

} // namespace stint::node
