// What an LSF site sets in lsf.conf, and that changes the meaning of a command.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

namespace stint::lsf {

inline constexpr std::size_t config_bytes = 1U << 20U;

struct Config {
    std::optional<Bytes> unit; // of a size that has none; if absent, KB for a limit and MB in -R
    bool reserves_per_slot = false;
    bool parses_scripts = true;
    bool fails_on_no_job = false;
    std::string default_queue;
    std::string default_project;
    std::string jobs_format;
};

// A variable wins over the line of the same name in `text`.
Result<Config> parse_config(std::string_view text, std::string_view file, const Environment& environment);
// From $LSF_ENVDIR/lsf.conf, or else /etc/lsf.conf.
Result<Config> load_config(const Environment& environment);

} // namespace stint::lsf
