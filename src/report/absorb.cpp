#include "report/absorb.hpp"

#include "analysis/run.hpp"
#include "dialects/common/options.hpp"
#include "meter/pending_runs.hpp"
#include "meter/regions.hpp"
#include "os/files.hpp"
#include "report/archive.hpp"

#include <array>
#include <csignal>
#include <ranges>
#include <set>
#include <unistd.h>

namespace stint::report {
namespace {

// The caller holds the folder's lock.
Result<analysis::AnalysedRun> absorb(const std::string& data_out, const Words& parts) {
    auto run = TRY(analysis::analyse_run(parts));
    if (!run.node.children.empty()) run.node = TRY(store_run(data_out, run.app, std::move(run.node), run.format));
    // The first gives the run its key, so it goes last: what a kill leaves here is then known to be stored.
    for (const auto& part : std::views::reverse(parts)) {
        os::remove_tree(meter::regions_in(part));
        os::remove_tree(part);
    }
    return run;
}

// A launch shows only its oldest run, so the folder is looked at again until nothing more can be stored.
Words absorb_all_abandoned(const std::string& data_out) {
    Words faults;
    std::set<std::string> tried;
    for (bool progressed = true; std::exchange(progressed, false);) {
        for (const auto& run : meter::pending_runs(data_out, faults)) {
            if (run.is_running || !(run.has_all_ranks || run.is_overdue) || !tried.insert(run.parts[0]).second)
                continue;
            if (const auto stored = absorb(data_out, run.parts)) progressed = true;
            else faults.push_back(stored.error().what);
        }
    }
    std::set<std::string> distinct;
    for (const auto& fault : faults) distinct.insert("an earlier run cannot be stored: " + fault);
    return {distinct.begin(), distinct.end()};
}

} // namespace

Words absorb_abandoned(const std::string& data_out) {
    if (!os::exists(meter::pending_folder(data_out))) return {};
    const auto lock = meter::StoreLock::take(data_out);
    return lock ? absorb_all_abandoned(data_out) : Words{lock.error().what};
}

Result<int> run_absorb(const Words& words) {
    // A job that is being ended has its report written now.
    for (const int ignored : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2}) (void)std::signal(ignored, SIG_IGN);
    constexpr std::array options{dialects::Option{"node"}, dialects::Option{"job-regions", 0, "FOLDER"}};
    const auto arguments = TRY(dialects::parse_arguments(options, words, dialects::Operands::EndTheOptions));
    if (arguments.operands.empty()) return fail(Fault::Usage, "this is started by 'stint monitor'", {}, 2);
    const auto& data_out = arguments.operands[0];
    const Words parts(arguments.operands.begin() + 1, arguments.operands.end());

    const auto lock = TRY(meter::StoreLock::take(data_out));
    Words warnings;
    if (!parts.empty() && os::exists(meter::journal_in(parts[0]))) { // otherwise another host came first
        auto run = TRY(absorb(data_out, parts));
        warnings = std::move(run.warnings);
        if (const auto folder = arguments.value("job-regions")) meter::leave_totals(*folder, run.regions);
        if (arguments.has("node")) TRY(os::write_all(STDOUT_FILENO, results::to_json(run.node)));
    }
    for (auto& fault : absorb_all_abandoned(data_out)) warnings.push_back(std::move(fault));
    for (const auto& warning : warnings) TRY(os::write_all(STDERR_FILENO, warning + '\n'));
    return 0;
}

} // namespace stint::report
