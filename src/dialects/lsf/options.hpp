// LSF's command lines. An option is a whole word after one dash, as -oo and -noheader are; only a word that is none
// is read as letters, of which the last may have its value joined to it, as in -aw and -n4.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"
#include "dialects/common/options.hpp"

namespace stint::lsf {

using dialects::Effect;

struct Option {
    std::string_view name;
    std::string_view value; // its placeholder; empty for a flag
    std::string_view help;
    Effect effect = Effect::Honoured;
};

struct GivenOption {
    std::string_view name;
    std::string value;
    std::string origin; // the file and line of a directive
};

struct Arguments {
    std::vector<GivenOption> options;
    Words operands;

    [[nodiscard]] bool has(std::string_view name) const { return last_of({name}) != nullptr; }
    [[nodiscard]] const GivenOption* last_of(std::initializer_list<std::string_view> names) const;
    // The last one given.
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
};

enum class Operands : std::uint8_t { Anywhere, EndTheOptions };

// -h and -V belong to every table, and their long forms are taken too.
// With `left_out`, an option that would be refused is noted there.
Result<Arguments> parse_arguments(std::span<const Option> table, std::span<const std::string> words, Operands operands,
                                  Words* left_out = nullptr);
// One line for each option.
std::string describe_options(std::span<const Option> table);

} // namespace stint::lsf
