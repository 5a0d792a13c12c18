#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::node {

// A job's files on a node that does not see the submitter's. Lists go by their names in the store.
// But for the first three, calls wait for the store, come one at a time, and are safe to repeat after a failure.
class WorkDir {
public:
    WorkDir() = default;
    WorkDir(const WorkDir&) = delete;
    WorkDir& operator=(const WorkDir&) = delete;
    virtual ~WorkDir() = default;

    // Where the job works. Empty if that is on a share.
    [[nodiscard]] virtual std::string place() const = 0;
    // What every job here is told as it begins.
    [[nodiscard]] virtual Words warnings() const = 0;
    // Shows a job its own output at the path that it has at home, if that is in the folder.
    virtual void show_stream(const std::string& path, const std::string& stand_in) = 0;

    // `changes` are those that an earlier life had saved.
    virtual Result<> fill(const std::string& changes) = 0;
    virtual Result<> take_additions(bool has_begun) = 0;

    enum class Moment : std::uint8_t {
        Running,
        JobEnded, // and others may still run
        Last,
    };
    struct Saved {
        std::string changes; // all so far; empty while there are none
        Words warnings;      // each is given once
        Words at_end;        // for every job that ends now
    };
    virtual Result<Saved> save(Moment moment) = 0;

    // Between a job's nodes: see files/replica.hpp.
    virtual Result<std::string> share() = 0;
    virtual Result<std::uint64_t> merge(const std::string& node, const std::string& changes) = 0;
    virtual Result<> follow(const std::string& listing, std::uint64_t merged) = 0;
};

} // namespace stint::node
