// How the controller and a rented node talk, when neither can reach the other: through numbered files in
// a store. A job can outlast an upgrade, so these only grow at their ends.
//
//   desk/manifest               what to run
//   desk/orders/NUMBER          what the controller wants now
//   desk/logbook.TRIAL          the node's own, to carry on from after a preemption
//   news/TRIAL.LIFE.NUMBER.KIND what happened; removed once it is in the ledger, and its output on disk
//
// A flight is one job at the engine: a job of ours, or some tasks of an array. Those are its members, and
// a plain job is member 0. A trial is one node's share of them; it has a new life after each preemption.
#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::protocol {

struct Packing {
    MachineKind machine;
    std::uint32_t trials = 1;
    std::uint32_t tasks_per_trial = 1;
    std::uint32_t slots = 1; // tasks at once on a node
    std::uint32_t trials_at_once = 1;
    std::optional<Seconds> trial_limit; // if every task uses all its time
    std::uint32_t sharers = 1;          // trials that fit on a node, where the engine puts several there
    std::uint32_t pool_slots = 1;       // that a trial takes of a Batch node's
};

// Opens a container of blobs to a node.
struct Link {
    std::string url;
    std::string signature; // a query

    [[nodiscard]] std::string to(std::string_view blob) const { return fmt("{}/{}?{}", url, blob, signature); }
    [[nodiscard]] std::string to_all() const { return fmt("{}?{}", url, signature); }
};

// What a node copies, where the engine cannot mount it.
struct BlobFolder {
    Link link;
    std::string path;
};

struct Manifest {
    Job job;
    Packing packing;
    std::string script;
    Inheritance inheritance;
    std::string prolog;
    std::string epilog;
    Seconds kill_wait{};
    std::string call;     // a job's other nodes prove themselves to its first with this,
    std::string response; // and it to them with this
    Metering metering;
    // For a node that reaches the store by itself: the link, and the prefixes in it.
    Link link;
    std::string desk;
    std::string news;
    std::string files;
    std::map<std::string, BlobFolder> copies; // by the mount's path
    std::string listing;                      // of the working directory
    Instant listed;
    Words stayed; // what that left out
};

struct SignalOrder {
    TaskIndex member = 0;
    Signal signal;
};

// But for the signals, each takes the place of all that came before.
struct Orders {
    TaskSet wanted; // any other member is stopped, or never started
    TaskSet recalled;
    std::map<TaskIndex, Directive> directives; // where they differ from the manifest
    std::vector<SignalOrder> signals;
    std::uint64_t number = 0;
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

struct Departure {
    Placement placement;
    Instant time;
};

// In the order in which they are to be taken.
struct MemberNews {
    TaskIndex member = 0;
    bool preempted = false;
    std::optional<Departure> start;
    std::vector<Step> steps;
    FilePiece output;
    FilePiece error;
    std::optional<Outcome> outcome;
    bool returned = false;         // recalled in time
    std::vector<Profile> profiles; // taken before the outcome
    std::optional<Outcome> ending; // its script has ended, and its files are still going up
    Words warnings;                // for its error file
    std::uint32_t reruns = 0;      // after preemptions
};

struct News {
    std::string run; // the engine's name for the trial
    std::vector<FilePiece> files;
    std::vector<MemberNews> members;
    bool leaving = false; // the trial ends by itself now
    std::string changes;  // the list of all that the trial has changed in its folder, if there is a new one
};

struct NewsName {
    std::uint32_t trial = 0;
    std::uint32_t life = 0;
    std::uint32_t number = 0;
    bool urgent = false; // a change of state, not just more output

    static std::optional<NewsName> parse(std::string_view name);
    [[nodiscard]] std::string text() const;
    auto operator<=>(const NewsName&) const = default;
};

struct Logbook {
    struct Entry {
        std::uint32_t starts = 0;
        std::optional<Outcome> outcome;
        bool returned = false;
    };
    std::uint32_t lives = 0;
    std::map<TaskIndex, Entry> members;
    std::string changes;
};

TaskSet members_of(const Job& job);
TaskSet members_of_trial(const Job& job, const Packing& packing, std::uint32_t trial);
// The member as a job in its own right.
Job member_of(const Job& job, TaskIndex member);
// Is a stream with this path written there by the node? Any other is sent as news.
bool is_written_by_node(const JobSpec& spec, std::string_view path);
// Empty if all of the working directory comes back.
Words returned_folders(const JobSpec& spec);
// For a terminal, and for the job's error file.
std::string withheld_warning(const Words& variables);
// It begins the names of the objects that hold a trial's files.
std::string writer_of(std::string_view flight, std::uint32_t trial);

} // namespace stint::protocol
