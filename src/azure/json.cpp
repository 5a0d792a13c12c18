#include "azure/json.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <azure/core/datetime.hpp>
#include <ctime>

namespace stint::azure {

Json parse_json(std::string_view text) {
    auto value = Json::parse(text, nullptr, false);
    return value.is_discarded() ? Json() : value;
}

std::string json_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

const Json& at(const Json& value, std::string_view path) {
    static const Json nothing;
    const auto* here = &value;
    for (const auto key : split(path, '.')) {
        if (!here->is_object()) return nothing;
        const auto member = here->find(key);
        if (member == here->end()) return nothing;
        here = &*member;
    }
    return *here;
}

std::string text_at(const Json& value, std::string_view path) {
    const auto& found = at(value, path);
    return found.is_string() ? found.get<std::string>() : "";
}

std::optional<double> number_at(const Json& value, std::string_view path) {
    const auto& found = at(value, path);
    return found.is_number() ? found.get<double>() : parse_number<double>(text_at(value, path));
}

std::uint32_t count_at(const Json& value, std::string_view path) {
    return static_cast<std::uint32_t>(std::clamp(number_at(value, path).value_or(0), 0.0, 1e9));
}

const Json::array_t& list_at(const Json& value, std::string_view path) {
    static const Json::array_t nothing;
    const auto& found = at(value, path);
    return found.is_array() ? found.get_ref<const Json::array_t&>() : nothing;
}

std::optional<Instant> parse_timestamp(std::string_view text) {
    if (text.empty() || text.starts_with("0001")) return std::nullopt;
    try {
        const auto time = Azure::DateTime::Parse(std::string(text), Azure::DateTime::DateFormat::Rfc3339);
        return std::chrono::floor<Duration>(static_cast<std::chrono::system_clock::time_point>(time));
    } catch (const std::invalid_argument&) {
        return std::nullopt;
    }
}

std::string format_timestamp(Instant instant, const char* pattern) {
    const std::time_t seconds = epoch_seconds(instant);
    std::tm parts{};
    std::string text(64, '\0');
    text.resize(std::strftime(text.data(), text.size(), pattern, gmtime_r(&seconds, &parts)));
    return text;
}

} // namespace stint::azure
