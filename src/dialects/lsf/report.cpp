#include "dialects/lsf/report.hpp"

#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/job_words.hpp"
#include "dialects/lsf/values.hpp"
#include "os/host.hpp"
#include "results/utf8.hpp"

#include <csignal>

namespace stint::lsf {
namespace {

constexpr std::string_view rule = "------------------------------------------------------------\n";
// A script can carry megabytes of data, which nobody wants in every element's output.
constexpr std::size_t most_of_script = 64U << 10U;

std::string when(Instant instant) { return os::local_time_text(instant, "%a %b %e %T %Y"); }

std::string history(const dialects::Finale& finale, bool succeeded) {
    const auto& job = finale.launch->job;
    const auto& spec = job.spec;
    const auto name = results::printable(job_name(job));
    const auto started = when(finale.script->started);
    const auto ended = when(finale.outcome->ended);
    const auto hosts = host_words(parse_host_slots(lookup(*finale.variables, "LSB_MCPU_HOSTS").value_or("")));

    auto text = fmt("Sender: LSF System <lsfadmin@{}>\nSubject: Job {}: <{}> in cluster <{}> {}\n\n",
                    job.placement.node, job_label(job), name, spec.cluster, succeeded ? "Done" : "Exited");
    text += fmt("Job <{}> was submitted from host <{}> by user <{}> in cluster <{}> at {}\n", name, spec.submit_host,
                user_name(job), spec.cluster, when(job.submitted));
    for (const auto& host : hosts) {
        text += &host != hosts.data()
                    ? fmt("{:28}<{}>\n", "", host)
                    : fmt("Job was executed on host(s) <{}>, in queue <{}>, as user <{}> in cluster <{}> at {}\n", host,
                          spec.partition, os::current_user().name, spec.cluster, started);
    }
    text +=
        fmt("<{}> was used as the home directory.\n<{}> was used as the working directory.\n",
            lookup(finale.launch->inheritance.environment, "HOME").value_or(os::current_user().home), spec.work_dir);
    return text + fmt("Started at {}\nTerminated at {}\nResults reported at {}\n\n", started, ended, ended);
}

std::string usage_summary(const dialects::Finale& finale) {
    const auto& job = finale.launch->job;
    const auto usage = usage_of({finale.script, 1});
    const auto peak = static_cast<double>(rounded_up(usage.value_or(Usage{}).peak_memory).count);
    // A job that asked for none is given some all the same.
    const bool asked = job.spec.attributes.contains("M") || attribute_of(job.spec, "R").contains("mem");
    const auto requested = static_cast<double>(job.spec.resources.memory_for(job.spec.resources.cpu_count()).count);
    const auto seconds_since = [&](Instant start) {
        return fmt("{} sec.", whole_seconds(std::max(Duration{}, finale.outcome->ended - start)).count());
    };
    std::string text = "Resource usage summary:\n\n";
    const auto add = [&](std::string_view name, bool is_known, const std::string& value) {
        text += fmt("    {:<45}{}\n", fmt("{} :", name), is_known ? value : "-");
    };
    add("CPU time", true, fmt("{:.2f} sec.", in_seconds(finale.cpu_time)));
    add("Max Memory", peak > 0, fmt("{:.0f} MB", peak));
    add("Average Memory", false, "");
    add("Total Requested Memory", asked, fmt("{:.2f} MB", requested));
    add("Delta Memory", asked && peak > 0, fmt("{:.2f} MB", requested - peak));
    for (const auto* name : {"Max Swap", "Max Processes", "Max Threads"}) add(name, false, "");
    add("Run time", true, seconds_since(finale.script->started));
    add("Turnaround time", true, seconds_since(job.submitted));
    return text;
}

} // namespace

std::string job_report(const dialects::Finale& finale) {
    const auto& [job, script] = std::tie(finale.launch->job, finale.launch->script);
    const auto exit = finale.script->exit == out_of_memory ? ExitStatus{.signal = SIGKILL} : finale.script->exit;
    const bool succeeded = exit.ok() && !finale.outcome->cause;
    auto text = fmt("\n{}{}Your job looked like:\n\n{}# LSBATCH: User input\n{}{}\n{}\n", rule,
                    history(finale, succeeded), rule, std::string_view(script).substr(0, most_of_script),
                    script.size() > most_of_script ? "\n(... more ...)" : "", rule);
    if (const auto reason = termination_reason(finale.outcome->cause, exit); !reason.empty())
        text += fmt("{}.\n", reason);
    text += succeeded   ? "Successfully completed."
            : exit.ok() ? "Exited"
                        : fmt("Exited with exit code {}.", exit.shell_code());
    text += fmt("\n\n{}\nThe output (if any) is above this job summary.\n\n", usage_summary(finale));
    if (const auto errors = attribute_of(job.spec, attribute::error_file); !errors.empty())
        text += fmt("\n\nPS:\n\nRead file <{}> for stderr output of this job.\n\n", expand_file_name(errors, job));
    return text;
}

} // namespace stint::lsf
