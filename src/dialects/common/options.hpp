// Command lines, read with getopt_long's habits and words: bundled letters, joined values and
// abbreviations. Unlike getopt it keeps no state and prints no error, so directives use it too.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::dialects {

// What giving an option does. For one that is not honoured, its help says why.
enum class Effect : std::uint8_t { Honoured, None, Refused };

struct Option {
    std::string_view names; // the long name, then any others after a bar
    char letter = 0;
    std::string_view value; // its placeholder; in brackets if optional; empty for a flag
    std::string_view help;
    Effect effect = Effect::Honoured;

    [[nodiscard]] std::string_view name() const { return names.substr(0, names.find('|')); }
};

struct GivenOption {
    std::size_t index = 0; // in the table
    std::string_view name;
    std::optional<std::string> value;
    std::size_t word = 0; // where it stood among the words
};

struct Arguments {
    std::vector<GivenOption> options;
    Words operands;
    Words command_line; // with the command's name, if it has filled that in

    [[nodiscard]] bool has(std::string_view name) const;
    // The last one given.
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    // The comma-separated values of every time it was given.
    [[nodiscard]] Words list(std::string_view name) const;
    // As an unset variable leaves it. Such a filter must not pass every job to a command that ends them.
    [[nodiscard]] bool is_empty(std::string_view name) const;
};

enum class Operands : std::uint8_t { Anywhere, EndTheOptions };

// `failed_word`, if given, is set to the place of the word that an error is about.
Result<Arguments> parse_arguments(std::span<const Option> table, std::span<const std::string> words, Operands operands,
                                  std::size_t* failed_word = nullptr);

Result<> refuse_unsupported(std::span<const Option> table, const Arguments& arguments);

struct HelpLine {
    std::string text;
    Effect effect = Effect::Honoured;
};
// Under a heading for each effect but the usual one.
std::string by_effect(std::span<const HelpLine> lines);
// One line for each option.
std::string describe_options(std::span<const Option> table);

// For stint's own commands. Adds --help; absent if that was asked for, and has been printed.
Result<std::optional<Arguments>> read_or_help(std::string_view usage, std::vector<Option> options, const Words& words);

} // namespace stint::dialects
