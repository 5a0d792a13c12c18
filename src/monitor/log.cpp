#include "monitor/log.hpp"

#include "core/enum_table.hpp"
#include "os/files.hpp"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace stint::monitor {
namespace {

constexpr EnumTable<Level> level_names{{Level::Debug, "debug"},
                                       {Level::Info, "info"},
                                       {Level::Warning, "warning"},
                                       {Level::Error, "error"},
                                       {Level::Critical, "critical"}};

} // namespace

Log::Log(const Settings& settings)
    : least_(level_names.find(lowercase(settings.text("log_lvl"))).value_or(Level::Warning)),
      file_(settings.text("log_file")) {}

std::optional<std::string> Log::route(Level level, std::string_view text) const {
    if (level < least_) return std::nullopt;
    auto line = fmt("stint monitor: {}: {}\n", level_names[level], text);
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
