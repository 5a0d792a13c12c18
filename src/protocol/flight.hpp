// What the controller keeps in the ledger of its dealings with an engine. New fields go last.
#pragma once

#include "protocol/mailbox.hpp"

namespace stint::protocol {

// Recorded before it is sent, and kept until nothing of it is left at the engine.
struct Flight {
    // A piece of news whose output is not yet on disk here, so it stays in the store.
    struct Unwritten {
        std::uint64_t serial = 0;
        std::string blob;
        std::string node;
    };
    struct Trial {
        std::uint32_t life = 0;
        std::uint32_t next_news = 0;
        std::string run;
        bool over = false;
        std::uint64_t taken = 0; // pieces of news, in all its lives; each has that count as its serial
        std::vector<Unwritten> unwritten;
        std::string changes; // the latest list
        std::uint64_t changes_serial = 0;
        std::optional<std::uint64_t> undelivered_since; // the serial of the first list that has not come home
        // Where it runs, and the member that last began or ended, which is told of conflicts.
        std::string node;
        TaskIndex member = 0;
        std::uint32_t reruns = 0;

        [[nodiscard]] bool is_delivered(std::uint64_t serial) const {
            return (unwritten.empty() || unwritten.front().serial > serial) &&
                   undelivered_since.value_or(serial + 1) > serial;
        }
    };
    Job job; // as it was handed over
    Packing packing;
    bool accepted = false;
    Orders told; // what its nodes know, less the members that have ended
    std::map<std::uint32_t, Trial> trials;
    Seconds kill_wait{};
    std::string receipt; // the id that the engine gave it, if it goes by its own
    std::optional<Pool> pool;
    std::optional<Instant> created; // absent if release 0.1.0 sent it
    Instant linked;                 // when its nodes were last given a link to the store
    std::uint32_t umask = 022;
    Words listings;             // that its manifest may name
    bool joins_streams = false; // in one file, which an engine must know where no agent opens them

    [[nodiscard]] const std::string& name() const { return job.handover.name; }
    [[nodiscard]] std::uint32_t trial_of(TaskIndex member) const {
        return members_of(job).position(member) / packing.tasks_per_trial;
    }
};

// A workspace as one identity last saw it.
struct Site {
    WorkspaceAddress address;
    std::string workspace; // its key
    std::string identity;
    std::string cluster;
    std::string sign_in;   // empty if the way to sign in has a secret
    Environment variables; // likewise
    std::vector<Partition> partitions;
    std::vector<Datastore> datastores;
    std::optional<Instant> history_from; // others' jobs that were created in this span are in the ledger
    Instant history_to;
    std::string region;
};

} // namespace stint::protocol
