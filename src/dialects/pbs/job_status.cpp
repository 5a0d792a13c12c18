#include "dialects/pbs/job_status.hpp"

#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/values.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <csignal>

namespace stint::pbs {
namespace {

constexpr int could_not_start = -1;
constexpr int node_lost = -20;
constexpr int signal_base = 256;

// Such a job has a note, and its script no end of its own.
bool never_began(const JobStatus& status) {
    constexpr int streams_failed = 53; // the agent's mark, which is no real signal
    const auto& job = status.job;
    if (job.state != State::Failed || job.is_foreign()) return false;
    const bool has_no_end = status.script_exit.value_or(ExitStatus{}).ok() || job.exit.signal == streams_failed;
    return !job.started || (!job.note.empty() && has_no_end);
}

std::string waiting_comment(const Job& job) {
    if (job.held()) return job.hold == Reason::HeldByAdmin ? "Job held by an operator" : "Job held by its owner";
    switch (job.reason) {
    case Reason::BeginTime: return "Not Running: Job is waiting for its execution time";
    case Reason::Dependency: return "Not Running: Job is waiting for another job";
    case Reason::DependencyImpossible: return "Can Never Run: its dependency cannot be satisfied";
    case Reason::ArrayThrottle: return "Not Running: Number of concurrent running subjobs limit reached";
    case Reason::Priority: return "Not Running: Job is behind others in the queue";
    case Reason::DoesNotFit: return "Can Never Run: Insufficient amount of resources in the queue";
    case Reason::OverBudget: return "Not Running: the cluster's budget is spent";
    case Reason::NodeDrained: return "Not Running: its nodes are offline";
    case Reason::BuildingImage: return "Not Running: its environment's image is being built";
    case Reason::NeedsLogin: return "Not Running: its owner must sign in again";
    case Reason::EngineUnreachable: return "Not Running: the cluster cannot be reached";
    default: return "Not Running: Not enough free nodes available";
    }
}

std::string_view ending(State state) {
    switch (state) {
    case State::Completed: return " and finished";
    case State::Cancelled: return " and terminated";
    case State::TimedOut: return " and exceeded resource walltime";
    case State::OutOfMemory: return " and exceeded resource mem";
    case State::NodeFailed: return " and lost its node";
    case State::Preempted: return " and was preempted";
    default: return is_finished(state) ? " and failed" : "";
    }
}

std::string bare_comment(const JobStatus& status) {
    const auto& job = status.job;
    if (job.state == State::Pending) return waiting_comment(job);
    const auto began = job.started ? os::local_time_text(*job.started, " at %a %b %d at %H:%M") : "";
    if (status.subjobs) return fmt("Job Array Began{}{}", began, ending(job.state));
    if (job.started) return fmt("Job run{} on {}{}", began, exec_vnode(job), ending(job.state));
    if (job.state != State::Cancelled) return "Job could not be started";
    return job.reason == Reason::DependencyImpossible ? "Job deleted as result of dependency"
                                                      : "Job deleted before it ran";
}

// `describe` is given each chunk, its host, and how many came before it there.
std::string by_chunk(const Job& job, const auto& describe) {
    if (!job.started || job.placement.node.empty()) return "";
    const auto selection = selection_of(job.spec);
    std::map<std::string_view, std::uint32_t> earlier;
    Words parts;
    for (const auto& [chunk, host] : place_chunks(selection, job.placement))
        parts.push_back(describe(*chunk, host, earlier[host]++));
    return join(parts, "+");
}

} // namespace

void JobStatus::read_steps(const std::vector<Step>& steps) {
    script_exit.reset();
    used.reset();
    for (const auto& step : steps) {
        if (step.id == StepId::Batch && step.ended) script_exit = step.exit;
        if (step.usage.empty()) continue;
        auto& sum = used ? *used : used.emplace();
        Usage together;
        for (const auto& task : step.usage) {
            sum.cpu_time += task.user_cpu + task.system_cpu;
            together.memory.count += task.peak_memory.count;
            if (task.peak_address_space)
                together.address_space =
                    Bytes{together.address_space.value_or(Bytes{}).count + task.peak_address_space->count};
        }
        sum.memory = std::max(sum.memory, together.memory);
        sum.address_space = std::max(sum.address_space, together.address_space);
    }
}

JobStatus JobStatus::array_of(Job record) {
    record.task.reset();
    record.folded = {};
    record.placement = {};
    record.hold = record.reason = Reason::None;
    record.note.clear();
    record.energy.reset();
    record.cost.reset();
    return {.job = std::move(record), .subjobs = SubjobCounts{}};
}

void JobStatus::add_subjobs(const Job& record) {
    auto& counts = subjobs ? *subjobs : subjobs.emplace();
    if (record.state == State::Pending) {
        // The largest part that waits speaks for all that do.
        const auto tasks = record.array_tasks();
        if (tasks.size() > counts.queued)
            std::tie(job.spec, job.hold, job.reason, job.note) =
                std::tie(record.spec, record.hold, record.reason, record.note);
        counts.queued += tasks.size();
        std::ranges::copy(tasks.ranges, std::back_inserter(counts.remaining));
    } else if (is_active(record.state)) {
        ++(record.state == State::Completing ? counts.exiting : counts.running);
    } else if (record.state != State::Completed) {
        const auto own = exit_status({.job = record}, Dialect::Pbs);
        counts.exit_status = std::max(counts.exit_status, own.value_or(0) < 0 ? 2 : 1);
    }
    if (record.started) job.started = std::min(job.started.value_or(*record.started), *record.started);
    job.ended = std::max(job.ended, record.ended);
    job.submitted = std::min(job.submitted, record.submitted);
    const bool has_begun = counts.queued < job.array.value_or(ArrayShape{}).count;
    if (counts.unfinished() == 0) job.state = counts.exit_status == 0 ? State::Completed : State::Failed;
    else job.state = has_begun && (!job.held() || counts.running != 0) ? State::Running : State::Pending;
}

char state_letter(const JobStatus& status, Dialect flavour) {
    const auto& job = status.job;
    const bool is_torque = flavour == Dialect::Torque;
    if (is_finished(job.state)) return is_torque ? 'C' : job.task ? 'X' : 'F';
    if (job.state == State::Pending)
        return !hold_letters(job).empty() ? 'H' : job.reason == Reason::BeginTime ? 'W' : 'Q';
    if (status.subjobs && !is_torque) return 'B';
    return job.state == State::Suspended ? 'S' : job.state == State::Completing ? 'E' : 'R';
}

std::string hold_letters(const Job& job, bool with_dependencies) {
    std::string letters = job.held() ? "u" : "";
    if (job.hold == Reason::HeldByAdmin) letters = lookup(job.spec.attributes, attribute::holds).value_or("o");
    const bool waits = job.state == State::Pending && job.spec.dependencies.verdict() != Dependency::Verdict::Met;
    if (with_dependencies && waits && !letters.contains('s')) letters += 's';
    return letters;
}

std::optional<int> exit_status(const JobStatus& status, Dialect flavour) {
    const auto& job = status.job;
    if (!is_finished(job.state)) return std::nullopt;
    if (status.subjobs) return job.started ? std::optional(status.subjobs->exit_status) : std::nullopt;
    if (never_began(status)) return could_not_start;
    if (!job.started) return std::nullopt;
    if (job.state == State::TimedOut) return flavour == Dialect::Torque ? -11 : -29;
    if (job.state == State::OutOfMemory) return flavour == Dialect::Torque ? -10 : -27;
    if (job.state == State::NodeFailed || job.state == State::Preempted) return node_lost;
    auto exit = job.exit;
    // A deleted job has not succeeded, however calmly its script took the signal.
    if (job.state == State::Cancelled) {
        exit = status.script_exit.value_or(exit);
        if (exit.ok()) exit.signal = SIGTERM;
    }
    return exit.signal != 0 ? signal_base + exit.signal : exit.code;
}

std::string comment(const JobStatus& status) {
    return status.job.note.empty() ? bare_comment(status) : fmt("{}: {}", bare_comment(status), status.job.note);
}

std::string exec_host(const Job& job) {
    return by_chunk(job, [](const Chunk& chunk, std::string_view host, std::uint32_t place) {
        return fmt("{}/{}{}", host, place, chunk.cpus > 1 ? fmt("*{}", chunk.cpus) : "");
    });
}

std::string exec_vnode(const Job& job) {
    return by_chunk(job, [](const Chunk& chunk, std::string_view host, std::uint32_t /*place*/) {
        return fmt("({}:ncpus={}{}{})", host, chunk.cpus,
                   chunk.memory ? fmt(":mem={}kb", chunk.memory->count / 1024) : "",
                   chunk.gpus != 0 ? fmt(":ngpus={}", chunk.gpus) : "");
    });
}

} // namespace stint::pbs
