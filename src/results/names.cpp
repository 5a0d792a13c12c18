#include "results/names.hpp"

#include "core/fingerprint.hpp"
#include "results/utf8.hpp"

#include <algorithm>

namespace stint::results {

std::string safe_name(std::string_view name, std::size_t most_bytes) {
    if (name.empty() || name == ".") return "_";
    if (name == "..") return "__";
    auto safe = scrubbed(name, "_", [](char32_t character) { return character == '/' || is_control(character); });
    if (safe.size() <= most_bytes) return safe;
    // Names that differ only in what is cut off must stay different.
    const auto ending = fmt("-{:08x}", static_cast<std::uint32_t>(fingerprint(name)));
    auto kept = most_bytes - ending.size();
    while (continues_character(safe[kept])) --kept;
    return safe.substr(0, kept) + ending;
}

std::string unused_run_id(const std::string& wanted, const Words& taken) {
    if (!std::ranges::contains(taken, wanted)) return wanted;
    const auto stem = wanted + '_';
    std::uint64_t number = 1;
    for (const std::string_view id : taken) {
        if (!id.starts_with(stem)) continue;
        if (const auto used = parse_number<std::int64_t>(id.substr(stem.size())); used && *used > 0)
            number = std::max(number, static_cast<std::uint64_t>(*used) + 1);
    }
    while (std::ranges::contains(taken, stem + std::to_string(number))) ++number;
    return stem + std::to_string(number);
}

} // namespace stint::results
