// What a job on rented nodes has beside the rest. Stored: new fields and values go last.
#pragma once

#include "core/cluster.hpp"
#include "core/task_set.hpp"
#include "core/text.hpp"

namespace stint {

// The Azure ML experiment that our jobs are filed under.
inline constexpr std::string_view own_experiment = "stint";

struct WorkspaceAddress {
    std::string subscription;
    std::string resource_group;
    std::string workspace;
    std::string cloud;                  // empty for the public one
    Service service = Service::AzureMl; // for Batch, `workspace` is the account; for Slurm, the cluster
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

struct CloudSpec {
    std::string workspace; // its key; empty for a job on this machine
    std::string identity;  // whose credentials it runs under
    std::string environment;
    std::string image;
    DataMover mover = DataMover::Automatic;
    std::vector<Mount> mounts;
    std::string snapshot; // as `listing`, in release 0.1.0's form
    std::string stranger; // who submitted it, if that was done by other means
    Service service = Service::AzureMl;
    std::string listing;         // of the copy that `simple` took of the working directory
    Words stayed;                // what that left out
    Words withheld;              // variables that the script mentions, and does not get
    bool is_home_folder = false; // so it is not sent
};

// The rented machines that a run was on.
struct Lease {
    MachineKind machine;       // with the list price of that day
    std::uint32_t sharers = 1; // how many such runs a node had room for
    std::string run;           // the engine's name for what held the nodes, which sharers have in common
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
