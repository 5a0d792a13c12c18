#include "compute/template_values.hpp"

#include "core/text.hpp"

namespace stint::compute {
namespace {

// Values can refer to each other in a circle, or double at each step.
constexpr unsigned most_steps = 500;
constexpr std::size_t longest_text = 1U << 16U;

bool take(std::string_view& rest, char mark) {
    rest = trim(rest);
    const bool is_there = rest.starts_with(mark);
    if (is_there) rest.remove_prefix(1);
    return is_there;
}

std::string take_word(std::string_view& rest) {
    const auto word = rest.substr(0, rest.find_first_of("().,'[] "));
    rest.remove_prefix(word.size());
    return std::string(word);
}

// The opening quote has been taken. Two quotes stand for one.
std::string take_quoted(std::string_view& rest) {
    std::string text;
    while (true) {
        const auto [head, tail] = cut(rest, '\'');
        text += head;
        rest = tail.value_or("");
        if (!rest.starts_with('\'')) return text;
        text += '\'';
        rest.remove_prefix(1);
    }
}

Json concatenated(const std::vector<Json>& parts) {
    auto list = Json::array();
    std::string text;
    for (const auto& part : parts) {
        if (part.is_array()) list.insert(list.end(), part.begin(), part.end());
        else text += as_text(part);
    }
    return parts[0].is_array() ? list : Json(text);
}

Result<Json> formatted(const std::vector<Json>& arguments) {
    const auto pattern = as_text(arguments[0]);
    std::string text;
    for (std::string_view rest = pattern; text.size() < longest_text;) {
        const auto [literal, opened] = cut(rest, '{');
        text += literal;
        if (!opened) return text;
        const auto [place, closed] = cut(*opened, '}');
        const auto number = parse_number<std::uint16_t>(place);
        if (!closed || !number || *number + 1U >= arguments.size()) break;
        text += as_text(arguments[*number + 1U]);
        rest = *closed;
    }
    return fail(Fault::Input, fmt("the format '{}' is too intricate", pattern));
}

} // namespace

Result<Json> TemplateValues::resolve(const Json& value) {
    auto resolved = value;
    if (value.is_structured()) {
        for (auto& inner : resolved) inner = TRY(resolve(inner));
    }
    const auto text = value.is_string() ? std::string(trim(value.get_ref<const std::string&>())) : "";
    if (!text.starts_with('[') || !text.ends_with(']')) return resolved;
    auto rest = std::string_view(text).substr(1, text.size() - 2);
    resolved = TRY(evaluate(rest));
    if (!trim(rest).empty()) return fail(Fault::Input, fmt("the expression {} is too intricate", text));
    return resolved;
}

Result<Json> TemplateValues::evaluate(std::string_view& rest) {
    if (++steps_ > most_steps) return fail(Fault::Input, "its expressions refer to each other without end");
    if (take(rest, '\'')) return take_quoted(rest);
    const auto word = take_word(rest);
    if (const auto number = parse_number<std::int64_t>(word)) return *number;
    if (!take(rest, '(')) return fail(Fault::Input, fmt("an expression is malformed at '{}{}'", word, rest));
    std::vector<Json> arguments;
    while (!take(rest, ')')) {
        arguments.push_back(TRY(evaluate(rest)));
        take(rest, ',');
    }
    auto value = TRY(call(lowercase(word), arguments));
    while (take(rest, '.')) {
        const auto key = take_word(rest);
        value = Json(member(value, key));
        if (value.is_null()) return fail(Fault::Input, fmt("an expression takes '{}' from a value that lacks it", key));
    }
    return value;
}

Result<Json> TemplateValues::call(const std::string& function, const std::vector<Json>& arguments) {
    const auto first = arguments.empty() ? "" : as_text(arguments[0]);
    if (function == "parameters" || function == "variables") {
        const bool is_variable = function == "variables";
        const auto& given = member(member(*given_, first), "value");
        if (!is_variable && !given.is_null()) return given;
        const auto& declared = member(member(*whole_, function), first);
        const auto& value = is_variable ? declared : member(declared, "defaultValue");
        if (!value.is_null()) return resolve(value);
        return fail(Fault::Input, is_variable ? fmt("it has no variable '{}'", first)
                                              : fmt("the parameter '{}' has no value; name the parameter file with "
                                                    "--parameters",
                                                    first));
    }
    if (function == "concat" && !arguments.empty()) return concatenated(arguments);
    if (function == "format" && !arguments.empty()) return formatted(arguments);
    if (function == "json") return parse_saved_json(first);
    return fail(Fault::Input, fmt("only a deployment can work out {}(); write the value in its place", function));
}

} // namespace stint::compute
