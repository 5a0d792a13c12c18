#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::engines::remote {

// The patterns of .amlignore files, which are written as in .gitignore.
class IgnoreRules {
public:
    // `folder` is where the file is, relative to the top: empty, or ending in a slash.
    Result<> add(std::string_view text, const std::string& folder);
    [[nodiscard]] bool ignores(std::string_view path, bool is_folder) const;

private:
    struct Rule {
        std::string folder;
        Words parts;
        bool keeps = false;
        bool only_folders = false;
    };
    std::vector<Rule> rules_;
};

} // namespace stint::engines::remote
