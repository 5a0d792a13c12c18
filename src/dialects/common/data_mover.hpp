// The words for how a job's files reach it.
#pragma once

#include "core/cloud.hpp"
#include "core/error.hpp"

namespace stint::dialects {

inline constexpr std::string_view data_mover_names = "sync, simple, none, datastore or nfs";
// In any case.
std::optional<DataMover> parse_data_mover(std::string_view name);

// SOURCE:PATH[:rw]. The path may still be relative.
Result<Mount> parse_mount(std::string_view text);

// As Azure ML takes them.
bool is_experiment_name(std::string_view name);
inline constexpr std::string_view experiment_names = "letters, digits, - and _, beginning with a letter or digit";

} // namespace stint::dialects
