#include "compute/saved_json.hpp"

#include "core/saved_text.hpp"
#include "core/text.hpp"

#include <set>

namespace stint::compute {
namespace {

// Blanks what standard JSON lacks, so that an error still has the right place.
std::string standard_json(std::string text) {
    const auto blank = [&](std::size_t from, std::size_t to) {
        for (; from < std::min(to, text.size()); ++from) text[from] = text[from] == '\n' ? '\n' : ' ';
    };
    auto comma = std::string::npos;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto rest = std::string_view(text).substr(at);
        if (rest.starts_with("//")) blank(at, text.find_first_of("\r\n", at));
        else if (rest.starts_with("/*") && rest.substr(2).contains("*/")) blank(at, text.find("*/", at + 2) + 2);
        if (blanks.contains(text[at])) continue;
        if (comma != std::string::npos && (text[at] == ']' || text[at] == '}')) text[comma] = ' ';
        comma = text[at] == ',' ? at : std::string::npos;
        if (text[at] != '"') continue;
        // Only a template's expressions run over lines. Elsewhere that is a missing quote, and must be reported.
        const bool is_expression = rest.starts_with("\"[");
        for (++at; at < text.size() && text[at] != '"'; at += text[at] == '\\' ? 2 : 1) {
            if (is_expression && blanks.contains(text[at])) text[at] = ' ';
        }
    }
    if (trim(text).starts_with('"')) text = '{' + text.substr(0, comma) + '}';
    return text;
}

} // namespace

Result<Json> parse_saved_json(std::string_view bytes) {
    constexpr int deepest = 100;
    const auto text = standard_json(TRY(saved_text(bytes)));
    if (trim(text).empty()) return fail(Fault::Input, "it is empty");
    std::vector<std::set<std::string>> keys;
    std::string flaw;
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
        if (event == Json::parse_event_t::object_start) keys.emplace_back();
        if (depth > deepest) flaw = fmt("it is nested more than {} deep", deepest);
        if (!flaw.empty()) return false;
        if (event == Json::parse_event_t::object_end) keys.pop_back();
        if (event == Json::parse_event_t::key && !keys.back().insert(lowercase(value.get<std::string>())).second)
            flaw = fmt("it has the key {} twice in one object", azure::json_text(value));
        return true;
    };
    try {
        auto json = Json::parse(text, watch);
        if (!flaw.empty()) return fail(Fault::Input, flaw);
        return json;
    } catch (const Json::exception& error) {
        const auto pasted = name_typographic_character(text);
        const std::string_view why = error.what();
        return fail(Fault::Input,
                    fmt("it is not JSON:{}{}", cut(why.substr(0, why.find("; last read")), ']').tail.value_or(""),
                        pasted                  ? fmt("; it has {}, so type that again in plain text", *pasted)
                        : why.contains("UTF-8") ? "; save it as UTF-8"
                                                : ""));
    }
}

const Json& member(const Json& value, std::string_view path) {
    static const Json nothing;
    const auto [key, rest] = cut(path, '.');
    if (!value.is_object()) return nothing;
    for (const auto& [name, inner] : value.get_ref<const Json::object_t&>()) {
        if (same_ignoring_case(name, key)) return rest ? member(inner, *rest) : inner;
    }
    return nothing;
}

std::string text_member(const Json& value, std::string_view path) {
    const auto& found = member(value, path);
    return found.is_string() ? std::string(trim(found.get_ref<const std::string&>())) : "";
}

std::string as_text(const Json& value) {
    return value.is_string() ? value.get<std::string>() : azure::json_text(value);
}

} // namespace stint::compute
