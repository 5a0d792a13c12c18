#pragma once

#include "monitor/settings.hpp"

namespace stint::cli {

inline constexpr std::string_view usual_configuration = "./.perun.ini";

enum class Flags : std::uint8_t { Global, OfEverySetting };

// A subcommand's own options, then perun's.
std::vector<dialects::Option> options_with(std::span<const dialects::Option> own, Flags flags);

struct CommandLine {
    dialects::Arguments arguments;
    monitor::Settings settings;
};

// Absent when the help was asked for, and has been printed. Warnings about the settings have been logged.
Result<std::optional<CommandLine>> read_command_line(std::string_view usage, std::span<const dialects::Option> options,
                                                     const Words& words);

// Only the first rank speaks, since all would say the same.
void log_warnings(const monitor::Settings& settings, const Words& warnings);

// With the status that Python's argparse gives.
std::unexpected<Error> usage_error(std::string what);

} // namespace stint::cli
