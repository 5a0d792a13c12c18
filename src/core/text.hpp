#pragma once

#include <charconv>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stint {

using Words = std::vector<std::string>;

std::string format_erased(std::string_view pattern, std::format_args arguments);

// std::format, with its bulk compiled once instead of in every file.
template <class... Args> std::string fmt(std::format_string<const Args&...> pattern, const Args&... arguments) {
    return format_erased(pattern.get(), std::make_format_args(arguments...));
}

inline constexpr std::string_view blanks = " \t\r\n\v\f";
inline constexpr std::string_view digits = "0123456789";

// Keeps empty pieces, so that "a,,b" can be refused.
std::vector<std::string_view> split(std::string_view text, char separator);
// Drops empty pieces.
Words split_list(std::string_view text, std::string_view separators = ",");
std::string join(std::span<const std::string> words, std::string_view separator);

struct Halves {
    std::string_view head;
    std::optional<std::string_view> tail; // absent when the separator is
};
Halves cut(std::string_view text, char separator);

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);
bool same_ignoring_case(std::string_view left, std::string_view right);
// Is `word` the start of `full`, in any case, and at least `shortest` letters long?
bool abbreviates(std::string_view word, std::string_view full, std::size_t shortest = 1);
std::string shell_quote(std::string_view text);
// With no . or .. in it, and no slash at its end.
std::string plain_path(std::string_view path);

// The whole of `text` as a decimal number that fits T.
template <class T> std::optional<T> parse_number(std::string_view text) {
    T value{};
    const auto* const end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return value;
}

} // namespace stint
