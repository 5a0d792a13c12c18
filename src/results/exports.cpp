#include "results/exports.hpp"

#include "core/enum_table.hpp"
#include "results/draft.hpp"
#include "results/formats.hpp"
#include "results/lookup.hpp"
#include "results/names.hpp"

#include <algorithm>
#include <array>

namespace stint::results {
namespace {

struct FormatRow {
    std::string_view name;
    std::string_view suffix;
};

// In the order of Format.
constexpr EnumTable<Format, FormatRow> formats{{Format::Text, {"text", "txt"}},
                                               {Format::Json, {"json", "json"}},
                                               {Format::Hdf5, {"hdf5", "hdf5"}},
                                               {Format::Csv, {"csv", "csv"}},
                                               {Format::Bench, {"bench", "json"}}};

} // namespace

Result<Format> parse_format(std::string_view name) {
    if (name == "pickle") {
        return fail(Fault::Input, "the pickle format is not supported, because loading a pickle can run any code",
                    "hdf5 and json hold the same data", 2);
    }
    const auto found = formats.find(name, &FormatRow::name);
    if (!found)
        return fail(Fault::Usage, fmt("unknown format '{}': choose text, json, hdf5, csv or bench", name), {}, 2);
    return *found;
}

std::string export_path(std::string_view app, std::string_view run_id, Format format, const std::string& folder) {
    const bool holds_all_runs = format == Format::Json || format == Format::Hdf5;
    const auto stem = holds_all_runs ? std::string(app) : fmt("{}_{}", app, run_id);
    return fmt("{}{}{}.{}", folder, folder.ends_with('/') ? "" : "/", safe_name(stem, longest_stem),
               formats[format].suffix);
}

Result<std::string> write_export(const Node& app, std::string_view run_id, Format format, const std::string& folder) {
    if (format == Format::Hdf5) return fail(Fault::System, "only stint-report can write HDF5");
    const auto* run = find_child(app, run_id);
    if (run == nullptr && format != Format::Json) return fail(Fault::Input, fmt("{} has no run '{}'", app.id, run_id));
    auto path = export_path(app.id, run_id, format, folder);
    auto draft = TRY(Draft::begin(path));
    if (format == Format::Json) TRY(draft.write(to_json(app)));
    else if (format == Format::Csv) TRY(write_csv(*run, [&](std::string_view piece) { return draft.write(piece); }));
    else TRY(draft.write(format == Format::Text ? text_report(app, *run) : bench_report(app, *run)));
    TRY(draft.publish());
    return path;
}

} // namespace stint::results
