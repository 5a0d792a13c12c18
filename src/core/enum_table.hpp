#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <magic_enum/magic_enum.hpp>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace stint {

// A value for each enumerator, in any order. One that is missing or repeated does not compile.
template <class Enum, class Value = std::string_view> class EnumTable {
public:
    struct Row {
        Enum key{};
        Value value{};
    };

    consteval EnumTable(std::initializer_list<Row> rows) {
        for (const auto key : magic_enum::enum_values<Enum>()) {
            if (std::ranges::count(rows, key, &Row::key) != 1) throw std::logic_error("each enumerator needs one row");
        }
        std::ranges::copy(rows, rows_.begin());
    }

    constexpr const Value& operator[](Enum key) const { return std::ranges::find(rows_, key, &Row::key)->value; }

    // The enumerator whose value, or that `part` of it, is `wanted`.
    template <class Part = std::identity>
    [[nodiscard]] constexpr std::optional<Enum> find(std::string_view wanted, Part part = {}) const {
        const auto row = std::ranges::find(rows_, wanted, [&](const Row& one) { return std::invoke(part, one.value); });
        return row == rows_.end() ? std::nullopt : std::optional(row->key);
    }

    [[nodiscard]] constexpr const auto& rows() const { return rows_; }

private:
    std::array<Row, magic_enum::enum_count<Enum>()> rows_{};
};

} // namespace stint
