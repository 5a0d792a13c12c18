#include "results/json.hpp"

namespace stint::results {
namespace {

std::string dumped(const Json& value, int indent) {
    return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

// Each key begins a line.
std::string tightened(std::string_view text) {
    std::string tight;
    for (const auto line : split(text, '\n')) {
        auto end = line.find_first_not_of(' ');
        const bool is_quoted = line[end] == '"';
        for (++end; is_quoted && line[end] != '"';) end += line[end] == '\\' ? 2 : 1;
        if (is_quoted && line.substr(end).starts_with("\": "))
            tight.append(line.substr(0, end + 2)).append(line.substr(end + 3));
        else tight += line;
        tight += '\n';
    }
    return tight;
}

} // namespace

std::string json_line(const Json& value) { return dumped(value, -1); }

std::string json_lines(const Json& value, JsonLayout layout) {
    const auto text = dumped(value, static_cast<int>(layout.indent));
    return layout.is_tight ? tightened(text) : text + '\n';
}

JsonListing::JsonListing(Json frame, const std::string& key, JsonLayout layout)
    : layout_(layout), is_object_(frame[key].is_object()), if_empty_(json_lines(frame, layout)) {
    const auto member = fmt("\n{}{}:", std::string(layout.indent, ' '), json_line(key));
    const auto closing = if_empty_.find_first_of("]}", if_empty_.find(member) + member.size());
    head_ = if_empty_.substr(0, closing);
    tail_ = fmt("\n{}{}", std::string(layout.indent, ' '), if_empty_.substr(closing));
}

std::string JsonListing::add(const Json& entry) {
    const auto text = json_lines(entry, layout_);
    const auto lines = split(trim(text), '\n');
    auto piece = head_.empty() ? "," : std::exchange(head_, {});
    for (const auto line : is_object_ ? std::span(lines).subspan(1, lines.size() - 2) : std::span(lines))
        (piece += '\n').append(layout_.indent * (is_object_ ? 1 : 2), ' ').append(line);
    return piece;
}

std::string JsonListing::finish() const { return head_.empty() ? tail_ : if_empty_; }

} // namespace stint::results
