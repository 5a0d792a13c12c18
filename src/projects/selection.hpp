// Which of a folder's files go up.
#pragma once

#include "files/delivery.hpp"

namespace stint::projects {

struct Selected {
    std::string path;
    struct stat status{}; // of the target, for a link that is followed
    bool is_result = false;
};

struct Selection {
    std::vector<Selected> files;
    Words stayed; // a line for each reason
    bool is_over_limit = false;
};

struct SelectionTerms {
    std::string folder;
    Words left_out; // absolute paths
    std::map<std::string, files::Origin, std::less<>> origins;
    // A file that has gone up before need not be searched for keys again.
    std::function<bool(const std::string& path, const struct stat& status)> is_known;
};

Result<Selection> select_files(const SelectionTerms& terms);
// Links stay links. It fails past the limits for software.
Result<Selection> select_software(const std::string& folder, const std::function<bool(const std::string& path)>& goes);

// Such a folder has far more in it than a project.
bool is_home_or_system_folder(const std::string& folder, const std::string& home);

} // namespace stint::projects
