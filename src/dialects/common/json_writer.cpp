#include "dialects/common/json_writer.hpp"

#include "results/exports.hpp"

#include <utility>

namespace stint::dialects {
namespace {

// More would not survive a reader that keeps numbers as doubles.
constexpr std::size_t most_digits = 15;

bool is_plain_number(std::string_view text) {
    if (text == "-0") return false;
    if (text.starts_with('-')) text.remove_prefix(1);
    const auto [whole, fraction] = cut(text, '.');
    const auto is_digits = [](std::string_view part) {
        return !part.empty() && part.find_first_not_of(digits) == std::string_view::npos;
    };
    if (text.size() > most_digits || !is_digits(whole) || (whole.size() > 1 && whole[0] == '0')) return false;
    return !fraction || (is_digits(*fraction) && !fraction->ends_with('0'));
}

} // namespace

void JsonWriter::new_line() {
    text_ += '\n';
    text_.append(closers_.size() * indent_, ' ');
}

void JsonWriter::begin_value(std::string_view key) {
    if (closers_.empty()) return;
    if (std::exchange(has_members_, true)) text_ += ',';
    new_line();
    if (closers_.back() == '}') (text_ += results::json_string(key)) += ':';
}

void JsonWriter::open(std::string_view key, char opening, char closing) {
    begin_value(key);
    text_ += opening;
    closers_ += closing;
    has_members_ = false;
}

void JsonWriter::close() {
    const char closing = closers_.back();
    closers_.pop_back();
    new_line();
    text_ += closing;
    has_members_ = true;
    if (closers_.empty()) text_ += '\n';
}

void JsonWriter::text(std::string_view key, std::string_view value) {
    begin_value(key);
    text_ += results::json_string(value);
}

void JsonWriter::number(std::string_view key, std::int64_t value) {
    begin_value(key);
    text_ += std::to_string(value);
}

void JsonWriter::number_or_text(std::string_view key, std::string_view value) {
    begin_value(key);
    text_ += is_plain_number(value) ? value : results::json_string(value);
}

std::string JsonWriter::take() { return std::exchange(text_, {}); }

} // namespace stint::dialects
