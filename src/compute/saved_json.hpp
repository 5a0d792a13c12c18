// JSON as people save it for Resource Manager, which is laxer than the standard.
#pragma once

#include "azure/json.hpp"
#include "core/error.hpp"

namespace stint::compute {

using azure::Json;

// Takes comments, trailing commas, strings of several lines, a byte order mark, PowerShell's UTF-16, and members
// that were copied without their braces. Refuses a key that is given twice.
Result<Json> parse_saved_json(std::string_view bytes);

// As azure::at, for keys in any case.
const Json& member(const Json& value, std::string_view path);
// Trimmed. Empty if it is absent, or not text.
std::string text_member(const Json& value, std::string_view path);
// A string as it is, and anything else as JSON.
std::string as_text(const Json& value);

} // namespace stint::compute
