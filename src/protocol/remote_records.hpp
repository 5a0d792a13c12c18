// What the controller keeps in the ledger of its dealings with a backend. New fields go last.
#pragma once

#include "protocol/mail_paths.hpp"

namespace stint::protocol {

// Recorded before it is published, and kept until nothing of it is left in the store.
struct OfferRecord {
    // A report whose output is not yet on disk here, so it stays in the store.
    struct Unwritten {
        std::uint64_t serial = 0;
        std::string blob;
        std::string node;
    };

    struct Undelivered {
        ChangeList list;
        std::uint64_t first_report = 0; // that had one of the lists which it stands for
        std::uint64_t report = 0;
    };

    struct Share {
        std::uint32_t life = 0;
        std::uint32_t next_report = 0;
        std::string worker; // that has claimed it, once that is known
        bool is_over = false;
        std::uint64_t taken = 0; // reports, in all its lives; each has that count as its serial
        std::vector<Unwritten> unwritten;
        std::vector<Undelivered> undelivered;
        std::uint64_t delivered_changes = 0; // the serial of the last list that has come home
        // Where it runs, and the task that last began or ended, which is told of conflicts.
        std::string node;
        TaskIndex task = 0;
        std::uint32_t reruns = 0;

        // The serial of the last report of which all is on disk, as is all of those before it.
        [[nodiscard]] std::uint64_t delivered() const {
            return std::min(unwritten.empty() ? taken : unwritten.front().serial - 1,
                            undelivered.empty() ? taken : undelivered.front().first_report - 1);
        }
    };

    enum class Stage : std::uint8_t { Unpublished, Standby, Ready, Closing };

    Job job; // as it was handed over
    Packing packing;
    Demand demand;
    OfferKey key;
    std::string folder; // of its orders, below the mail
    Stage stage = Stage::Unpublished;
    bool is_reserved = false; // once it is ready, only the workers of its own allocation take it
    bool is_rented = false;   // that allocation has been made
    bool has_claims = true;   // otherwise only the service can say that it will not start
    bool is_first_form = false;
    std::optional<Seconds> keep_warm; // of the workers that are rented for it
    Orders told;                      // what its nodes know, less the tasks that have ended
    std::map<std::uint32_t, Share> shares;
    std::vector<Wait> waits;
    std::optional<Seconds> longest_wait; // for those, if every job uses all its time
    Seconds kill_wait{};
    std::uint32_t umask = 022;
    Words listings;             // that it may name
    bool joins_streams = false; // in one file, which a backend must know where no agent opens them
    bool is_doubtful = false;   // the service may or may not have it, so it is recalled

    [[nodiscard]] const std::string& name() const { return key.name; }
    [[nodiscard]] std::uint32_t share_of(TaskIndex task) const {
        return tasks_of(job).position(task) / packing.tasks_per_share;
    }
};

// One job at the service. Recorded before it is asked for, and kept until it has ended.
struct AllocationRecord {
    struct Worker {
        std::uint32_t life = 0;
        std::uint32_t next_report = 0;
        WorkerReport last;
        bool is_waiting = false; // again, after a preemption
        bool is_stopped = false; // by the user
    };

    std::string name;
    std::string folder; // below the mail
    Job job;            // that it was rented for, which says what kind of nodes it has
    Packing packing;
    OfferKey first;
    bool is_reserved = false;
    bool has_manifest = true;
    std::optional<Seconds> keep_warm;
    std::optional<Seconds> time_limit;
    std::optional<Pool> pool;
    bool is_accepted = false;
    bool is_stopped = false; // its workers that start from now on leave at once
    std::string receipt;     // the id that the service gave it, if that goes by its own
    Instant created;
    Instant linked;                          // when its nodes were last given a link to the store
    std::map<std::uint32_t, Worker> workers; // that have been heard from, and are not over
    TaskSet unfinished;                      // workers

    [[nodiscard]] bool stays_warm() const { return keep_warm > Seconds{}; }
};

// One life of a worker, for listings and accounts.
struct WorkerUse {
    enum class State : std::uint8_t { Queued, Busy, Idle, Ended };

    std::string worker;
    std::uint32_t life = 0;
    std::string run;
    std::string workspace;
    std::string cluster;
    std::string partition;
    std::string account;
    Service service{};
    std::string node;
    MachineKind machine;
    double nodes = 1; // that it pays for
    State state = State::Queued;
    Instant began;
    Instant ended; // or the present
    Duration idle{};
    std::vector<JobId> jobs;
    std::optional<Instant> leaves; // if no work comes

    [[nodiscard]] Money cost() const {
        return Money::dollars(static_cast<double>(machine.hourly.value_or(Money{}).millionths) / 1e6 * nodes *
                              in_hours(ended - began));
    }
};

// For the jobs that jobs submit.
struct IdRange {
    JobId next{};
    JobId end{};
};

// A cluster as one identity last saw it.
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
    std::map<Service, IdRange> node_ids;
    std::vector<MachineKind> sizes; // that a job might be told of, as cheaper
    std::string studio;             // an origin
};

} // namespace stint::protocol
