#pragma once

#include "core/job_spec.hpp"

#include <algorithm>
#include <array>

namespace stint::lsf {

// Of the brackets and negations in an expression.
inline constexpr std::size_t deepest_nesting = 64;

// Takes an expression apart from its front, passing over blanks.
class Scanner {
public:
    explicit Scanner(std::string_view text) : rest_(trim(text)) {}

    [[nodiscard]] std::string_view rest() const { return rest_; }

    bool take(std::string_view token) {
        if (!rest_.starts_with(token)) return false;
        advance(token.size());
        return true;
    }

    // Up to a blank or one of `stops`.
    std::string_view take_word(std::string_view stops) {
        const auto ends = [&](char letter) { return stops.contains(letter) || blanks.contains(letter); };
        return advance(static_cast<std::size_t>(std::ranges::find_if(rest_, ends) - rest_.begin()));
    }

    // Without its quotes. Absent if none is here, or it never closes.
    std::optional<std::string_view> take_quoted() {
        const auto end = rest_.starts_with('"') || rest_.starts_with('\'') ? rest_.find(rest_[0], 1) : 0;
        if (end == 0 || end == std::string_view::npos) return std::nullopt;
        return advance(end + 1).substr(1, end - 1);
    }

    std::optional<Comparison::Is> take_comparison() {
        using enum Comparison::Is;
        static constexpr auto signs = std::to_array<std::pair<std::string_view, Comparison::Is>>({{"==", Equal},
                                                                                                  {"!=", Unequal},
                                                                                                  {"<=", AtMost},
                                                                                                  {">=", AtLeast},
                                                                                                  {"<", Less},
                                                                                                  {">", Greater},
                                                                                                  {"=", Equal}});
        for (const auto& [sign, is] : signs) {
            if (take(sign)) return is;
        }
        return std::nullopt;
    }

private:
    std::string_view advance(std::size_t count) {
        const auto taken = rest_.substr(0, count);
        rest_ = trim(rest_.substr(count));
        return taken;
    }

    std::string_view rest_;
};

} // namespace stint::lsf
