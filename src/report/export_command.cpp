#include "meter/pending_runs.hpp"
#include "os/files.hpp"
#include "report/commands.hpp"
#include "report/hdf5_writer.hpp"
#include "report/result_file.hpp"
#include "results/draft.hpp"
#include "results/lookup.hpp"

namespace stint::report {
namespace {

using namespace results;

// The HDF5 file is the only full record, and may have grown since the input was exported from it.
Result<> refuse_to_lose_runs(const Node& app, const std::string& path) {
    if (!os::exists(path)) return {};
    const auto advice = fmt("move {} away first", path);
    const auto existing = load_outline(path);
    if (!existing) return fail(Fault::System, existing.error().what, advice);
    for (const auto& run : existing->children) {
        const auto* kept = find_child(app, run.id);
        if (kept == nullptr || attribute_text(*kept, "execution_dt") != attribute_text(run, "execution_dt"))
            return fail(Fault::System, fmt("replacing {} would lose its run '{}'", path, run.id), advice);
    }
    return {};
}

Result<> export_all_runs(const std::string& input, Format format, const std::string& folder) {
    const auto app = TRY(load_all_runs(input));
    const auto output = export_path(app.id, {}, format, folder);
    if (os::same_file(input, output)) return {};
    if (format == Format::Json) return replace_file(output, to_json(app));
    const auto lock = TRY(meter::StoreLock::take(folder));
    TRY(refuse_to_lose_runs(app, output));
    auto draft = TRY(Draft::begin(output));
    TRY(write_hdf5(draft.path(), output, app));
    return draft.publish_durably();
}

} // namespace

Result<int> export_command(const Words& words) {
    constexpr std::string_view usage = "stint export [-i ID] FILE FORMAT\n"
                                       "Converts a result file (.hdf5 or .json), and writes the outcome beside it.\n"
                                       "FORMAT is text, csv or bench for one run, or json or hdf5 for all.";
    const auto arguments =
        TRY(dialects::read_or_help(usage, {{"id|run_id", 'i', "ID", "the run (default: the latest)"}}, words));
    if (!arguments) return 0;
    if (arguments->operands.size() != 2) return fail(Fault::Usage, "give a result file and a format");
    const auto& input = arguments->operands[0];
    const auto format = TRY(parse_format(arguments->operands[1]));
    const auto folder = os::parent_directory(input);
    if (format == Format::Json || format == Format::Hdf5) {
        TRY(export_all_runs(input, format, folder));
        return 0;
    }
    const auto loaded = TRY(load_run(input, arguments->value("id")));
    if (os::same_file(input, export_path(loaded.app.id, loaded.run().id, format, folder)))
        return fail(Fault::Input, fmt("the export would replace {}; rename that first", input));
    TRY(write_export(loaded.app, loaded.run().id, format, folder));
    return 0;
}

} // namespace stint::report
