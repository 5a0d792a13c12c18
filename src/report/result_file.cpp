#include "report/result_file.hpp"

#include "os/files.hpp"
#include "report/json_reader.hpp"
#include "results/lookup.hpp"

#include <fcntl.h>
#include <functional>

namespace stint::report {
namespace {

using results::Format;
using results::Node;

Result<Node> load(const std::string& path, const std::function<Result<Node>()>& from_hdf5) {
    const auto format = TRY(format_of_file(path));
    // HDF5 would not say why it cannot open a file, and would wait for ever on a pipe.
    const auto file = TRY(os::open_file(path, O_RDONLY | O_NONBLOCK));
    if (const auto status = os::status_of(path); !status || !S_ISREG(status->st_mode))
        return fail(Fault::Input, fmt("{} is not a regular file", path));
    try {
        auto app = format == Format::Hdf5 ? from_hdf5() : parse_json(TRY(os::read_file(path)));
        if (app) return app;
        return fail(Fault::Input, fmt("{} is damaged, or is not a result file: {}", path, app.error().what));
    } catch (const std::bad_alloc&) {
        return fail(Fault::System, fmt("{} does not fit in memory", path));
    }
}

std::string list_of_runs(const Node& app) {
    constexpr std::size_t most = 10;
    Words ids;
    for (const auto& run : app.children) ids.push_back(run.id);
    if (ids.size() > most) {
        ids.resize(most);
        ids.push_back(fmt("and {} more", app.children.size() - most));
    }
    return join(ids, ", ");
}

} // namespace

Result<Format> format_of_file(const std::string& path) {
    const auto name = lowercase(path);
    if (name.ends_with(".hdf5") || name.ends_with(".h5")) return Format::Hdf5;
    if (name.ends_with(".json")) return Format::Json;
    if (name.ends_with(".pkl") || name.ends_with(".pickle")) return results::parse_format("pickle");
    return fail(Fault::Input, fmt("{} is not a result file: its name must end in .hdf5 or .json", path));
}

Result<Node> load_all_runs(const std::string& path) {
    return load(path, [&] { return read_hdf5(path); });
}

Result<Node> load_outline(const std::string& path, Outline outline) {
    return load(path, [&] { return read_hdf5_outline(path, outline); });
}

Result<LoadedRun> load_run(const std::string& path, const std::optional<std::string>& run_id) {
    auto app = TRY(load(path, [&] { return read_hdf5_run(path, run_id); }));
    if (app.children.empty()) return fail(Fault::Input, fmt("{} holds no runs", path));
    const auto* run = run_id ? results::find_child(app, *run_id) : results::latest_run(app);
    if (run == nullptr)
        return fail(Fault::Input, fmt("{} has no run '{}'; it has {}", path, run_id.value_or(""), list_of_runs(app)));
    const auto place = static_cast<std::size_t>(run - app.children.data());
    return LoadedRun{std::move(app), place};
}

} // namespace stint::report
