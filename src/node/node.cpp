#include "node/node.hpp"

#include "node/retry_queue.hpp"
#include "node/satellite.hpp"
#include "node/slurm_allocation.hpp"
#include "node/steward.hpp"
#include "protocol/codec.hpp"

#include <csignal>

namespace stint::node {

Result<int> run_trial(protocol::Manifest manifest, const Venue& venue) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    os::lift_soft_limits();
    const auto station = TRY(Station::set_up(std::move(manifest), venue));
    if (station->rank() != 0) return run_satellite(*station).transform([] { return 0; });
    return run_steward(*station);
}

Result<int> run_node(const Words& words) {
    Venue venue(words);
    if (!venue.given.contains("desk") || !venue.given.contains("news"))
        return fail(Fault::Usage, "this is started by the engine");
    venue.desk = std::make_unique<os::FolderStore>(venue.given.at("desk"));
    venue.news = std::make_unique<os::FolderStore>(venue.given.at("news"));
    auto manifest = protocol::decode<protocol::Manifest>(TRY(venue.desk->get("manifest")));
    if (!manifest) return fail(Fault::System, "the job's manifest is damaged");
    if (!venue.given.contains("rank") && !TRY(claim_trial(venue))) return 0;
    return run_trial(std::move(*manifest), venue);
}

} // namespace stint::node
