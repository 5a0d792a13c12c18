#pragma once

#include "core/error.hpp"
#include "protocol/mail.hpp"

namespace stint::node {

// A job's files on a node that does not see the submitter's. Lists go by their names in the store.
// From `fill` on, calls wait for the store, come one at a time, and are safe to repeat after a failure.
class WorkDir {
public:
    WorkDir() = default;
    WorkDir(const WorkDir&) = delete;
    WorkDir& operator=(const WorkDir&) = delete;
    virtual ~WorkDir() = default;

    // Where the copy of the folder is. Empty if the job works on a share.
    [[nodiscard]] virtual std::string place() const = 0;
    // The share that it works on, if that is at `source` for want of its own path.
    [[nodiscard]] virtual Mount moved_share() const = 0;
    // What every job here is told as it begins.
    [[nodiscard]] virtual Words warnings() const = 0;
    // Shows a job some output at the path that it has at home, if that is in the folder.
    virtual void show_stream(const std::string& path, const std::string& stand_in) = 0;
    // Removes what was made outside the runner's folder. `keeps_copy` for the worker's next job.
    virtual void clear_away(bool keeps_copy) const = 0;

    // With the folder and the changes that the journal names.
    virtual Result<> fill(const protocol::ShareJournal& journal) = 0;
    virtual Result<> take_additions(bool has_begun) = 0;
    // Those of a job that this one has submitted.
    virtual Result<> take_results(const SavedChanges& changes) = 0;

    enum class Moment : std::uint8_t {
        Running,
        JobEnded, // and others may still run
        Last,
    };
    struct Saved {
        std::string changes; // all so far; empty while there are none
        Words warnings;      // each is given once
        Words at_end;        // for every job that ends now
        std::uint64_t serial = 0;
    };
    virtual Result<Saved> save(Moment moment) = 0;

    // Between a job's nodes: see files/replica.hpp.
    virtual Result<std::string> share() = 0;
    virtual Result<std::uint64_t> merge(const std::string& node, const std::string& changes) = 0;
    virtual Result<> follow(const std::string& listing, std::uint64_t merged) = 0;
};

} // namespace stint::node
