#include "files/ignore_rules.hpp"

#include "core/saved_text.hpp"

#include <fnmatch.h>
#include <ranges>

namespace stint::files {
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

// The first run of letters that stand for themselves.
std::string plain_letters(std::string_view part) {
    part.remove_prefix(std::min(part.size(), part.find_first_not_of("*?")));
    return std::string(part.substr(0, part.find_first_of("*?[\\")));
}

} // namespace

Result<> IgnoreRules::add(std::string_view text, const std::string& folder, std::string_view source) {
    const auto plain = saved_text(text);
    if (!plain) return fail(Fault::Refused, plain.error().what);
    auto& rules = files_.emplace_back(folder).rules;
    for (const auto& saved : split_list(*plain, "\r\n")) {
        auto line = trim(saved);
        if (line.empty() || line.starts_with('#')) continue;
        Rule rule{.verdict = {line.starts_with('!'), source}, .only_folders = line.ends_with('/')};
        line.remove_prefix(rule.verdict.keeps ? 1 : 0);
        rule.parts = split_list(line, "/");
        if (rule.parts.size() == 1 && !line.starts_with('/')) rule.parts.insert(rule.parts.begin(), "**");
        std::erase(rule.parts, ".");
        if (rule.parts.empty()) continue;
        rule.letters = plain_letters(rule.parts.back());
        rules.push_back(std::move(rule));
    }
    return {};
}

std::optional<IgnoreRules::Verdict> IgnoreRules::judge(std::string_view path, bool is_folder) const {
    const auto name = path.substr(path.rfind('/') + 1);
    for (const auto& [folder, rules] : std::views::reverse(files_)) {
        if (!path.starts_with(folder)) continue;
        for (const auto& rule : std::views::reverse(rules)) {
            if ((is_folder || !rule.only_folders) && name.contains(rule.letters) &&
                matches(rule.parts, split_list(path.substr(folder.size()), "/")))
                return rule.verdict;
        }
    }
    return std::nullopt;
}

} // namespace stint::files
