#include "dialects/pbs/records.hpp"

#include "dialects/pbs/wording.hpp"
#include "results/utf8.hpp"

#include <utility>

namespace stint::pbs {
namespace {

using enum RecordStyle::Format;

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

} // namespace

void Record::add(std::string_view group, std::string_view attribute, std::string value, Attribute::Json json) {
    if (!value.empty()) attributes.push_back({group, std::string(attribute), std::move(value), json});
}

RecordWriter::RecordWriter(RecordKind kind, RecordStyle style) : kind_(kind), style_(std::move(style)) {
    if (style_.format != Json) return;
    json_.open_object();
    json_.number("timestamp", epoch_seconds(style_.now));
    json_.text("pbs_version", release_of(Dialect::Pbs));
    json_.text("pbs_server", style_.server);
}

void RecordWriter::write_json(const Record& record) {
    json_.open_object(record.name);
    std::string_view group;
    for (const auto& attribute : record.attributes) {
        if (attribute.group != group) {
            if (!group.empty()) json_.close();
            group = attribute.group;
            if (!group.empty()) json_.open_object(group);
        }
        switch (attribute.json) {
        case Attribute::Json::NumberIfItIsOne: json_.number_or_text(attribute.name, attribute.value); break;
        case Attribute::Json::Text: json_.text(attribute.name, attribute.value); break;
        case Attribute::Json::List:
            json_.open_array(attribute.name);
            for (const auto& item : split_list(attribute.value, ", ")) json_.text({}, item);
            json_.close();
        }
    }
    if (!group.empty()) json_.close();
    json_.close();
}

std::string RecordWriter::write(const Record& record) {
    const bool is_first = !std::exchange(has_records_, true);
    switch (style_.format) {
    case Wrapped:
    case Unwrapped: return plain_text(record, kind_, style_.format == Wrapped);
    case Delimited: return delimited_text(record, kind_, style_.delimiter);
    case Xml: return (is_first ? "<Data>" : "") + xml_text(record, kind_);
    case Json: break;
    }
    if (is_first) json_.open_object(kind_.json_key);
    write_json(record);
    return json_.take();
}

std::string RecordWriter::finish() {
    if (style_.format != Json) return style_.format == Xml && has_records_ ? "</Data>\n" : "";
    if (has_records_) json_.close();
    json_.close();
    return json_.take();
}

} // namespace stint::pbs
