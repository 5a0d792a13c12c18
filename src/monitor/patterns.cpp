#include "monitor/patterns.hpp"

#include <algorithm>
#include <regex>

namespace stint::monitor {

std::optional<Patterns> Patterns::parse(std::string_view list) {
    constexpr std::size_t longest = 1000; // std::regex recurses as deep as a pattern is long
    std::string spaced(list);
    int depth = 0;
    for (auto& letter : spaced) {
        if (std::string_view("([{").contains(letter)) ++depth;
        if (std::string_view(")]}").contains(letter)) --depth;
        if (letter == ',' && depth <= 0) letter = ' ';
    }
    Patterns patterns;
    try {
        for (const auto& word : split_list(spaced, blanks)) {
            if (word.size() > longest) return std::nullopt;
            patterns.matchers_.emplace_back([expression = std::regex(word)](std::string_view name) {
                return std::regex_search(name.begin(), name.end(), expression, std::regex_constants::match_continuous);
            });
        }
    } catch (const std::regex_error&) {
        return std::nullopt;
    }
    return patterns;
}

bool Patterns::match(std::string_view name) const {
    return std::ranges::any_of(matchers_, [&](const auto& matches) { return matches(name); });
}

} // namespace stint::monitor
