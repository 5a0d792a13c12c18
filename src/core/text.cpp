#include "core/text.hpp"

#include <algorithm>
#include <filesystem>

namespace stint {
namespace {

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

} // namespace

std::string format_erased(std::string_view pattern, std::format_args arguments) {
    return std::vformat(pattern, arguments);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::optional rest = text; rest;) {
        const auto [head, tail] = cut(*rest, separator);
        pieces.push_back(head);
        rest = tail;
    }
    return pieces;
}

Words split_list(std::string_view text, std::string_view separators) {
    Words words;
    for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const auto end = text.find_first_of(separators, start);
        words.emplace_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return words;
}

std::string join(std::span<const std::string> words, std::string_view separator) {
    std::string joined;
    for (const auto& word : words) {
        if (&word != words.data()) joined += separator;
        joined += word;
    }
    return joined;
}

Halves cut(std::string_view text, char separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) return {text, std::nullopt};
    return {text.substr(0, at), text.substr(at + 1)};
}

std::string_view trim(std::string_view text) {
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lowercase(std::string_view text) {
    std::string result(text);
    std::ranges::transform(result, result.begin(), lower);
    return result;
}

std::string uppercase(std::string_view text) {
    std::string upper(text);
    for (auto& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return upper;
}

bool same_ignoring_case(std::string_view left, std::string_view right) {
    return std::ranges::equal(left, right, {}, lower, lower);
}

bool abbreviates(std::string_view word, std::string_view full, std::size_t shortest) {
    return word.size() >= shortest && same_ignoring_case(word, full.substr(0, word.size()));
}

std::string shell_quote(std::string_view text) {
    std::string quoted = "'";
    for (const char letter : text) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return quoted + "'";
}

std::string plain_path(std::string_view path) {
    auto plain = std::filesystem::path(path).lexically_normal().string();
    if (plain.size() > 1 && plain.ends_with('/')) plain.pop_back();
    return plain;
}

} // namespace stint
