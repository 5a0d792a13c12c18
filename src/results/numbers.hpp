// The types of numpy that result files use, and numbers as Python writes them.
#pragma once

#include "results/tree.hpp"

namespace stint::results {

std::string_view type_name(NumberType type);
std::optional<NumberType> parse_type(std::string_view name);

template <class Type> Number widened(Type number) {
    if constexpr (std::is_floating_point_v<Type>) return static_cast<double>(number);
    else if constexpr (std::is_signed_v<Type>) return static_cast<std::int64_t>(number);
    else return static_cast<std::uint64_t>(number);
}

double as_double(const Number& number);
// The nearest that `type` can hold; a fraction is cut off, as numpy does.
Number cast_to(NumberType type, const Number& number);

Numbers no_numbers(NumberType type);
NumberType type_of(const Numbers& numbers);
std::size_t count_of(const Numbers& numbers);

// In the unit itself, without the magnitude. A failed reading is NaN.
std::vector<double> readings_of(const Series& series);

// Each writes at most this much, and gives the end of what it wrote. The number must be finite.
inline constexpr std::size_t longest_number = 32;
char* write_repr(char* out, double number);
char* write_repr(char* out, float number);

// As Python's json module writes it, NaN and Infinity included.
void append_json_number(std::string& text, double number);

} // namespace stint::results
