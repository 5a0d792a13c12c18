#include "node/node.hpp"

#include "node/satellite.hpp"
#include "node/steward.hpp"
#include "os/files.hpp"
#include "protocol/codec.hpp"

#include <csignal>

namespace stint::node {

Result<int> run_node(const Words& words) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    os::lift_soft_limits();
    Environment given;
    for (const auto& word : words) given.emplace(cut(word, '=').head, cut(word, '=').tail.value_or(""));
    if (!given.contains("desk") || !given.contains("news")) return fail(Fault::Usage, "this is started by the engine");
    auto manifest = protocol::decode<protocol::Manifest>(TRY(os::read_file(given["desk"] + "/manifest")));
    if (!manifest) return fail(Fault::System, "the job's manifest is damaged");

    const auto station = TRY(Station::set_up(std::move(*manifest), given));
    if (station->rank() != 0) return run_satellite(*station).transform([] { return 0; });
    const auto trial = lookup(given, "trial").and_then(parse_number<std::uint32_t>).value_or(0);
    return run_steward(*station, PostBox(given["desk"], given["news"], trial));
}

} // namespace stint::node
