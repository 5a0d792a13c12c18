// Every change of a job's state, as one function with no clock, ledger or engine.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

#include <variant>

namespace stint {

namespace event {

struct Hold {
    Reason as = Reason::HeldByUser;
};
struct Release {};
struct Cancel {
    bool as_done = false; // if it has started
};
struct Suspend {};
struct Resume {};
struct Requeue {
    bool hold = false;
};
// Only the fields that are present change.
struct Update {
    std::optional<std::string> name;
    std::optional<std::string> comment;
    std::optional<std::string> account;
    std::optional<std::string> qos;
    std::optional<std::string> wckey;
    std::optional<std::string> mail_user;
    std::optional<std::string> mail_events;
    std::optional<std::optional<Seconds>> time_limit;
    std::optional<Seconds> extra_time;
    std::optional<std::int32_t> nice;
    std::optional<stint::Requeue> requeue;
    std::optional<std::uint32_t> throttle;
    // These need a pending job.
    std::optional<std::string> partition;
    std::optional<std::string> constraint;
    std::optional<std::string> work_dir;
    std::optional<std::string> input;
    std::optional<std::string> output;
    std::optional<std::string> error;
    std::optional<Instant> begin;
    std::optional<Instant> deadline;
    std::optional<Dependencies> dependencies;
    std::optional<std::uint32_t> nodes;
    std::optional<std::uint32_t> tasks;
    std::optional<std::uint32_t> cpus_per_task;
    std::optional<std::uint32_t> least_cpus;
    std::optional<std::uint32_t> gpus;
    std::optional<MemoryRequest> memory;
    std::optional<Resources> resources;
    // At any time. Each replaces the one of its name, and an empty one removes it.
    Environment attributes;
    std::optional<bool> appends; // to its files; it too needs a pending job
};
struct Start {
    Placement placement;
};
struct End {
    Outcome outcome;
};
struct MissDeadline {};
// Makes a job that ended as Requeued pending again, once that run is on record.
struct Restart {
    Seconds delay{};
};
// To an engine that queues it.
struct Send {
    Handover handover;
};
// From there, without having started.
struct Return {};
// There, without having started.
struct Abandon {
    bool cancelled = false;
    std::string note;
};
// For a job that was submitted by other means.
struct Mirror {
    State state = State::Pending;
    std::optional<Instant> started;
    std::optional<Instant> ended;
    std::string note;
};

// Its script has ended elsewhere. `obstacle` is why its files cannot be put in place, if they cannot.
struct Complete {
    Completion completion;
    std::string obstacle;
};

} // namespace event

using Event = std::variant<event::Hold, event::Release, event::Cancel, event::Suspend, event::Resume, event::Requeue,
                           event::Update, event::Start, event::End, event::MissDeadline, event::Restart, event::Send,
                           event::Return, event::Abandon, event::Mirror, event::Complete>;

Result<Job> advance(Job job, const Event& event, Instant now);

// Reckons a running job's times by the clock as it now stands, and counts the machine's sleep as a suspension. So its
// run time is unchanged by either. Gives how far the clock was set; absent if nothing has changed.
std::optional<Duration> follow_clock(Job& job, const ClockMark& clock);

// What keeps a pending job from asking for resources; None when nothing does.
Reason obstacle(const Job& job, Instant now);

// The last moment at which the job can start and still meet its deadline.
std::optional<Instant> latest_start(const Job& job);

} // namespace stint
