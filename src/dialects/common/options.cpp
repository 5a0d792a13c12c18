#include "dialects/common/options.hpp"

#include "os/fd.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::dialects {
namespace {

bool needs_value(const Option& option) {
    return !option.value.empty() && !(option.value.starts_with('[') && option.value.ends_with(']'));
}

class Parser {
public:
    Parser(std::span<const Option> table, std::span<const std::string> words) : table_(table), words_(words) {}

    Result<Arguments> parse(Operands operands) {
        for (bool options_ended = false; at_ < words_.size(); ++at_) {
            const std::string_view word = words_[at_];
            if (options_ended || word.size() < 2 || word[0] != '-') {
                arguments_.operands.emplace_back(word);
                options_ended = options_ended || operands == Operands::EndTheOptions;
            } else if (word == "--") {
                options_ended = true;
            } else {
                TRY(word[1] == '-' ? take_long(word) : take_letters(word.substr(1)));
            }
        }
        return std::move(arguments_);
    }

    [[nodiscard]] std::size_t position() const { return at_; }

private:
    void add(const Option& option, std::optional<std::string_view> value, std::size_t word) {
        arguments_.options.push_back({static_cast<std::size_t>(&option - table_.data()), option.name(),
                                      std::optional<std::string>(value), word});
    }

    bool add_with_next_word(const Option& option) {
        if (at_ + 1 == words_.size()) return false;
        add(option, words_[at_ + 1], at_);
        ++at_;
        return true;
    }

    [[nodiscard]] Result<const Option*> find_long(std::string_view name, std::string_view word) const {
        std::vector<const Option*> candidates;
        std::string listed;
        for (const auto& option : table_) {
            if (!option.names.contains(name)) continue;
            for (const auto known : split(option.names, '|')) {
                if (known == name) return &option;
                if (!known.starts_with(name) || std::ranges::contains(candidates, &option)) continue;
                candidates.push_back(&option);
                listed += fmt(" '--{}'", known);
            }
        }
        if (candidates.empty()) return fail(Fault::Usage, fmt("unrecognized option '{}'", word));
        if (candidates.size() > 1)
            return fail(Fault::Usage, fmt("option '{}' is ambiguous; possibilities:{}", word, listed));
        return candidates[0];
    }

    Result<> take_long(std::string_view word) {
        const auto [name, value] = cut(word.substr(2), '=');
        const auto& option = *TRY(find_long(name, word));
        if (value && option.value.empty())
            return fail(Fault::Usage, fmt("option '--{}' doesn't allow an argument", option.name()));
        if (value || !needs_value(option)) add(option, value, at_);
        else if (!add_with_next_word(option))
            return fail(Fault::Usage, fmt("option '--{}' requires an argument", option.name()));
        return {};
    }

    Result<> take_letters(std::string_view letters) {
        while (!letters.empty()) {
            const auto option = std::ranges::find(table_, letters[0], &Option::letter);
            if (option == table_.end()) return fail(Fault::Usage, fmt("invalid option -- '{}'", letters[0]));
            letters.remove_prefix(1);
            if (!option->value.empty() && !letters.empty()) add(*option, std::exchange(letters, {}), at_);
            else if (!needs_value(*option)) add(*option, std::nullopt, at_);
            else if (!add_with_next_word(*option))
                return fail(Fault::Usage, fmt("option requires an argument -- '{}'", option->letter));
        }
        return {};
    }

    std::span<const Option> table_;
    std::span<const std::string> words_;
    std::size_t at_ = 0;
    Arguments arguments_;
};

} // namespace

bool Arguments::has(std::string_view name) const { return std::ranges::contains(options, name, &GivenOption::name); }

std::optional<std::string> Arguments::value(std::string_view name) const {
    const auto last = std::ranges::find_last(options, name, &GivenOption::name);
    return last.empty() ? std::nullopt : last.front().value;
}

bool Arguments::is_empty(std::string_view name) const {
    const auto given = value(name);
    return given && split_list(*given, " \t,").empty();
}

Words Arguments::list(std::string_view name) const {
    Words all;
    for (const auto& option : options) {
        if (option.name == name) std::ranges::move(split_list(option.value.value_or("")), std::back_inserter(all));
    }
    return all;
}

Result<Arguments> parse_arguments(std::span<const Option> table, std::span<const std::string> words, Operands operands,
                                  std::size_t* failed_word) {
    Parser parser(table, words);
    auto arguments = parser.parse(operands);
    if (!arguments && failed_word != nullptr) *failed_word = parser.position();
    return arguments;
}

Result<> refuse_unsupported(std::span<const Option> table, const Arguments& arguments) {
    for (const auto& given : arguments.options) {
        const auto& option = table[given.index];
        if (option.effect != Effect::Refused) continue;
        return fail(Fault::Input, fmt("--{}{} is not supported: {}", given.name,
                                      option.letter != 0 ? fmt(" (-{})", option.letter) : "", option.help));
    }
    return {};
}

std::string by_effect(std::span<const HelpLine> lines) {
    std::string text;
    for (auto [effect, heading] : {std::pair(Effect::Honoured, ""), std::pair(Effect::None, "\nOf no effect:\n"),
                                   std::pair(Effect::Refused, "\nRefused:\n")}) {
        for (const auto& line : lines) {
            if (line.effect == effect) text += fmt("{}{}\n", std::exchange(heading, ""), line.text);
        }
    }
    return text;
}

std::string describe_options(std::span<const Option> table) {
    std::vector<HelpLine> lines;
    for (const auto& option : table) {
        auto spelling = fmt("{}--{}", option.letter != 0 ? fmt("-{}, ", option.letter) : "    ", option.name());
        if (!option.value.empty())
            spelling += needs_value(option) ? fmt("={}", option.value) : fmt("[={}", option.value.substr(1));
        lines.push_back({fmt("  {:<32}  {}", spelling, option.help), option.effect});
    }
    return by_effect(lines);
}

Result<std::optional<Arguments>> read_or_help(std::string_view usage, std::vector<Option> options, const Words& words) {
    options.push_back({"help", 'h', "", "show this"});
    auto arguments = TRY(parse_arguments(options, words, Operands::Anywhere));
    if (!arguments.has("help")) return arguments;
    if (!os::write_all(STDOUT_FILENO, fmt("Usage: {}\n\n{}", usage, describe_options(options))))
        return os::system_error("write the output");
    return std::nullopt;
}

} // namespace stint::dialects
