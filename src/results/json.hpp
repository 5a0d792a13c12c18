// All our JSON is written by nlohmann's library.
#pragma once

#include "core/text.hpp"

#include <nlohmann/json.hpp>

namespace stint::results {

using Json = nlohmann::ordered_json;

struct JsonLayout {
    std::size_t indent = 2;
    bool is_tight = false; // with no space after a colon, as PBS and LSF have it
};

// Both are ASCII. A byte that is not UTF-8 becomes U+FFFD.
std::string json_line(const Json& value);
std::string json_lines(const Json& value, JsonLayout layout = {});

// An object, one of whose members is too large to hold. Each call gives the next piece of its text.
class JsonListing {
public:
    // `frame` has an empty array or object at `key`, and `entries` each become part of that.
    JsonListing(Json frame, const std::string& key, JsonLayout layout = {});

    // An element; or for an object, an object with one member.
    std::string add(const Json& entry);
    [[nodiscard]] std::string finish() const;

private:
    JsonLayout layout_;
    bool is_object_;
    std::string if_empty_;
    std::string head_; // until the first entry
    std::string tail_;
};

} // namespace stint::results
