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

    struct Start {
        std::string listing;
        std::vector<std::pair<std::string, std::string>>
            inherited;       // the Changes of earlier jobs, each after who made them
        std::string changes; // that an earlier attempt had saved
        bool is_used =
            false; // by another job, so what is there is kept only where it is wanted. Otherwise it is nobody's.
    };
    Result<> fill(const Start& start);
    // Takes in another job's Changes as if they had been given. Where this one has changed the same, the two meet at
    // home.
    Result<> take_in(const std::string& source, const std::string& changes);
    // Takes only the files in them that are not here.
    Result<> take_new(const std::string& changes);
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
    // In replica_start.cpp.
    Result<> keep_only(const std::map<std::string, std::optional<Version>>& versions);
    Result<> take_in(const std::string& source, const Changes& theirs);
    Result<> append(const std::string& source, const std::vector<Arrival>& arrivals);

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
    std::map<std::string, Change> appending_;                     // of another job, by path, until the result is stored
    std::map<std::string, Origin> origins_;
    std::set<std::string> said_;
    Words warnings_;
};

} // namespace stint::files
