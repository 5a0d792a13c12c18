#include "controller/payload.hpp"

#include "core/saved_text.hpp"
#include "dialects/amlhpc/jobs.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

// amlhpc's jobs hand hooks on in a variable, which the kernel limits to 128 KiB.
constexpr std::size_t hook_bytes = 64U << 10U;

} // namespace

Result<std::string> read_hook(const std::string& path) {
    auto text = path.empty() ? "" : os::read_text(path, hook_bytes);
    if (!text)
        return fail(Fault::System, text.error().what,
                    "a prolog or an epilog is a short shell script, which may source others");
    return text;
}

Result<engines::Payload> load_payload(const Job& job, ledger::Ledger& ledger, const Spool& spool,
                                      const ClusterConfig& settings) {
    auto script = TRY(ledger.script(job.array_id));
    if (!script) return fail(Fault::System, "the job's script is not in the ledger");
    engines::Payload payload{
        .script = std::move(*script), .kill_wait = settings.kill_wait, .metering = settings.metering};
    payload.inheritance = TRY(spool.load(job.inheritance));
    auto prolog = TRY(read_hook(settings.prolog));
    auto epilog = TRY(read_hook(settings.epilog));
    amlhpc::Hooks hooks{std::move(prolog), std::move(epilog)};
    const amlhpc::Hooks site{std::exchange(payload.inheritance.site_prolog, {}),
                             std::exchange(payload.inheritance.site_epilog, {})};
    if (amlhpc::runs_on_each_node(job.spec)) payload.script = amlhpc::on_each_node(job.spec, payload.script, site);
    else hooks = amlhpc::around(site, std::move(hooks));
    payload.prolog = std::move(hooks.prolog);
    payload.epilog = std::move(hooks.epilog);
    return payload;
}

} // namespace stint::controller
