// How the controller and a rented node talk, when neither can reach the other: through numbered files in
// two folders that the node has mounted. A job can outlast an upgrade, so these only grow at their ends.
//
//   desk/manifest               what to run
//   desk/orders/NUMBER          what the controller wants now
//   desk/logbook.TRIAL          the node's own, to carry on from after a preemption
//   news/TRIAL.LIFE.NUMBER.KIND what happened; removed once it is in the ledger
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

// The folders of a working directory that come back from a node that does not share it.
enum class Returned : std::uint8_t { Outputs, Results };
constexpr std::string_view name_of(Returned folder) {
    return folder == Returned::Results ? "perun_results" : "outputs";
}

struct FilePiece {
    std::string name; // below its folder; empty for a stream
    std::uint64_t offset = 0;
    std::string bytes;
    Returned folder = Returned::Outputs;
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
};

struct News {
    std::string run; // the engine's name for the trial
    std::vector<FilePiece> files;
    std::vector<MemberNews> members;
    bool leaving = false; // the trial ends by itself now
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
};

// A copy of a working directory. Each file is stored once, under the hash of its content.
struct Snapshot {
    struct Entry {
        std::string path;
        std::string object; // empty for a folder or a link
        std::string link;
        std::uint32_t mode = 0;
    };
    std::vector<Entry> entries;
};

TaskSet members_of(const Job& job);
TaskSet members_of_trial(const Job& job, const Packing& packing, std::uint32_t trial);
// Does the node write this file where the submitter sees it?
bool is_shared(const JobSpec& spec, std::string_view path);

} // namespace stint::protocol
