#include "monitor/publishing.hpp"

#include "analysis/run.hpp"
#include "core/limits.hpp"
#include "meter/pending_runs.hpp"
#include "meter/regions.hpp"
#include "os/capture.hpp"
#include "os/files.hpp"
#include "protocol/command_links.hpp"
#include "results/metrics.hpp"

namespace stint::monitor {
namespace {

Result<Publication> publish_without_hdf5(const Plan& plan, const Words& parts, bool wants_node, bool exports) {
    auto run = TRY(analysis::analyse_run(parts));
    Publication done{std::move(run.warnings), wants_node ? results::to_json(run.node) : ""};
    if (exports && !run.node.children.empty()) {
        const auto date = run.node.attributes["execution_dt"];
        const auto id = run.node.id;
        results::Node app{.id = run.app, .attributes = {{"creation_dt", date}, {"last_execution_dt", date}}};
        app.children.push_back(std::move(run.node));
        results::summarise_rounds(app);
        const auto format = run.format == results::Format::Hdf5 ? results::Format::Text : run.format;
        TRY(results::write_export(app, id, format, plan.data_out));
    }
    if (!plan.job_regions.empty()) meter::leave_totals(plan.job_regions, run.regions);
    for (const auto& part : parts) meter::mark_reported(part);
    return done;
}

} // namespace

Result<Publication> leave_for_home(const Plan& plan, const std::string& part, bool wants_node) {
    auto done = TRY(publish_without_hdf5(plan, {part}, wants_node, false));
    // That ranks are missing is true only of what a callback gets.
    if (!wants_node) done.warnings.clear();
    return done;
}

Result<Publication> publish(const Plan& plan, const Words& parts, bool wants_node) {
    const auto program = protocol::report_program();
    if (!os::exists(program)) return publish_without_hdf5(plan, parts, wants_node, true);
    os::Command command{.program = program, .arguments = {program, "absorb"}, .inheritance = os::current_inheritance()};
    if (wants_node) command.arguments.emplace_back("--node");
    if (!plan.job_regions.empty()) command.arguments.push_back("--job-regions=" + plan.job_regions);
    command.arguments.push_back(plan.data_out);
    command.arguments.insert(command.arguments.end(), parts.begin(), parts.end());
    const auto captured = TRY(os::capture(std::move(command), limits::longest_time));
    if (captured.exit == ExitStatus{}) return Publication{split_list(captured.errors, "\n"), captured.output};
    const auto cause = trim(captured.errors);
    return fail(Fault::System, cause.empty() ? program + " was killed" : std::string(cause));
}

} // namespace stint::monitor
