// A result file that a user names: ours or perun's, in HDF5 or JSON.
#pragma once

#include "core/error.hpp"
#include "report/hdf5_reader.hpp"
#include "results/exports.hpp"

namespace stint::report {

// By its suffix, as perun tells. Refuses pickle.
Result<results::Format> format_of_file(const std::string& path);

Result<results::Node> load_all_runs(const std::string& path);
// Enough to append to it; see read_hdf5_outline.
Result<results::Node> load_outline(const std::string& path, Outline outline = Outline::Bare);

struct LoadedRun {
    results::Node app; // its other runs may be mere names
    std::size_t place = 0;

    [[nodiscard]] const results::Node& run() const { return app.children[place]; }
};

// The run named, or else the latest.
Result<LoadedRun> load_run(const std::string& path, const std::optional<std::string>& run_id);

} // namespace stint::report
