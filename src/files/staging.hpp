#pragma once

#include "files/folder.hpp"
#include "files/objects.hpp"

#include <set>

namespace stint::files {

// Downloads files into a hidden folder beside their places, from which each can take its place in one step.
// What an interrupted try has left there is used again.
class Staging {
public:
    struct Wanted {
        const std::string* path = nullptr;
        const Version* version = nullptr;
        std::uint64_t from = 0; // the bytes before this are left out
    };

    // `owner` tells it from others that work in the same folder.
    Staging(Folder& folder, os::Store& store, std::string_view owner, Progress progress = {});

    // Gives the paths, below the folder, of those that it had to write.
    Result<Words> fetch(const std::vector<Wanted>& files);
    [[nodiscard]] std::string path_of(const Wanted& file) const { return folder_->path_of(name_of(file)); }
    void clear();

private:
    [[nodiscard]] std::string name_of(const Wanted& file) const;
    Result<> begin(const Wanted& file, std::vector<WantedPiece>& missing);

    Folder* folder_;
    os::Store* store_;
    std::string name_;
    Progress progress_;
    std::set<std::string> whole_;
};

} // namespace stint::files
