#include "monitor/ini.hpp"

#include "core/saved_text.hpp"

#include <algorithm>

namespace stint::monitor {
namespace {

std::string without_doubled_percents(std::string_view value) {
    std::string plain;
    for (std::size_t at = 0; at < value.size(); at += value.substr(at).starts_with("%%") ? 2U : 1U) plain += value[at];
    return plain;
}

} // namespace

Result<std::vector<IniEntry>> parse_ini(std::string_view text, const std::string& path) {
    const auto plain = about(path, saved_text(text));
    if (!plain) return fail(Fault::Input, plain.error().what, {}, 2);
    std::vector<IniEntry> entries;
    std::optional<std::string> section;
    auto key_indent = std::string::npos; // a line that is indented further goes on with that key's value
    for (std::size_t number = 0; const auto whole : split(*plain, '\n')) {
        ++number;
        const auto wrong = [&](std::string_view what) {
            return fail(Fault::Input, fmt("{}:{}: {}", path, number, what), {}, 2);
        };
        const auto line = trim(whole);
        if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
        const auto indent = whole.find_first_not_of(blanks);
        const auto divider = std::min(line.find_first_of("=:"), line.size());
        if (const auto character = name_typographic_character(line.substr(0, divider)))
            return wrong(fmt("this line has {}; type it again in plain text", *character));
        if (indent > key_indent) {
            auto& value = entries.back().value;
            value += fmt("{}{}", value.empty() ? "" : "\n", without_doubled_percents(line));
        } else if (line.starts_with('[')) {
            if (!line.contains(']')) return wrong("the section's name has no closing ]");
            section = lowercase(trim(line.substr(1, line.find(']') - 1)));
            key_indent = std::string::npos;
        } else if (!section) {
            return wrong("a setting must come after its section's name, such as [monitor]");
        } else if (divider == 0) {
            return wrong("this value has no setting's name before it");
        } else {
            entries.push_back({*section, lowercase(trim(line.substr(0, divider))),
                               without_doubled_percents(trim(line.substr(std::min(divider + 1, line.size())))),
                               number});
            key_indent = indent;
        }
    }
    return entries;
}

} // namespace stint::monitor
