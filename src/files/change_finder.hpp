// Finds what a running job has done to its folder, and puts the new bytes in the store.
#pragma once

#include "files/disk.hpp"
#include "files/objects.hpp"
#include "os/host.hpp"

#include <set>

namespace stint::files {

struct Tracked {
    Change change;
    Stamp stamp;                  // of `change.now` on this disk
    std::uint64_t changed_in = 0; // the serial of the last list in which it changed; zero while it is as given
    bool follows_home = false;    // it appeared there after the job was sent, and may change there again
    bool is_elsewhere = false;    // another node made it, and this disk had no room
};
using TrackedFiles = std::map<std::string, Tracked>;

struct FolderScope {
    Words mounts;    // what is mounted in the folder is no part of it
    Words returned;  // if any are named, only these folders go home
    Words unwatched; // what the engine keeps there
    // Files that go home by another way. Gives true also for a folder that is not ready to go.
    std::function<bool(const std::string& path, const struct stat& status)> is_set_aside;

    [[nodiscard]] bool returns(std::string_view path) const;
};

struct Findings {
    TrackedFiles updates; // those that differ in more than their stamp have `changed_in` set
    Words unreturned;     // outside the folders that go home
    Words excluded;
    Words unreadable;
};

class ChangeFinder {
public:
    ChangeFinder(std::string root, const FolderScope& scope) : root_(std::move(root)), scope_(&scope) {}

    // Until the `last` time, a file that is being written waits, unless it only grows.
    Result<Findings> find(const TrackedFiles& tracked, PieceWriter& writer, std::uint64_t serial, bool is_last);

private:
    struct Candidate {
        std::string path;
        struct stat status{};
        Tracked tracked;
    };
    enum class Reading : std::uint8_t { Done, NotNow, StillEmpty, Unreadable };

    bool is_wanted(const std::string& path, const struct stat& status, const Tracked* tracked, Findings& found) const;
    Result<Reading> read_file(Candidate& candidate, Version version, PieceWriter& writer, bool is_last);

    std::string root_;
    const FolderScope* scope_;
    std::set<std::pair<std::uint64_t, std::uint64_t>> being_written_;
    std::map<std::uint64_t, os::Tick> open_since_; // by inode
};

} // namespace stint::files
