#include "fuzz.hpp"
#include "monitor/ini.hpp"

#include <algorithm>

namespace stint::fuzz {

void try_input(std::string_view text) {
    const auto entries = monitor::parse_ini(text, ".perun.ini");
    if (!accepted(entries)) return;
    require(std::ranges::is_sorted(*entries, {}, &monitor::IniEntry::line));
    for (const auto& entry : *entries)
        require(entry.line > 0 && !entry.key.empty() && entry.key == lowercase(trim(entry.key)));
}

} // namespace stint::fuzz
