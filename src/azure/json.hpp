// Reading Azure's answers, in which any field may be missing, null or of another type.
#pragma once

#include "core/units.hpp"

#include <nlohmann/json.hpp>
#include <optional>

namespace stint::azure {

using Json = nlohmann::json;

// Null if the text is not JSON.
Json parse_json(std::string_view text);
// Bytes that are not UTF-8 are replaced.
std::string json_text(const Json& value);

// `path` is as in "properties.scaleSettings.maxNodeCount". Null if there is nothing there.
const Json& at(const Json& value, std::string_view path);
std::string text_at(const Json& value, std::string_view path);
std::optional<double> number_at(const Json& value, std::string_view path);
// Zero if it is absent.
std::uint32_t count_at(const Json& value, std::string_view path);
const Json::array_t& list_at(const Json& value, std::string_view path);

// With any number of decimals, and a zone or none. .NET's year 1 means no time.
std::optional<Instant> parse_timestamp(std::string_view text);
// In UTC. `pattern` is strftime's.
std::string format_timestamp(Instant instant, const char* pattern);

} // namespace stint::azure
