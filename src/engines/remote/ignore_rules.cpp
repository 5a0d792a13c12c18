#include "engines/remote/ignore_rules.hpp"

#include "core/saved_text.hpp"

#include <fnmatch.h>
#include <ranges>

namespace stint::engines::remote {
namespace {

// By the set of places reached, so that many ** cost no more than one.
bool matches(const Words& pattern, const Words& path) {
    std::vector<bool> reached(path.size() + 1);
    reached[0] = true;
    for (const auto& part : pattern) {
        std::vector<bool> next(path.size() + 1);
        for (std::size_t at = 0; at < path.size(); ++at) {
            if (part != "**") next[at + 1] = reached[at] && fnmatch(part.c_str(), path[at].c_str(), 0) == 0;
            else next[at + 1] = next[at] = next[at] || reached[at];
        }
        reached = std::move(next);
    }
    return reached.back();
}

} // namespace

Result<> IgnoreRules::add(std::string_view text, const std::string& folder) {
    if (looks_like_utf16(text)) return fail(Fault::Refused, "it is saved as UTF-16; save it as UTF-8");
    for (const auto& saved : split_list(without_byte_order_mark(text), "\r\n")) {
        auto line = trim(saved);
        if (line.empty() || line.starts_with('#')) continue;
        Rule rule{.folder = folder, .keeps = line.starts_with('!'), .only_folders = line.ends_with('/')};
        line.remove_prefix(rule.keeps ? 1 : 0);
        rule.parts = split_list(line, "/");
        if (rule.parts.size() == 1 && !line.starts_with('/')) rule.parts.insert(rule.parts.begin(), "**");
        std::erase(rule.parts, ".");
        rules_.push_back(std::move(rule));
    }
    return {};
}

bool IgnoreRules::ignores(std::string_view path, bool is_folder) const {
    for (const auto& rule : std::views::reverse(rules_)) {
        if ((is_folder || !rule.only_folders) && path.starts_with(rule.folder) &&
            matches(rule.parts, split_list(path.substr(rule.folder.size()), "/"))) {
            return !rule.keeps;
        }
    }
    return false;
}

} // namespace stint::engines::remote
