#include "core/memory_text.hpp"

namespace stint {

std::optional<Mebibytes> parse_memory(std::string_view text) {
    const auto numeral = text.substr(0, text.find_first_not_of(digits));
    const auto count = parse_number<std::uint32_t>(numeral);
    auto unit = lowercase(text.substr(numeral.size()));
    if (unit.size() > 1 && (unit.substr(1) == "b" || unit.substr(1) == "ib")) unit.resize(1);
    if (!count || unit.size() > 1) return std::nullopt;
    if (unit == "k") return Mebibytes{(std::uint64_t{*count} + 1023) / 1024};
    const auto power = std::string_view("mgtp").find(unit);
    if (power == std::string_view::npos) return std::nullopt;
    return Mebibytes{std::uint64_t{*count} << (10 * power)};
}

} // namespace stint
