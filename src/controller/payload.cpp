#include "controller/payload.hpp"

#include "core/saved_text.hpp"
#include "os/files.hpp"

namespace stint::controller {
namespace {

// Leaves room for the rest of a command line under the kernel's 128 KiB for one argument.
constexpr std::size_t hook_bytes = 64U << 10U;

} // namespace

Result<std::string> read_hook(const std::string& path) {
    if (path.empty()) return "";
    const auto saved = TRY(os::read_file(path, hook_bytes));
    if (saved.size() > hook_bytes)
        return fail(Fault::System, path + " is larger than the limit of 64 KiB", "have it source another file");
    if (looks_like_utf16(saved)) return fail(Fault::System, path + " is saved as UTF-16; save it as UTF-8");
    std::string text(without_byte_order_mark(saved));
    std::erase(text, '\r'); // bash would take one for part of a word
    return text;
}

Result<engines::Payload> load_payload(const Job& job, ledger::Ledger& ledger, const Spool& spool,
                                      const ClusterConfig& settings) {
    auto script = TRY(ledger.script(job.array_id));
    if (!script) return fail(Fault::System, "the job's script is not in the ledger");
    engines::Payload payload{
        .script = std::move(*script), .kill_wait = settings.kill_wait, .metering = settings.metering};
    payload.inheritance = TRY(spool.load(job.inheritance));
    payload.prolog = TRY(read_hook(settings.prolog));
    payload.epilog = TRY(read_hook(settings.epilog));
    return payload;
}

} // namespace stint::controller
