// What commands ask of the controller. Each request gets one reply: its `Answer`, or an Error.
#pragma once

#include "core/cluster.hpp"
#include "core/environment.hpp"
#include "core/lifecycle.hpp"
#include "protocol/remote_records.hpp"

namespace stint::protocol {

extern const std::string_view version;
// With a hash of the sources. Programs talk only to their own build.
extern const std::string_view build;

// The shell that runs a command decides its cluster and its credentials.
struct Shell {
    Words clusters;        // from -M
    Environment variables; // those that bear on either. Secrets among them are never stored.
};

// Wraps every request, and only grows, so that any two builds can tell that they differ.
struct Envelope {
    std::string build;
    std::string request;
    Shell shell;
};

// Comes ahead of an answer.
struct Notice {
    std::string text;
    bool is_progress = false; // only for a person
};

// What a job on rented nodes takes.
struct Rent {
    MachineKind machine;
    std::uint32_t nodes = 0;
    std::optional<Seconds> longest; // each is held for
    std::optional<Money> most;
    Seconds keep_warm{}; // each may then stand idle for
    std::optional<Money> most_idle;
};

struct Accepted {
    JobId id{};
    // For a dry run: what the job would get, and when at the latest.
    std::optional<Instant> start;
    std::uint32_t cpus = 0;
    std::string node;
    std::string partition;
    std::vector<Error> set_aside; // what would have been refused, but for a catch-all or a hold
    std::string cluster;
    bool is_for_engine = false; // which queues it by itself
    std::optional<Rent> rent;
    Words withheld; // variables that stay on this machine
    Words changes;  // of a rehearsal
};

struct Submit {
    using Answer = Accepted;
    std::string token; // makes it safe to send again when the reply was lost
    JobSpec spec;
    TaskSet tasks;
    std::uint32_t throttle = 0;
    bool hold = false;
    bool dry_run = false;
    std::string script;
    Inheritance inheritance;
    Words named_variables; // by --export
    bool names_time_limit = false;
    bool skips_site_hooks = false;
    bool has_lent_launcher = false; // in answer to NeedsLauncher
};

// With no id yet.
Job new_job(const Submit& request, Instant now);

using Action = std::variant<Event, Signal>;

struct Refusals {
    std::vector<std::optional<Error>> by_job;
};

struct Control {
    using Answer = Refusals;
    std::vector<JobRef> jobs;
    Action action;
};

// Encoded jobs, each followed by its Reason of the moment: a long queue is cheaper to read one job at a time.
// It comes in parts, so that the command reads one while the controller writes the next.
struct PackedJobs {
    std::string bytes;
    bool more = false;
};

struct ListJobs {
    using Answer = PackedJobs;
    std::vector<JobRef> jobs; // empty for all
    bool with_recent = false; // also those that finished within limits::finished_job_age
};

struct Run {
    Job job;
    std::vector<Step> steps;
    std::optional<MachineKind> cheaper; // a size that its measured use would fit; only for a job that is named
};

struct HistoryPosition {
    JobId array_id{};
    std::int64_t task = -1;
    JobId id{};
};

struct HistoryPage {
    std::vector<Run> runs;
    std::optional<HistoryPosition> next;
};

struct History {
    using Answer = HistoryPage;
    std::vector<JobRef> jobs;
    Words names;
    std::optional<Instant> since; // leaves out jobs that had ended by then
    bool with_steps = true;
    bool with_earlier_runs = false;
    std::optional<HistoryPosition> after;
};

// Answered once the job has left the pending state.
struct AwaitStart {
    using Answer = Job;
    JobId id{};
    bool patient = true; // otherwise answered at once
};

// Answered once an engine has taken or refused the job, or it is clear why it has not.
struct AwaitHandover {
    using Answer = Job;
    JobId id{};
};

// Finds a job by an engine's name for it.
struct Locate {
    using Answer = Job;
    std::string name;
};

struct Verdict {
    State state = State::Completed;
    ExitStatus exit; // for an array, of its worst task

    void add(const Job& job);
};

// Answered once the job, or the last task of the array, has finished.
struct AwaitEnd {
    using Answer = Verdict;
    JobId id{};
};

struct Judgement {
    Dependency::Verdict verdict = Dependency::Verdict::Waiting;
};

// Answered once it is met, or cannot be.
struct AwaitCondition {
    using Answer = Judgement;
    Dependencies condition;
};

struct Profiles {
    std::vector<Profile> by_host;
};

struct GetProfiles {
    using Answer = Profiles;
    JobId id{};
    std::uint32_t restarts = 0;
};

struct Script {
    std::string text;
};

struct GetScript {
    using Answer = Script;
    JobId array_id{};
};

struct Describe {
    using Answer = Cluster;
};

struct Accounts {
    Words names; // the default one first
    std::string cluster;
    Words clusters;
};

struct ListAccounts {
    using Answer = Accounts;
};

struct Health {
    std::int32_t pid = 0;
    Instant started;
    std::uint64_t pending = 0;
    std::uint64_t running = 0;
};

struct Status {
    using Answer = Health;
};

struct Fetched {
    std::uint64_t files = 0;
    std::string folder;
    Words warnings;
};

// Gets the results of a job elsewhere again.
struct Fetch {
    using Answer = Fetched;
    std::vector<JobRef> jobs; // just one
    std::string folder;       // empty for the job's own
    std::uint32_t umask = 022;
};

// Answered once the agent's socket of a job elsewhere leads to it.
struct OpenTunnel {
    using Answer = Job;
    JobId id{};
};

struct Workers {
    std::vector<WorkerUse> all;
};

struct ListWorkers {
    using Answer = Workers;
    std::optional<Instant> ended_since; // also those that have ended
};

// Answered with those that it has told to stop.
struct StopWorkers {
    using Answer = Workers;
    Words names;            // empty for all
    bool is_forced = false; // their jobs are cancelled too
};

// Keeps new jobs off nodes of this machine, or lets them on again.
struct DrainNodes {
    using Answer = Refusals;
    Words names;
    std::optional<std::string> reason; // absent to resume them
};

using Request = std::variant<Submit, Control, ListJobs, History, AwaitStart, AwaitEnd, GetScript, Describe,
                             ListAccounts, Status, AwaitHandover, Locate, GetProfiles, AwaitCondition, Fetch,
                             OpenTunnel, ListWorkers, StopWorkers, DrainNodes>;
// May a job on another machine ask it of the controller? Submissions come by another way.
bool is_open_to_jobs(const Request& request);

// Error stays first: it is how a controller of another version answers.
// The controller holds as many waiting commands as it has descriptors for.
struct AskLater {};

using Reply = std::variant<Error, Accepted, Refusals, PackedJobs, HistoryPage, Job, Verdict, Script, Cluster, Accounts,
                           Health, Notice, Profiles, Judgement, Fetched, Workers, AskLater>;

} // namespace stint::protocol
