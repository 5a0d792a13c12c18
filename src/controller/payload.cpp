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

Result<std::string> hook_text(std::string_view saved, const std::string& name) {
    if (looks_like_utf16(saved)) return fail(Fault::System, name + " is saved as UTF-16; save it as UTF-8");
    if (saved.contains('\0')) return fail(Fault::System, name + " has a NUL byte, so it is no shell script");
    return with_unix_line_ends(saved);
}

Result<std::string> read_hook(const std::string& path) {
    if (path.empty()) return "";
    const auto saved = TRY(os::read_file(path, hook_bytes));
    if (saved.size() > hook_bytes)
        return fail(Fault::System, path + " is larger than the limit of 64 KiB", "have it source another file");
    return hook_text(saved, path);
}

Result<engines::Payload> load_payload(const Job& job, ledger::Ledger& ledger, const Spool& spool,
                                      const ClusterConfig& settings) {
    auto script = TRY(ledger.script(job.array_id));
    if (!script) return fail(Fault::System, "the job's script is not in the ledger");
    engines::Payload payload{
        .script = std::move(*script), .kill_wait = settings.kill_wait, .metering = settings.metering};
    payload.inheritance = TRY(spool.load(job.inheritance));
    amlhpc::Hooks hooks{TRY(read_hook(settings.prolog)), TRY(read_hook(settings.epilog))};
    const amlhpc::Hooks site{std::exchange(payload.inheritance.site_prolog, {}),
                             std::exchange(payload.inheritance.site_epilog, {})};
    if (amlhpc::runs_on_each_node(job.spec)) payload.script = amlhpc::on_each_node(job.spec, payload.script, site);
    else hooks = amlhpc::around(site, std::move(hooks));
    payload.prolog = std::move(hooks.prolog);
    payload.epilog = std::move(hooks.epilog);
    return payload;
}

} // namespace stint::controller
