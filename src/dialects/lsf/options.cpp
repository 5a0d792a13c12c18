#include "dialects/lsf/options.hpp"

#include "core/saved_text.hpp"
#include "dialects/lsf/wording.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace stint::lsf {
namespace {

constexpr auto common_options = std::to_array<Option>({{"h"}, {"V"}});

const Option* find_option(std::span<const Option> table, std::string_view name) {
    if (name == "help" || name == "-help") name = "h";
    if (name == "-version") name = "V";
    for (const auto rows : {table, std::span<const Option>(common_options)}) {
        if (const auto row = std::ranges::find(rows, name, &Option::name); row != rows.end()) return &*row;
    }
    return nullptr;
}

// Takes the option or options in the first word, and any word after it that is a value.
Result<> take_option(std::span<const Option> table, std::span<const std::string>& words, Arguments& arguments,
                     Words* left_out) {
    const auto word = std::string_view(words.front()).substr(1);
    words = words.subspan(1);
    const bool is_whole = find_option(table, word) != nullptr;
    for (auto rest = word; !rest.empty();) {
        const auto name = is_whole ? rest : rest.substr(0, 1);
        rest.remove_prefix(name.size());
        const auto* const option = find_option(table, name);
        // A mistyped word that has an h in it does not ask for help.
        if (option == nullptr || (!is_whole && (name == "h" || name == "V")))
            return fail(Fault::Usage, refuse(fmt("-{}", word), "Illegal option").error().what);
        const bool is_refused = option->effect == Effect::Refused;
        if (is_refused && left_out == nullptr)
            return refuse(fmt("-{}", option->name), fmt("Not supported: {}", option->help));
        if (is_refused) left_out->push_back(fmt("-{} is left out: {}", option->name, option->help));
        GivenOption dropped;
        auto& given = is_refused ? dropped : arguments.options.emplace_back(option->name);
        if (option->value.empty()) continue;
        if (rest.empty() && words.empty()) return fail(Fault::Usage, fmt("option requires an argument -- {}", name));
        given.value = rest.empty() ? words.front() : rest;
        if (std::exchange(rest, {}).empty()) words = words.subspan(1);
    }
    return {};
}

} // namespace

const GivenOption* Arguments::last_of(std::initializer_list<std::string_view> names) const {
    for (const auto& given : std::views::reverse(options)) {
        if (std::ranges::contains(names, given.name)) return &given;
    }
    return nullptr;
}

std::optional<std::string> Arguments::value(std::string_view name) const {
    const auto* const given = last_of({name});
    return given != nullptr ? std::optional(given->value) : std::nullopt;
}

Result<Arguments> parse_arguments(std::span<const Option> table, std::span<const std::string> words, Operands operands,
                                  Words* left_out) {
    Arguments arguments;
    while (!words.empty() && words.front() != "--") {
        const std::string_view word = words.front();
        if (word.size() > 1 && word[0] == '-') {
            TRY(take_option(table, words, arguments, left_out));
            continue;
        }
        // A pasted dash would make an option pass for the command, or for a job.
        if (name_typographic_character(word.substr(0, 3))) return refuse(word, "Illegal option");
        if (operands == Operands::EndTheOptions) break;
        arguments.operands.emplace_back(word);
        words = words.subspan(1);
    }
    if (!words.empty() && words.front() == "--") words = words.subspan(1);
    arguments.operands.insert(arguments.operands.end(), words.begin(), words.end());
    return arguments;
}

std::string describe_options(std::span<const Option> table) {
    std::vector<dialects::HelpLine> lines;
    for (const auto& option : table)
        lines.push_back({fmt("  {:<24}  {}", fmt("-{} {}", option.name, option.value), option.help), option.effect});
    return dialects::by_effect(lines);
}

} // namespace stint::lsf
