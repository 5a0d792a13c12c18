// What a job on rented nodes has beside the rest. Stored: new fields and values go last.
#pragma once

#include "core/cluster.hpp"
#include "core/task_set.hpp"
#include "core/text.hpp"

namespace stint {

// The Azure ML experiment that a job is filed under, unless it names one.
inline constexpr std::string_view own_experiment = "stint";
// As an environment's name, it stands for the conda or virtual environment of the shell that submits.
inline constexpr std::string_view active_environment = "active";

struct WorkspaceAddress {
    std::string subscription;
    std::string resource_group;
    std::string workspace;
    std::string cloud; // empty for the public one
    Service service{}; // for Batch, `workspace` is the account; for Slurm, the cluster
};

struct Datastore {
    std::string name;
    std::string account;
    std::string container; // or file share
    std::string endpoint;
    bool has_secret = false;
};

// A share, which the job sees at the same path as the shell that submitted it, or data that it asked for.
struct Mount {
    std::string path;
    std::string source; // DATASTORE/PATH, SERVER:/EXPORT, azureml:ASSET:VERSION, or a blob URL
    bool is_nfs = false;
    bool is_requested = false; // by --mount or the config
    bool is_read_only = false;

    [[nodiscard]] bool holds(std::string_view file) const {
        return file.starts_with(path) &&
               (file.size() == path.size() || path.ends_with('/') || file[path.size()] == '/');
    }
};

enum class DataMover : std::uint8_t { Automatic, None, Simple, Datastore, Nfs, Sync };

// The changes that some jobs had made to their copy of a folder at one time.
struct SavedChanges {
    std::string offer;
    std::uint32_t share = 0;
    std::uint64_t serial = 0;
    std::string list; // its name in the store; empty if there were none
};

// The job that submitted this one from its node.
struct Parent {
    JobId job{};
    std::optional<TaskIndex> task;
    SavedChanges changes;
    std::vector<SavedChanges> results; // the latest that it had taken in, of the jobs that it had submitted
};

// A conda or virtual environment that goes with a job.
struct Software {
    struct Part {
        std::string path;
        std::string listing; // of that folder, or of a file's
        bool is_file = false;
        bool is_of_system = false; // so a node that has its own keeps that
    };

    std::string prefix; // empty if there is none
    bool is_conda = false;
    std::vector<Part> parts;
};

// A second path for something that the job has anyway.
struct Bind {
    std::string source;
    std::string path;
    bool is_read_only = false;
    bool is_folder = true;
};

// As whom Azure ML reaches the storage that it mounts, where a datastore has no credential.
enum class JobIdentity : std::uint8_t { Unnamed, User, Managed };

struct CloudSpec {
    std::string workspace; // its key; empty for a job on this machine
    std::string identity;  // whose credentials it runs under
    std::string environment;
    std::string image;
    DataMover mover = DataMover::Automatic;
    std::vector<Mount> mounts;
    std::string snapshot;     // as `listing`, in release 0.1.0's form
    std::string foreign_user; // who submitted it, if that was done by other means
    Service service{};
    std::string listing;         // of the copy that `simple` took of the working directory
    Words stayed;                // what that left out
    Words withheld;              // variables that the script mentions, and does not get
    bool is_home_folder = false; // so it is not sent
    std::optional<Parent> parent;
    std::string folder;            // that is copied, where that is a parent's and so may hold the working directory
    std::string named_environment; // as the job or the config has it, which may be a file
    Software software;
    std::vector<Bind> binds;
    JobIdentity job_identity = JobIdentity::Unnamed;
    std::string experiment;

    [[nodiscard]] std::string_view filed_under() const { return experiment.empty() ? own_experiment : experiment; }
};

// The rented machines that a run was on.
struct Lease {
    MachineKind machine;        // with the list price of that day
    std::uint32_t sharers = 1;  // how many such runs a node had room for
    std::string run;            // the service's name for what held the nodes, which sharers have in common
    std::optional<double> part; // of each node, where jobs of any size shared it

    // Of a dollar, for the run's part of a node at the list price.
    [[nodiscard]] double hourly_millionths() const {
        return static_cast<double>(machine.hourly.value_or(Money{}).millionths) * part.value_or(1.0 / sharers);
    }
};

// Always an estimate.
struct Cost {
    Money amount;
    std::string basis; // where the price is from
};

// A job that an engine has, or is about to be sent, under a name of the engine's own.
struct Handover {
    std::string name;
    bool recalled = false;          // it was held or changed, so it must come back without starting
    std::optional<Seconds> longest; // the engine ends it soon after this, whatever its time limit becomes
    // A node must know its tasks' ids, so they are set aside at once. The last task keeps the record's.
    TaskSet tasks;
    JobId first_id{};
    JobId last_id{};

    [[nodiscard]] JobId id_of(TaskIndex task) const {
        return task == tasks.back() ? last_id : JobId{std::to_underlying(first_id) + tasks.position(task)};
    }
};

} // namespace stint
