#include "monitor/log.hpp"

#include "os/files.hpp"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace stint::monitor {
namespace {

constexpr auto level_names = std::to_array<std::string_view>({"debug", "info", "warning", "error", "critical"});

} // namespace

Log::Log(const Settings& settings)
    : least_(static_cast<Level>(std::ranges::find(level_names, lowercase(settings.text("log_lvl"))) -
                                level_names.begin())),
      file_(settings.text("log_file")) {}

std::optional<std::string> Log::route(Level level, std::string_view text) const {
    if (level < least_) return std::nullopt;
    auto line = fmt("stint monitor: {}: {}\n", level_names.at(std::to_underlying(level)), text);
    if (file_.empty()) return line;
    const auto file = os::open_file(file_, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (file && os::write_all(file->get(), fmt("{} {}", os::local_time_text(os::now(), "%FT%T"), line)))
        return std::nullopt;
    return line;
}

void Log::write(Level level, std::string_view text) const {
    if (const auto line = route(level, text)) (void)os::write_all(STDERR_FILENO, *line);
}

} // namespace stint::monitor
