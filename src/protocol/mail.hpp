// How the controller and rented nodes talk, when neither can reach the other: through a store. A job can outlast an
// upgrade, so these only grow at their ends. mail_paths.hpp says where each is kept.
//
// An offer is a job, or some tasks of an array; a plain job is task 0. A share is one worker's part of an offer, and
// is run by the worker that claims it. Workers and shares have a new life after each preemption.
#pragma once

#include "core/cluster.hpp"
#include "protocol/agent_messages.hpp"

#include <map>

namespace stint::protocol {

struct Packing {
    MachineKind machine;
    std::uint32_t shares = 1;
    std::uint32_t tasks_per_share = 1;
    std::uint32_t slots = 1; // tasks at once in a share
    std::uint32_t shares_at_once = 1;
    std::optional<Seconds> share_limit; // if every task uses all its time
    std::uint32_t sharers = 1;          // workers that fit on a node, where the service puts several there
    std::uint32_t pool_slots = 1;       // that a worker takes of a Batch node's
};

// What a share takes of a worker.
struct Demand {
    bool is_whole = true; // all of it; otherwise what follows
    std::uint32_t cpus = 0;
    Mebibytes memory;
    std::uint32_t gpus = 0;
    std::optional<Seconds> time; // with that for starting and for files; absent if there is no limit
    Bytes disk;                  // for its copy of the folder
    bool has_copy = false;
};

// Opens a container of blobs to a node.
struct Link {
    std::string url;
    Words signatures; // queries, any of which will do while the key that made it lasts
    Instant expires;

    [[nodiscard]] std::string to(std::string_view blob) const { return fmt("{}/{}?{}", url, blob, signatures.at(0)); }
    [[nodiscard]] std::string to_all() const { return fmt("{}?{}", url, signatures.at(0)); }
};

// What a node copies, where the service cannot mount it.
struct BlobFolder {
    Link link;
    std::string path;
};

// Where an offer and its claims are.
struct OfferKey {
    std::string name;
    std::string queue;
    bool is_listed = false; // in its queue. Otherwise only the workers of its own allocation know of it.
};

// An offer that another waits for.
struct AwaitedOffer {
    OfferKey key;
    TaskSet tasks;
    std::uint32_t tasks_per_share = 1;
    TaskSet awaited;
    bool shares_folder = false;
};

// One term of a job's dependencies, as a worker can judge it.
struct Wait {
    std::vector<AwaitedOffer> offers;
    bool has_failure = false; // among the tasks that had ended already
};

// What a job may submit while the controller cannot be asked.
struct SubmissionTerms {
    Partition partition; // with no nodes
    std::uint32_t nodes = 0;
    std::optional<Seconds> default_time;
    std::optional<Money> max_cost;
    bool needs_approval = false; // so it waits for the controller
    JobId next_id{};
    JobId end_of_ids{};
};

// The state of a folder at home.
struct FolderState {
    std::string listing;
    Instant listed;
};

struct Offer {
    Job job;
    Packing packing;
    Demand demand;
    OfferKey key;
    std::string script;
    Inheritance inheritance;
    std::string prolog;
    std::string epilog;
    Seconds kill_wait{};
    Metering metering;
    std::string call;     // a job's other nodes prove themselves to its first with this,
    std::string response; // and it to them with this
    FolderState folder;
    Words stayed;            // what that left out
    bool is_standby = false; // a worker takes it only if the controller does not answer
    std::vector<Wait> waits; // by term, for one on standby
    bool is_from_node = false;
    SubmissionTerms terms;
    std::vector<SavedChanges> inherited; // to `folder`, by the job that submitted it and by others before
};

// What an allocation's workers start from.
struct Manifest {
    std::string allocation;
    Service service{};
    MachineKind machine;
    std::uint32_t nodes = 1; // of each worker
    std::uint32_t workers = 1;
    OfferKey first;                   // the offer that it was rented for
    bool is_reserved = false;         // worker N runs share N of that; otherwise any worker of the queue may
    std::optional<Seconds> keep_warm; // absent if a worker runs nothing else
    std::optional<Seconds> time_limit;
    std::string mail; // prefixes in the store
    std::string files;
    Link link;                                // for a node that reaches the store by itself
    std::map<std::string, BlobFolder> copies; // by the mount's path
};

// What the controller wants of a queue's workers.
struct QueueOrders {
    std::optional<Instant> yields_after; // others wait for the nodes, so no worker idles or takes a later offer
    Words stopped;                       // workers that take nothing more

