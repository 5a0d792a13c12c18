#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/job_fields.hpp"
#include "dialects/lsf/values.hpp"
#include "os/host.hpp"
#include "results/utf8.hpp"

namespace stint::lsf {
namespace {

// LSF breaks its prose at the margin, even inside a word.
std::string paragraph(std::string_view text, bool wrapped) {
    constexpr std::size_t margin = 79;
    constexpr std::size_t indent = 21;
    std::string lines;
    for (std::size_t column = 0; const char byte : results::printable(text)) {
        if (wrapped && !results::continues_character(byte) && column++ == margin) {
            (lines += '\n').append(indent, ' ');
            column = indent + 1;
        }
        lines += byte;
    }
    return lines + '\n';
}

// ", LABEL <VALUE>", if there is a value.
std::string item(std::string_view label, std::string_view value) {
    return value.empty() ? "" : fmt(", {} <{}>", label, value);
}

std::string stamp(Instant instant) { return os::local_time_text(instant, "%a %b %e %T: "); }

std::string identity(const Job& job) {
    const auto& spec = job.spec;
    return fmt("Job <{}>", job_label(job)) +
           item("Job Name", spec.name == spec.command && !job.task ? "" : job_name(job)) +
           item("User", user_name(job)) + item("Project", project_name(job)) +
           item("User Group", attribute_of(spec, "G")) + item("Application", attribute_of(spec, "app")) +
           item("Job Group", attribute_of(spec, "g")) + item("Status", status_name(job)) +
           item("Queue", spec.partition) + (spec.is_batch() ? "" : ", Interactive mode") +
           item("Command", spec.command) + item("Job Description", spec.comment);
}

std::string submission(const Job& job) {
    const auto& spec = job.spec;
    const auto slots = slot_count(job);
    return stamp(job.submitted) + fmt("Submitted from host <{}>", spec.submit_host) + item("CWD", spec.submit_dir) +
           item("Specified CWD", spec.work_dir == spec.submit_dir ? "" : spec.work_dir) +
           item("Output File", expand_file_name(spec.streams.output, job)) +
           item("Error File", expand_file_name(spec.streams.error, job)) +
           (spec.resources.exclusive ? ", Exclusive Execution" : "") + (slots > 1 ? fmt(", {} Task(s)", slots) : "") +
           item("Requested Resources", attribute_of(spec, "R")) +
           item("Dependency Condition", attribute_of(spec, "w")) + item("Requested GPU", attribute_of(spec, "gpu")) +
           ';';
}

std::string start(const Job& job, Instant started) {
    const auto slots = slot_count(job);
    const auto hosts = join(host_words(slots_by_host(job, slots)), "> <");
    return stamp(started) +
           fmt("Started {} Task(s) on Host(s) <{}>, Allocated {} Slot(s) on Host(s) <{}>", slots, hosts, slots, hosts) +
           item("Execution Home", !job.spec.backend().is_local ? "" : os::current_user().home) +
           item("Execution CWD", job.spec.work_dir) + ';';
}

} // namespace

std::string long_form(const JobEntry& entry, bool wrapped) {
    const auto& job = *entry.job;
    const auto usage = usage_of(entry.steps);
    const auto cpu = usage ? fmt(" The CPU time used is {:.1f} seconds.", in_seconds(usage->cpu)) : "";
    std::string text = "\n";
    const auto say = [&](const std::string& prose) { text += paragraph(prose, wrapped); };
    say(identity(job));
    say(submission(job));
    if (job.started) say(start(job, *job.started));
    if (job.ended) {
        const auto exit = exit_of(job, entry.steps);
        const auto verdict = job.state == State::Completed ? "Done successfully."
                             : exit.ok()                   ? "Exited."
                                                           : fmt("Exited with exit code {}.", exit.shell_code());
        say(stamp(*job.ended) + verdict + cpu);
        const auto reason = termination_reason(job, exit);
        if (job.state != State::Completed)
            say(stamp(*job.ended) + (reason.empty() ? "Completed <exit>." : fmt("Completed <exit>; {}.", reason)));
        if (!job.note.empty()) say(stamp(*job.ended) + job.note);
    } else if (usage) {
        say(stamp(entry.now) + "Resource usage collected." + cpu);
    }
    if (const auto reason = reason_line(job); !reason.empty())
        text += fmt(" {} REASONS:\n{}", job.state == State::Pending ? "PENDING" : "SUSPENDING", reason);
    if (job.spec.time_limit) text += fmt("\n RUNLIMIT\n {}.0 min\n", job.spec.time_limit->count() / 60);
    if (const auto limit = parse_number<std::uint64_t>(attribute_of(job.spec, "M")))
        text += fmt("\n MEMLIMIT\n {} M\n", rounded_up({*limit}).count);
    if (usage)
        text += fmt("\n MEMORY USAGE:\n MAX MEM: {} Mbytes;  AVG MEM: -\n", rounded_up(usage->peak_memory).count);
    return text;
}

std::string accounting_form(const JobEntry& entry, bool wrapped) {
    const auto& job = *entry.job;
    const auto ended = job.ended.value_or(entry.now);
    const auto usage = usage_of(entry.steps).value_or(Usage{});
    const auto reason = termination_reason(job, exit_of(job, entry.steps));
    const auto* const status = job.state == State::Completed ? "done" : "exit";
    const auto turnaround = ended - job.submitted;
    auto text = '\n' + paragraph(identity(job), wrapped) + paragraph(submission(job), wrapped);
    if (job.started) text += paragraph(start(job, *job.started), wrapped);
    text += paragraph(fmt("{}Completed <{}>{}{}.", stamp(ended), status, reason.empty() ? "" : "; ", reason), wrapped);
    return text + fmt("\nAccounting information about this job:\n     CPU_T     WAIT     TURNAROUND   STATUS     "
                      "HOG_FACTOR    MEM    SWAP\n"
                      "{:>10.2f} {:>8} {:>14} {:>8} {:>14.4f} {:>5}M {:>7}\n",
                      in_seconds(usage.cpu), whole_seconds(job.started.value_or(ended) - job.submitted).count(),
                      whole_seconds(turnaround).count(), status,
                      in_seconds(usage.cpu) / std::max(1.0, in_seconds(turnaround)),
                      rounded_up(usage.peak_memory).count, "-");
}

} // namespace stint::lsf
