#pragma once

#include "core/text.hpp"

#include <cstdint>

namespace stint::dialects {

// Writes JSON as PBS and LSF lay it out: a member to a line, with no space after the colon. It is valid whatever
// bytes the keys and values hold: one that is not UTF-8 becomes U+FFFD.
// A `key` is used inside an object, and ignored anywhere else.
class JsonWriter {
public:
    explicit JsonWriter(std::size_t indent) : indent_(indent) {}

    void open_object(std::string_view key = {}) { open(key, '{', '}'); }
    void open_array(std::string_view key = {}) { open(key, '[', ']'); }
    // The last to close ends the line.
    void close();

    void text(std::string_view key, std::string_view value);
    void number(std::string_view key, std::int64_t value);
    // A number if JSON reads it as one and would write it back the same, and otherwise a string.
    void number_or_text(std::string_view key, std::string_view value);

    // What has been written since the last call.
    std::string take();

private:
    void open(std::string_view key, char opening, char closing);
    void begin_value(std::string_view key);
    void new_line();

    std::size_t indent_;
    std::string text_;
    std::string closers_; // of all that is open, outermost first
    bool has_members_ = false;
};

} // namespace stint::dialects
