// INI files, as Python's configparser reads them.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::monitor {

struct IniEntry {
    std::string section;
    std::string key; // in lower case
    std::string value;
    std::size_t line = 0;
};

// `path` names the file in errors.
Result<std::vector<IniEntry>> parse_ini(std::string_view text, const std::string& path);

} // namespace stint::monitor
