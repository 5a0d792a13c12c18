#include "dialects/common/variable_lists.hpp"

namespace stint::dialects {

Words split_variable_list(std::string_view list, bool keeps_quotes) {
    Words entries(1);
    char quote = 0;
    for (const char letter : list) {
        const bool is_quote = quote != 0 ? letter == quote : letter == '"' || letter == '\'';
        if (is_quote) quote = quote != 0 ? '\0' : letter;
        if (quote == 0 && letter == ',') entries.emplace_back();
        else if (!is_quote || keeps_quotes) entries.back() += letter;
    }
    std::erase(entries, "");
    return entries;
}

std::string without_values(std::string_view list) {
    auto entries = split_variable_list(list);
    for (auto& entry : entries) {
        if (const auto equals = entry.find('='); equals != std::string::npos)
            entry.replace(equals + 1, std::string::npos, "...");
    }
    return join(entries, ",");
}

} // namespace stint::dialects
