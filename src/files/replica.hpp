#pragma once

#include "files/change_finder.hpp"
#include "files/delivery.hpp"

namespace stint::files {

// A node's copy of a folder. All the jobs and tasks that work in it share it, as they would a disk.
// Lists go by their names in the store. Every call waits for the store, and is safe to repeat after a failure.
class Replica {
public:
    // `writer` begins the names of its objects.
    Replica(std::string root, os::Store& store, std::string writer, FolderScope scope);
    Replica(const Replica&) = delete;
    Replica& operator=(const Replica&) = delete;

    // Fills it from a Listing, and the Changes that an earlier attempt had saved. What is there already is nobody's.
    Result<> fill(const std::string& listing, const std::string& changes);
    // Takes in a Listing of the files that have appeared at home. `has_begun` if a job is at work.
    Result<> add(const std::string& listing, bool has_begun);

    struct Saved {
        std::string changes; // all so far; empty while there are none
        std::uint64_t serial = 0;
        Words notes; // on what does not go home
    };
    Result<Saved> save(bool is_last);

    // A job's first node stands in for the shared disk. It merges the others' Changes, and they follow its Listing.
    Result<std::string> share();
    // Gives the serial of those changes.
    Result<std::uint64_t> merge(const std::string& node, const std::string& changes);
    // `merged` is the serial of the last of this node's changes that the listing takes in.
    Result<> follow(const std::string& listing, std::uint64_t merged);

    // Of conflicts and failures, each once.
    Words take_warnings() { return std::exchange(warnings_, {}); }

private:
    class Record;

    // Puts versions that come from upstream in place. An absent one is removed.
    Result<> receive(const std::map<std::string, std::optional<Version>>& versions,
                     const std::function<void(Tracked&)>& mark);
    [[nodiscard]] bool is_untouched(const std::string& path, const Tracked* tracked) const;
    void pass_on(const Arrival& arrival);

    std::string root_;
    os::Store* store_;
    std::string writer_;
    FolderScope scope_;
    ChangeFinder finder_;
    TrackedFiles tracked_;
    KnownPieces stored_; // beside those of the tracked files
    Saved saved_;
    bool has_unsaved_ = false;
    std::string shared_;
    std::map<std::string, std::map<std::string, Change>> merged_; // by node and path
    std::map<std::string, Origin> origins_;
    std::set<std::string> said_;
    Words warnings_;
};

} // namespace stint::files
