#include "mpi/pmi_wire.hpp"

#include <algorithm>

namespace stint::mpi {
namespace {

constexpr std::size_t longest_message = 64U << 10U;
constexpr std::size_t length_width = 6;

// A line of KEY=VALUE words. A `value` may hold spaces, so it runs to the end.
Fields parse_line(std::string_view line) {
    Fields fields;
    while (!(line = trim(line)).empty()) {
        const auto word = line.starts_with("value=") ? line : cut(line, ' ').head;
        const auto [key, value] = cut(word, '=');
        fields.emplace(key, value.value_or(""));
        line.remove_prefix(word.size());
    }
    return fields;
}

// Each KEY=VALUE ends with a semicolon, and one within it is doubled.
Fields parse_pairs(std::string_view text) {
    Fields fields;
    std::string pair;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != ';' || text.substr(at).starts_with(";;")) {
            pair += text[at];
            at += text[at] == ';' ? 1U : 0U;
            continue;
        }
        const auto [key, value] = cut(pair, '=');
        fields.emplace(key, value.value_or(""));
        pair.clear();
    }
    return fields;
}

} // namespace

Result<std::optional<Fields>> take_message(std::string& bytes, PmiVersion version) {
    if (version == PmiVersion::One) {
        const auto end = bytes.find('\n');
        if (end == std::string::npos && bytes.size() > longest_message) return fail(Fault::Input, "a line is too long");
        if (end == std::string::npos) return std::nullopt;
        auto fields = parse_line(std::string_view(bytes).substr(0, end));
        bytes.erase(0, end + 1);
        return fields;
    }
    if (bytes.size() < length_width) return std::nullopt;
    const auto length = parse_number<std::size_t>(trim(std::string_view(bytes).substr(0, length_width)));
    if (!length || *length > longest_message) return fail(Fault::Input, "a message has no sensible length");
    if (bytes.size() < length_width + *length) return std::nullopt;
    auto fields = parse_pairs(std::string_view(bytes).substr(length_width, *length));
    bytes.erase(0, length_width + *length);
    return fields;
}

std::string spell(std::string_view command, const Reply& fields, PmiVersion version) {
    auto text = fmt("cmd={}", command);
    for (const auto& [key, value] : fields) {
        text += fmt("{}{}=", version == PmiVersion::One ? ' ' : ';', key);
        for (const char letter : value) text.append(version == PmiVersion::Two && letter == ';' ? 2 : 1, letter);
    }
    return version == PmiVersion::One ? text + '\n' : fmt("{:<{}}{};", text.size() + 1, length_width, text);
}

std::string process_mapping(const std::vector<std::uint32_t>& ranks_by_node) {
    std::string text = "(vector";
    for (auto first = ranks_by_node.begin(); first != ranks_by_node.end();) {
        const auto last = std::find_if(first, ranks_by_node.end(), [&](auto count) { return count != *first; });
        text += fmt(",({},{},{})", first - ranks_by_node.begin(), last - first, *first);
        first = last;
    }
    return text + ')';
}

} // namespace stint::mpi
