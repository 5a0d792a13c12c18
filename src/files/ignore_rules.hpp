#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::files {

// The patterns of .stintignore, .amlignore and .gitignore files, which are all written as git has them.
class IgnoreRules {
public:
    struct Verdict {
        bool keeps = false;
        std::string_view source;
    };

    // `folder` is where the file is, relative to the top: empty, or ending in a slash. `source` is its name, and a
    // literal.
    Result<> add(std::string_view text, const std::string& folder, std::string_view source);
    // That of the last pattern that matches.
    [[nodiscard]] std::optional<Verdict> judge(std::string_view path, bool is_folder) const;

private:
    struct Rule {
        Words parts;
        Verdict verdict;
        bool only_folders = false;
        std::string letters; // that a matching name must have in a row, which is quick to ask
    };
    struct File {
        std::string folder;
        std::vector<Rule> rules;
    };
    std::vector<File> files_;
};

} // namespace stint::files