    bool operator==(const QueueOrders&) const = default;
};

struct SignalOrder {
    TaskIndex task = 0;
    Signal signal;
};

// What the controller wants of an offer. But for the signals, each takes the place of all that came before.
struct Orders {
    TaskSet wanted; // any other task is stopped, or never started
    TaskSet recalled;
    std::map<TaskIndex, Directive> directives; // where they differ from the offer
    std::vector<SignalOrder> signals;
    std::uint64_t number = 0;
    std::map<TaskIndex, std::string> tunnels;
    bool is_from_node = false; // it only adds its directives
};

// Without --datamover=sync, only these folders come back.
enum class Returned : std::uint8_t { Outputs, Results };

constexpr std::string_view name_of(Returned folder) {
    return folder == Returned::Results ? "perun_results" : "outputs";
}

// Of a stream. A node of release 0.1.0 also sends files so, and only those have a name and a folder.
struct FilePiece {
    std::string name;
    std::uint64_t offset = 0;
    std::string bytes;
    Returned folder = Returned::Outputs;
    bool starts_anew = false; // the job has emptied the file
    bool is_removed = false;

    [[nodiscard]] bool is_empty() const { return bytes.empty() && !starts_anew && !is_removed; }
};

struct TaskStart {
    Placement placement;
    Instant time;
};

// In the order in which they are to be taken.
struct TaskReport {
    TaskIndex task = 0;
    bool preempted = false;
    std::optional<TaskStart> start;
    std::vector<Step> steps;
    FilePiece output;
    FilePiece error;
    std::optional<Outcome> outcome;
    bool returned = false;         // it has not started, and will not here
    std::vector<Profile> profiles; // taken before the outcome
    std::optional<Outcome> ending; // its script has ended, and its files are still going up
    Words warnings;                // for its error file
    std::uint32_t reruns = 0;      // after preemptions
};

// All that a share has changed in its folder so far.
struct ChangeList {
    std::string name;
    std::uint64_t serial = 0;
    std::vector<SavedChanges> after; // those of others that it builds on, which must come home first
    bool is_built_on = false;        // so a later one cannot take its place
};

// Of one share.
struct Report {
    std::string run; // the service's name for its worker
    std::vector<FilePiece> files;
    std::vector<TaskReport> tasks;
    bool is_last = false;
    std::optional<ChangeList> changes; // if there is a new one
    std::string worker;
};

struct ShareId {
    std::string offer;
    std::uint32_t share = 0;

    auto operator<=>(const ShareId&) const = default;
};

// Each takes the place of those before it in the same life.
struct WorkerReport {
    std::string run;
    std::string node;
    Instant began;
    Instant time;
    std::optional<Instant> deadline; // by which its jobs must have ended
    std::vector<ShareId> held;
    bool takes_more = false;
    bool shares_node = true;
    std::optional<Instant> idle_since;
    Duration idle_before{};
    bool has_left = false;
    std::map<ShareId, std::string> failures; // shares that it could not run, with why
};

// A share's own record, to carry on from after a preemption. The last one says how it ended.
struct ShareJournal {
    struct Entry {
        std::uint32_t starts = 0;
        std::optional<Outcome> outcome;
        bool returned = false;
        std::optional<TaskStart> start;
    };

    std::uint32_t lives = 0;
    std::map<TaskIndex, Entry> tasks;
    SavedChanges changes;
    FolderState folder;                  // that it began with,
    std::vector<SavedChanges> inherited; // and the changes of the jobs that it waited for, oldest first
    bool has_submitted = false;
};

// For the job that submitted it.
struct ChildResult {
    Job job;
    ShareJournal journal;
    Environment streams; // by path, unless they are large
};

// From a command in a job.
struct NodeRequest {
    std::string envelope;
    std::optional<Offer> submitted; // in place of that
    bool is_offered = false;        // to workers too
    std::string reply_to;           // empty if no reply is wanted
    Words replies_read;
    std::optional<Instant> expires; // after which its command has said that it failed
};

TaskSet tasks_of(const Job& job);
TaskSet tasks_of_share(const Job& job, const Packing& packing, std::uint32_t share);
// The task as a job in its own right.
Job task_of(const Job& job, TaskIndex task);
// Is a stream with this path written there by the node? Any other is sent in reports.
bool is_written_by_node(const JobSpec& spec, std::string_view path);
// Empty if all of the working directory comes back.
Words returned_folders(const JobSpec& spec);
// For a terminal, and for the job's error file.
std::string withheld_warning(const Words& variables);
// It begins the names of the objects that hold a share's files.
std::string writer_of(std::string_view offer, std::uint32_t share);

} // namespace stint::protocol
