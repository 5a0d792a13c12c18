#include "dialects/pbs/records.hpp"

#include "dialects/pbs/wording.hpp"
#include "results/utf8.hpp"

#include "results/json.hpp"
#include <utility>

namespace stint::pbs {
namespace {

using Format = RecordStyle::Format;

constexpr std::size_t line_width = 78;
constexpr std::size_t tab_width = 8;

// A backslash goes before each `special`, and before itself.
std::string escaped(std::string_view text, std::string_view special) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\\' || text.substr(at).starts_with(special)) result += '\\';
        result += text[at];
    }
    return result;
}

std::vector<Attribute> with_variables_joined(const std::vector<Attribute>& attributes) {
    std::vector<Attribute> joined;
    for (const auto& attribute : attributes) {
        if (attribute.group != variable_group) {
            joined.push_back(attribute);
            continue;
        }
        if (joined.empty() || joined.back().name != variable_group)
            joined.push_back({.name = std::string(variable_group)});
        auto& list = joined.back().value;
        list += fmt("{}{}={}", list.empty() ? "" : ",", attribute.name, escaped(attribute.value, ","));
    }
    return joined;
}

std::string full_name(const Attribute& attribute) {
    return attribute.group.empty() ? attribute.name : fmt("{}.{}", attribute.group, attribute.name);
}

// After a comma where it can, and else where the line is full. Readers undo it by removing each newline and tab.
std::string wrapped(std::string_view line) {
    std::string text;
    for (auto room = line_width; line.size() > room; room = line_width - tab_width) {
        auto end = line.rfind(',', room - 1) + 1;
        if (end == 0) end = room;
        while (results::continues_character(line[end])) --end;
        text.append(line.substr(0, end)) += "\n\t";
        line.remove_prefix(end);
    }
    return text.append(line);
}

std::string plain_text(const Record& record, const RecordKind& kind, bool wraps) {
    const bool is_node = kind.title.empty();
    auto text = fmt("{}{}{}\n", kind.title, is_node ? "" : ": ", results::printable(record.name));
    for (const auto& attribute : with_variables_joined(record.attributes)) {
        const auto line =
            results::printable(fmt("{}{} = {}", is_node ? "     " : "    ", full_name(attribute), attribute.value));
        text.append(wraps ? wrapped(line) : line) += '\n';
    }
    return text + '\n';
}

std::string delimited_text(const Record& record, const RecordKind& kind, std::string_view delimiter) {
    auto text = (kind.title.empty() ? "Name=" : fmt("{}: ", kind.title)) + results::printable(record.name);
    for (const auto& attribute : with_variables_joined(record.attributes))
        text +=
            fmt("{}{}={}", delimiter, full_name(attribute), escaped(results::printable(attribute.value), delimiter));
    return text + '\n';
}

std::string xml_element(std::string_view name, std::string_view value) {
    const auto is_unwanted = [](char32_t letter) {
        return results::is_control(letter) || letter == 0xFFFE || letter == 0xFFFF;
    };
    std::string text;
    for (const char letter : results::scrubbed(value, results::replacement_character, is_unwanted)) {
        if (letter == '&') text += "&amp;";
        else if (letter == '<') text += "&lt;";
        else if (letter == '>') text += "&gt;";
        else text += letter;
    }
    return fmt("<{0}>{1}</{0}>", name, text);
}

std::string xml_text(const Record& record, const RecordKind& kind) {
    auto text = xml_element(kind.name_element, record.name);
    std::string_view group;
    const auto enter = [&](std::string_view next) {
        if (next == group) return;
        if (!group.empty()) text += fmt("</{}>", group);
        if (!next.empty()) text += fmt("<{}>", next);
        group = next;
    };
    for (const auto& attribute : with_variables_joined(record.attributes)) {
        enter(attribute.group);
        text += xml_element(attribute.name, attribute.value);
    }
    enter({});
    return fmt("<{0}>{1}</{0}>", kind.element, text);
}

constexpr results::JsonLayout pbs_layout{4, true};

// A number, if a reader that keeps them as doubles would write it back the same.
results::Json number_or_text(const std::string& text) {
    constexpr std::size_t most_digits = 15;
    const bool may_be = text.size() <= most_digits && text.find_first_not_of("-.0123456789") == std::string::npos;
    const auto number = may_be ? results::Json::parse(text, nullptr, false) : results::Json();
    return number.is_number() && results::json_line(number) == text && !text.ends_with(".0") ? number
                                                                                             : results::Json(text);
}

results::Json value_json(const Attribute& attribute) {
    switch (attribute.json) {
    case Attribute::Json::Number: return parse_number<double>(attribute.value).value_or(0);
    case Attribute::Json::Text: return attribute.value;
    case Attribute::Json::List: return split_list(attribute.value, ", ");
    case Attribute::Json::NumberIfItIsOne: break;
    }
    return number_or_text(attribute.value);
}

results::Json record_json(const Record& record) {
    auto object = results::Json::object();
    for (const auto& attribute : record.attributes)
        (attribute.group.empty() ? object : object[attribute.group])[attribute.name] = value_json(attribute);
    return {{record.name, std::move(object)}};
}

results::Json frame_of(const RecordStyle& style) {
    return {{"timestamp", epoch_seconds(style.now)},
            {"pbs_version", release_of(Dialect::Pbs)},
            {"pbs_server", style.server}};
}

} // namespace

void Record::add(std::string_view group, std::string_view attribute, std::string value, Attribute::Json json) {
    if (!value.empty()) attributes.push_back({group, std::string(attribute), std::move(value), json});
}

RecordWriter::RecordWriter(RecordKind kind, RecordStyle style) : kind_(kind), style_(std::move(style)) {}

std::string RecordWriter::write(const Record& record) {
    const bool is_first = !std::exchange(has_records_, true);
    switch (style_.format) {
    case Format::Wrapped:
    case Format::Unwrapped: return plain_text(record, kind_, style_.format == Format::Wrapped);
    case Format::Delimited: return delimited_text(record, kind_, style_.delimiter);
    case Format::Xml: return (is_first ? "<Data>" : "") + xml_text(record, kind_);
    case Format::Json: break;
    }
    if (is_first) {
        auto frame = frame_of(style_);
        frame[kind_.json_key] = results::Json::object();
        json_ = std::make_shared<results::JsonListing>(std::move(frame), std::string(kind_.json_key), pbs_layout);
    }
    return json_->add(record_json(record));
}

std::string RecordWriter::finish() {
    if (style_.format != Format::Json) return style_.format == Format::Xml && has_records_ ? "</Data>\n" : "";
    return json_ ? json_->finish() : results::json_lines(frame_of(style_), pbs_layout);
}

} // namespace stint::pbs
