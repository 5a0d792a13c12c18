#include "results/numbers.hpp"
#include "core/enum_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace stint::results {
namespace {

constexpr EnumTable<NumberType> type_names{{NumberType::Float32, "float32"}, {NumberType::Float64, "float64"},
                                           {NumberType::Uint32, "uint32"},   {NumberType::Uint64, "uint64"},
                                           {NumberType::Int32, "int32"},     {NumberType::Int64, "int64"}};

template <class Whole> Whole saturate(const Number& number) {
    using Limits = std::numeric_limits<Whole>;
    return std::visit(
        []<class Given>(Given given) -> Whole {
            if constexpr (std::is_floating_point_v<Given>) {
                if (std::isnan(given)) return 0;
                if (given <= static_cast<double>(Limits::min())) return Limits::min();
                if (given >= static_cast<double>(Limits::max())) return Limits::max();
            } else {
                if (std::cmp_less(given, Limits::min())) return Limits::min();
                if (std::cmp_greater(given, Limits::max())) return Limits::max();
            }
            return static_cast<Whole>(given);
        },
        number);
}

template <class Real> char* write_shortest(char* out, Real number, double exponent_from) {
    const auto size = std::abs(static_cast<double>(number));
    if (size != 0 && (size < 1e-4 || size >= exponent_from))
        return std::to_chars(out, out + longest_number, number, std::chars_format::scientific).ptr;
    // Whole numbers are common, and much quicker to write as such.
    if (const auto whole = static_cast<std::int64_t>(number); static_cast<Real>(whole) == number) {
        if (std::signbit(number)) *out++ = '-';
        return std::copy_n(".0", 2, std::to_chars(out, out + longest_number, std::abs(whole)).ptr);
    }
    return std::to_chars(out, out + longest_number, number, std::chars_format::fixed).ptr;
}

} // namespace

std::string_view type_name(NumberType type) { return type_names[type]; }

std::optional<NumberType> parse_type(std::string_view name) { return type_names.find(name); }

double as_double(const Number& number) {
    return std::visit([](auto amount) { return static_cast<double>(amount); }, number);
}

Number cast_to(NumberType type, const Number& number) {
    switch (type) {
    case NumberType::Float32: return static_cast<double>(static_cast<float>(as_double(number)));
    case NumberType::Float64: return as_double(number);
    case NumberType::Uint32: return std::uint64_t{saturate<std::uint32_t>(number)};
    case NumberType::Uint64: return saturate<std::uint64_t>(number);
    case NumberType::Int32: return std::int64_t{saturate<std::int32_t>(number)};
    case NumberType::Int64: return saturate<std::int64_t>(number);
    }
    std::unreachable();
}

Numbers no_numbers(NumberType type) {
    switch (type) {
    case NumberType::Float32: return std::vector<float>{};
    case NumberType::Float64: return std::vector<double>{};
    case NumberType::Uint32: return std::vector<std::uint32_t>{};
    case NumberType::Uint64: return std::vector<std::uint64_t>{};
    case NumberType::Int32: return std::vector<std::int32_t>{};
    case NumberType::Int64: return std::vector<std::int64_t>{};
    }
    std::unreachable();
}

NumberType type_of(const Numbers& numbers) {
    const auto holds = [&](const auto& row) { return no_numbers(row.key).index() == numbers.index(); };
    return std::ranges::find_if(type_names.rows(), holds)->key;
}

std::size_t count_of(const Numbers& numbers) {
    return std::visit([](const auto& all) { return all.size(); }, numbers);
}

std::vector<double> readings_of(const Series& series) {
    auto readings =
        std::visit([](const auto& all) { return std::vector<double>(all.begin(), all.end()); }, series.values);
    // Some of perun's sensors have a fill value of 0, which is also a reading.
    const auto fill = as_double(series.descriptor.fill);
    for (auto& reading : readings) {
        const bool failed = !std::isfinite(reading) || (reading == fill && fill != 0);
        reading = failed ? std::numeric_limits<double>::quiet_NaN() : reading * series.descriptor.magnitude;
    }
    return readings;
}

char* write_repr(char* out, double number) { return write_shortest(out, number, 1e16); }
char* write_repr(char* out, float number) { return write_shortest(out, number, 1e6); }

void append_json_number(std::string& text, double number) {
    std::array<char, longest_number> buffer{};
    if (std::isfinite(number)) text.append(buffer.data(), write_repr(buffer.data(), number));
    else text += std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
}

} // namespace stint::results
