#include "dialects/amlhpc/listings.hpp"

#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <magic_enum/magic_enum.hpp>

namespace stint::amlhpc {
namespace {

constexpr std::size_t tab_stop = 8;

Status status_of(const Job& job) {
    if (job.stop == StopCause::Cancelled && !is_finished(job.state)) return Status::CancelRequested;
    switch (job.state) {
    case State::Pending: return job.is_queued() || job.reason == Reason::None ? Status::Queued : Status::NotStarted;
    case State::Requeued: return Status::Queued;
    case State::Running: return Status::Running;
    case State::Suspended: return Status::Paused;
    case State::Completing: return Status::Finalizing;
    case State::Completed: return Status::Completed;
    case State::Cancelled: return Status::Canceled;
    default: return Status::Failed;
    }
}

std::string_view status_text(Status status) { return magic_enum::enum_name(status); }

// A name must not be able to add a column or a line.
std::string printable(std::string text) {
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == '\x7F'; }, '?');
    return text;
}

std::size_t width_with_tabs(std::string_view line) {
    std::size_t width = 0;
    for (const char letter : line) width += letter == '\t' ? tab_stop - (width % tab_stop) : 1;
    return width;
}

std::string_view instance_state(Node::Power power) {
    return power == Node::Power::On ? "Running" : power == Node::Power::Starting ? "Starting" : "Stopped";
}

std::string_view partition_state(const Partition& partition) {
    const auto& nodes = partition.nodes;
    if (partition.is_instance && !nodes.empty()) return instance_state(nodes[0].power);
    if (!partition.is_up) return "Unusable";
    if (std::ranges::any_of(nodes, [](const Node& node) { return node.cpus_in_use > 0; })) return "Running";
    return std::ranges::contains(nodes, Node::Power::Starting, &Node::power) ? "Starting" : "Idle";
}

// An id is never cut short, since it is there to be given back.
std::string first_columns(const Entry& entry) {
    return fmt("{:<31} {:<15.15} {:<15.15} ", entry.id, entry.name, entry.partition);
}

} // namespace

void Entry::add(const Job& job) {
    if (id.empty()) id = to_string(job.array_id);
    // Another task may have been sent alone, under a name that does not lead to the array.
    if (job.is_sent() && job.id == job.array_id) id = printable(job.handover.name);
    array_id = job.array_id;
    submitted = job.submitted;
    name = printable(job.spec.name);
    partition = printable(job.spec.partition);
    status = std::max(status, status_of(job));
    if (job.started) started = std::min(started.value_or(*job.started), *job.started);
    ended = std::max(ended, job.ended);
    // Azure keeps no exit code of a job that was submitted by other means.
    if (job.started && job.ended && (!job.is_foreign() || job.state == State::Completed))
        exit = worse(exit.value_or(ExitStatus{}), job.exit);
}

std::string utc_text(Instant instant, const char* pattern) {
    const std::time_t seconds = epoch_seconds(instant);
    std::tm parts{};
    std::string text(32, '\0');
    text.resize(std::strftime(text.data(), text.size(), pattern, gmtime_r(&seconds, &parts)));
    return text;
}

std::string sinfo_line(const Partition& partition) {
    constexpr std::size_t nodes_column = 6 * tab_stop;
    auto line = fmt("{}{}\t{}\t{}\t", printable(partition.name), partition.name.size() < tab_stop ? "\t" : "",
                    partition.is_up ? "UP" : "DOWN",
                    partition.machine.name.empty() ? "unknown" : uppercase(partition.machine.name));
    if (width_with_tabs(line) < nodes_column) line += '\t';
    return line + fmt("{}\t{}\n", partition.nodes.size(), partition_state(partition));
}

std::string squeue_line(const Entry& entry, Instant now) {
    auto line = fmt("{}{}\t{}", entry.id, entry.id.size() < 3 * tab_stop ? "\t" : "", entry.name);
    if (line.size() <= 6 * tab_stop) line += '\t';
    const auto end = entry.is_finished() ? entry.ended.value_or(now) : now;
    return line + fmt("\t{}\t{}\t{}\n", entry.partition, status_text(entry.status),
                      slurm::short_duration(end - entry.started.value_or(end)));
}

std::string qstat_line(const Entry& entry) { return fmt("{}{}\n", first_columns(entry), status_text(entry.status)); }

std::string sacct_line(const Entry& entry) {
    const auto time = [](std::optional<Instant> instant) { return instant ? utc_text(*instant, "%FT%T") : "-"; };
    return fmt("{}{:<16}{:<20}{:<20}{}\n", first_columns(entry), status_text(entry.status), time(entry.started),
               time(entry.is_finished() ? entry.ended : std::nullopt),
               entry.is_finished() && entry.exit ? slurm::exit_text(*entry.exit) : "-");
}

} // namespace stint::amlhpc
