#pragma once

#include "monitor/settings.hpp"

namespace stint::monitor {

// The higher the number, the graver.
enum class Level : std::uint8_t { Debug = 0, Info = 1, Warning = 2, Error = 3, Critical = 4 };

// The monitor's own messages, which never mix with the command's standard output.
class Log {
public:
    explicit Log(const Settings& settings);

    // Gives the line for standard error, if that is where it goes.
    [[nodiscard]] std::optional<std::string> route(Level level, std::string_view text) const;
    void write(Level level, std::string_view text) const;

private:
    Level least_ = Level::Warning;
    std::string file_;
};

} // namespace stint::monitor
