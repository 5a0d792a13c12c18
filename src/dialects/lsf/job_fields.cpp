#include "dialects/lsf/job_fields.hpp"

#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/setting.hpp"
#include "dialects/lsf/values.hpp"
#include "os/host.hpp"
#include "results/utf8.hpp"

#include <array>

namespace stint::lsf {
namespace {

using Entry = const JobEntry&;

std::string minute_text(std::optional<Instant> instant) {
    return instant ? os::local_time_text(*instant, "%b %e %R") : "";
}

std::string clock_text(Duration time) {
    const auto seconds = whole_seconds(time).count();
    return fmt("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string seconds_text(Entry e, Duration time) {
    return e.is_in_hms ? clock_text(time) : fmt("{} second(s)", whole_seconds(time).count());
}
std::string given(Entry e, std::string_view option) { return attribute_of(e.job->spec, option); }
std::string if_started(Entry e, std::string value) { return e.job->started ? std::move(value) : ""; }
std::vector<HostSlots> hosts_of(const Job& job) { return slots_by_host(job, slot_count(job)); }

std::string memory_text(Entry e) {
    const auto usage = usage_of(e.steps);
    return usage ? fmt("{} Mbytes", rounded_up(usage->peak_memory).count) : "";
}

std::string cpu_text(Entry e) {
    const auto usage = usage_of(e.steps);
    if (usage && e.is_in_hms) return clock_text(usage->cpu);
    return usage ? fmt("{:.1f} second(s)", in_seconds(usage->cpu)) : "";
}

std::string exit_code(Entry e) {
    const auto exit = exit_of(*e.job, e.steps);
    return is_finished(e.job->state) && !exit.ok() ? std::to_string(exit.shell_code()) : "";
}

std::string exit_reason(Entry e) {
    return is_finished(e.job->state) ? std::string(termination_reason(*e.job, exit_of(*e.job, e.steps))) : "";
}

// An L marks a time that follows from the run limit.
std::string finish_time(Entry e) {
    const auto expected = e.job->expected_end(e.now);
    return e.job->ended || !expected ? minute_text(e.job->ended) : minute_text(expected) + " L";
}

std::string time_left(Entry e) {
    const auto expected = is_active(e.job->state) ? e.job->expected_end(e.now) : std::nullopt;
    if (!expected) return "";
    const auto minutes = std::max<std::int64_t>(0, whole_seconds(*expected - e.now).count() / 60);
    return fmt("{}:{} L", minutes / 60, minutes % 60);
}

Duration time_pending(const Job& job, Instant now) {
    return job.started.value_or(job.ended.value_or(now)) - job.submitted;
}

std::string memory_limit(Entry e) {
    const auto limit = parse_number<std::uint64_t>(given(e, "M"));
    return limit ? fmt("{} M", rounded_up({*limit}).count) : "";
}

std::string file_name(Entry e, const std::string Streams::* stream) {
    const auto& streams = e.job->spec.streams;
    const bool is_unnamed = stream == &Streams::output && streams.output.empty() && e.job->spec.is_batch();
    if (is_unnamed && !streams.are_paths) return setting().stream_path(*e.job, stream);
    return streams.are_paths ? streams.*stream : expand_file_name(streams.*stream, *e.job);
}

std::string pids(Entry e) {
    Words numbers;
    for (const auto pid : e.pids) numbers.push_back(std::to_string(pid));
    return join(numbers, ",");
}

std::string percent_text(double part, double whole) { return whole > 0 ? fmt("{:.2f}%", 100 * part / whole) : ""; }

std::string percent_complete(Entry e) {
    if (!e.job->started || !e.job->spec.time_limit) return "";
    return percent_text(in_seconds(e.job->run_time(e.now)), in_seconds(*e.job->spec.time_limit)) + " L";
}

template <Duration TaskUsage::* Kind> std::string cpu_of_kind(Entry e) {
    Duration total{};
    for (const auto& step : e.steps) {
        for (const auto& task : step.usage) total += task.*Kind;
    }
    return usage_of(e.steps) ? fmt("{:.2f}", in_seconds(total)) : "";
}

std::string cpu_efficiency(Entry e) {
    const auto usage = usage_of(e.steps);
    return usage ? percent_text(in_seconds(usage->cpu), in_seconds(e.job->run_time(e.now)) * e.job->cpus()) : "";
}

std::string memory_efficiency(Entry e) {
    const auto usage = usage_of(e.steps);
    return usage ? percent_text(static_cast<double>(rounded_up(usage->peak_memory).count),
                                static_cast<double>(e.job->memory().count))
                 : "";
}

std::string none(Entry /*entry*/) { return ""; }

// clang-format off
constexpr auto fields = std::to_array<Field<JobEntry>>({
    // Those that need the steps come first.
    {{"cpu_used", 10}, cpu_text},
    {{"mem", 10}, memory_text},
    {{"max_mem", 10}, memory_text},
    {{"pids", 20}, pids},
    {{"exit_code", 10}, exit_code},
    {{"ru_utime", 12}, cpu_of_kind<&TaskUsage::user_cpu>},
    {{"ru_stime", 12}, cpu_of_kind<&TaskUsage::system_cpu>},
    {{"cpu_efficiency", 14}, cpu_efficiency},
    {{"average_cpu_efficiency", 22}, cpu_efficiency},
    {{"mem_efficiency", 14}, memory_efficiency},
    {{"jobid id", 7}, [](Entry e) { return to_string(e.job->array_id); }},
    {{"jobindex", 8}, [](Entry e) { return std::to_string(e.job->task.value_or(0)); }},
    {{"stat", 5}, [](Entry e) { return std::string(status_name(*e.job)); }},
    {{"user", 7}, [](Entry e) { return user_name(*e.job); }},
    {{"user_group ugroup", 15}, [](Entry e) { return given(e, "G"); }},
    {{"queue", 10}, [](Entry e) { return e.job->spec.partition; }},
    {{"job_name name", 10}, [](Entry e) { return job_name(*e.job); }},
    {{"job_description description", 17}, [](Entry e) { return e.job->spec.comment; }},
    {{"proj_name proj project", 11}, [](Entry e) { return project_name(*e.job); }},
    {{"application app", 13}, [](Entry e) { return given(e, "app"); }},
    {{"service_class sla", 13}, [](Entry e) { return given(e, "sla"); }},
    {{"job_group group", 10}, [](Entry e) { return given(e, "g"); }},
    {{"job_priority priority", 12}, [](Entry e) { return given(e, "sp"); }},
    {{"dependency", 15}, [](Entry e) { return given(e, "w"); }},
    {{"command cmd", 15}, [](Entry e) { return e.job->spec.command; }},
    {{"pre_exec_command pre_cmd", 16}, [](Entry e) { return given(e, "E"); }},
    {{"post_exec_command post_cmd", 17}, [](Entry e) { return given(e, "Ep"); }},
    {{"exit_reason", 50}, exit_reason},
    {{"kill_reason", 50}, [](Entry e) { return lookup(e.job->spec.attributes, attribute::kill_reason).value_or(""); }},
    {{"suspend_reason", 50}, none},
    {{"resume_reason", 50}, none},
    {{"pend_reason", 11}, [](Entry e) { return pending_reason(*e.job); }},
    {{"interactive", 11}, [](Entry e) { return std::string(e.job->spec.is_batch() ? "N" : "Y"); }},
    {{"exclusive", 9}, [](Entry e) { return std::string(e.job->spec.resources.exclusive ? "Y" : "N"); }},
    {{"from_host", 11}, [](Entry e) { return e.job->spec.submit_host; }},
    {{"first_host", 11}, [](Entry e) { return e.job->placement.hosts.empty() ? e.job->placement.node : e.job->placement.hosts[0]; }},
    {{"exec_host", 11}, [](Entry e) { return join(host_words(hosts_of(*e.job)), ":"); }},
    {{"alloc_slot", 20}, [](Entry e) { return join(host_words(hosts_of(*e.job)), ":"); }},
    {{"nexec_host", 10}, [](Entry e) { return if_started(e, std::to_string(hosts_of(*e.job).size())); }},
    {{"slots", 5}, [](Entry e) { return if_started(e, std::to_string(slot_count(*e.job))); }},
    {{"nalloc_slot", 10}, [](Entry e) { return if_started(e, std::to_string(slot_count(*e.job))); }},
    {{"min_req_proc", 12}, [](Entry e) { return std::to_string(slot_count(*e.job)); }},
    {{"max_req_proc", 12}, [](Entry e) { return std::to_string(slot_count(*e.job)); }},
    {{"nreq_slot", 10}, [](Entry e) { return std::to_string(slot_count(*e.job)); }},
    {{"gpu_num gnum", 10}, [](Entry e) { return e.job->spec.resources.gpus != 0 ? std::to_string(e.job->spec.resources.gpus) : ""; }},
    {{"submit_time", 15}, [](Entry e) { return minute_text(e.job->submitted); }},
    {{"start_time", 15}, [](Entry e) { return minute_text(e.job->started); }},
    {{"finish_time", 16}, finish_time},
    {{"specified_start_time sstart_time", 20}, [](Entry e) { return minute_text(e.job->spec.begin); }},
    {{"specified_terminate_time sterminate_time", 24}, [](Entry e) { return minute_text(e.job->spec.deadline); }},
    {{"estimated_start_time estart_time", 20}, none},
    {{"time_left", 11}, time_left},
    {{"pend_time", 11}, [](Entry e) { return std::to_string(whole_seconds(time_pending(*e.job, e.now)).count()); }},
    {{"run_time", 15}, [](Entry e) { return seconds_text(e, e.job->run_time(e.now)); }},
    {{"runtimelimit rtlimit", 12}, [](Entry e) { return e.job->spec.time_limit ? fmt("{}.0", e.job->spec.time_limit->count() / 60) : ""; }},
    {{"memlimit", 10}, memory_limit},
    {{"avg_mem", 10}, none},
    {{"swap", 10}, none},
    {{"swaplimit", 10}, [](Entry e) { return given(e, "v"); }},
    {{"nthreads", 10}, none},
    {{"effective_resreq eresreq", 17}, [](Entry e) { return given(e, "R"); }},
    {{"combined_resreq cresreq", 20}, [](Entry e) { return given(e, "R"); }},
    {{"input_file", 10}, [](Entry e) { return file_name(e, &Streams::input); }},
    {{"output_file", 11}, [](Entry e) { return file_name(e, &Streams::output); }},
    {{"error_file", 10}, [](Entry e) { return file_name(e, &Streams::error); }},
    {{"sub_cwd", 10}, [](Entry e) { return e.job->spec.submit_dir; }},
    {{"exec_cwd", 10}, [](Entry e) { return if_started(e, e.job->spec.work_dir); }},
    {{"exec_home", 10}, [](Entry e) { return !e.job->spec.backend().is_local ? "" : if_started(e, os::current_user().home); }},
    {{"%complete", 11}, percent_complete},
    {{"ask_hosts", 30}, [](Entry e) { return e.job->spec.required_nodes; }},
    {{"rsvid", 40}, [](Entry e) { return e.job->spec.reservation; }},
    {{"energy", 10}, [](Entry e) { return e.job->energy ? fmt("{:.3f}", e.job->energy->total().joules()) : ""; }},
    {{"gpu_alloc galloc", 30}, [](Entry e) { return e.job->placement.gpus.empty() ? "" : fmt("{}:{}", e.job->placement.node, join(e.job->placement.gpus, ",")); }},
    {{"output_dir outdir", 10}, [](Entry e) { return expand_file_name(given(e, "outdir"), *e.job); }},
    {{"esub", 20}, [](Entry e) { return given(e, "a"); }},
    {{"licproject", 20}, [](Entry e) { return given(e, "Lp"); }},
    {{"estimated_run_time ertime", 20}, [](Entry e) { return given(e, "We"); }},
    {{"warning_action warn_act", 15}, [](Entry e) { return given(e, "wa"); }},
    {{"action_warning_time warn_time", 19}, [](Entry e) { return given(e, "wt"); }},
    {{"filelimit", 10}, [](Entry e) { return given(e, "F"); }},
    {{"corelimit", 10}, [](Entry e) { return given(e, "C"); }},
    {{"stacklimit", 10}, [](Entry e) { return given(e, "S"); }},
    {{"processlimit", 12}, [](Entry e) { return given(e, "p"); }},
    {{"plimit", 10}, [](Entry e) { return given(e, "ptl"); }},
    {{"eplimit", 10}, [](Entry e) { return given(e, "eptl"); }},
    {{"network_req", 15}, [](Entry e) { return given(e, "network"); }},
    // LSF has these, and stint has no such thing.
    {{"aps_priority", 12}, none},
    {{"block", 10}, none},
    {{"charged_saap", 12}, none},
    {{"cpu_peak", 10}, none},
    {{"cpu_peak_efficiency", 19}, none},
    {{"cpu_peak_reached_duration", 25}, none},
    {{"dstjobid", 10}, none},
    {{"effective_eplimit", 17}, none},
    {{"effective_plimit", 16}, none},
    {{"ependtime", 10}, none},
    {{"eplimit_remain", 14}, none},
    {{"estimated_sim_start_time esstart_time", 24}, none},
    {{"exception_status except_stat", 16}, none},
    {{"forward_cluster fwd_cluster", 15}, none},
    {{"forward_time fwd_time", 12}, none},
    {{"gpfsio", 10}, none},
    {{"gpu_mode gmode", 10}, none},
    {{"host_file", 10}, none},
    {{"hrusage", 10}, none},
    {{"idle_factor", 11}, none},
    {{"ipendtime", 10}, none},
    {{"j_exclusive j_excl", 11}, none},
    {{"kill_issue_host", 15}, none},
    {{"pendstate", 10}, none},
    {{"plimit_remain", 13}, none},
    {{"resize_notification_command resize_cmd", 27}, none},
    {{"resume_issue_host", 17}, none},
    {{"source_cluster srcluster", 14}, none},
    {{"srcjobid", 10}, none},
    {{"suspend_issue_host", 18}, none},
});
// clang-format on
constexpr std::size_t fields_of_steps = 10;

// A name that is too long loses its front, since the end is what tells jobs apart.
std::string name_cell(const Job& job, std::size_t width, bool wide) {
    auto name = job_name(job);
    if (!wide && name.size() > width) {
        auto from = name.size() - width + 1;
        while (from < name.size() && results::continues_character(name[from])) ++from;
        name.replace(0, from, "*");
    }
    return cell(name, width, true);
}

} // namespace

std::span<const Field<JobEntry>> job_fields() { return fields; }

bool shows_usage(const Layout& layout) {
    return std::ranges::any_of(layout.columns, [](const auto& column) { return column.field < fields_of_steps; });
}

std::string usual_lines(const Job& job, bool wide) {
    constexpr std::size_t host_column = 45;
    auto hosts = host_words(hosts_of(job));
    if (wide || hosts.empty()) hosts = {wide && hosts.empty() ? "   -" : join(hosts, ":")};
    auto text = fmt("{:<7} {} {:<5} {} {} {} {} {}\n", std::to_underlying(job.array_id), cell(user_name(job), 7, wide),
                    status_name(job), cell(job.spec.partition, 10, wide), cell(job.spec.submit_host, 11, wide),
                    cell(hosts[0], 11, wide), name_cell(job, 10, wide), minute_text(job.submitted));
    for (const auto& host : std::span(hosts).subspan(1)) text += fmt("{:{}}{}\n", "", host_column, host);
    return text;
}

std::string reason_line(const Job& job) {
    if (job.state == State::Suspended) return " The job was suspended by user;\n";
    return job.state == State::Pending ? fmt(" {}\n", pending_reason(job)) : "";
}

namespace {

// PEND, PSUSP, RUN, USUSP, SSUSP, UNKWN and TOTAL, each but the last padded to that width.
std::string seconds_by_state(const Job& job, Instant now, std::size_t width) {
    const auto seconds = [](Duration time) { return whole_seconds(std::max(Duration{}, time)).count(); };
    const auto waited = seconds(time_pending(job, now));
    const auto ran = seconds(job.run_time(now));
    const auto suspended = seconds(job.suspended_for + (now - job.suspended_since.value_or(now)));
    // How long a job was held is not kept, so all of its wait goes by what it is now.
    const bool is_held = status_name(job) == "PSUSP";
    std::string text;
    for (const std::int64_t part : {is_held ? 0 : waited, is_held ? waited : 0, ran, suspended, 0L, 0L})
        text += fmt("{:<{}} ", part, width);
    return fmt("{}{}\n", text, waited + ran + suspended);
}

} // namespace

std::string history_line(const Job& job, Instant now, bool wide) {
    return fmt("{:<7} {} {} {}", std::to_underlying(job.array_id), cell(user_name(job), 7, wide),
               name_cell(job, 9, wide), seconds_by_state(job, now, 7));
}

std::string time_summary(const Job& job, Instant now) {
    return fmt("\nSummary of time in seconds spent in various states by  {}\n  PEND     PSUSP    RUN      USUSP    "
               "SSUSP    UNKWN    TOTAL\n  {}",
               os::local_time_text(job.ended.value_or(now), "%a %b %e %T"), seconds_by_state(job, now, 8));
}

std::string usage_line(const JobEntry& entry) {
    const auto& job = *entry.job;
    const auto or_dash = [](const std::string& word) { return word.empty() ? "-" : word; };
    const auto moment = [](std::optional<Instant> time) { return time ? os::local_time_text(*time, "%m/%d-%T") : "-"; };
    const auto usage = usage_of(entry.steps).value_or(Usage{});
    const auto hundredths = usage.cpu.count() / 10'000;
    Words hosts;
    for (const auto& [host, slots] : hosts_of(job)) hosts.insert(hosts.end(), slots, host);
    return fmt("{:<7} {} {:<5} {} {} {} {} {} {} {:03}:{:02}:{:02}.{:02} {:<6} {:<6} {} {} {}\n",
               std::to_underlying(job.array_id), cell(user_name(job), 7, true), status_name(job),
               cell(job.spec.partition, 10, true), cell(or_dash(job.spec.submit_host), 11, true),
               cell(or_dash(join(hosts, ":")), 11, true), name_cell(job, 10, true), moment(job.submitted),
               cell(project_name(job), 10, true), hundredths / 360'000, hundredths / 6000 % 60, hundredths / 100 % 60,
               hundredths % 100, usage.peak_memory.count / 1024, 0, or_dash(pids(entry)), moment(job.started),
               moment(job.ended));
}

std::string accounting_line(const JobEntry& entry) {
    const auto& job = *entry.job;
    return fmt(
        "{} {} {:<15} {:<8.2f} {:<10} {} {} {}\n", cell(user_name(job), 8, true), cell(job.spec.partition, 10, true),
        minute_text(job.submitted), in_seconds(usage_of(entry.steps).value_or(Usage{}).cpu),
        whole_seconds(job.ended.value_or(entry.now) - job.submitted).count(), cell(job.spec.submit_host, 10, true),
        cell(job.started ? job.placement.node : "-", 10, true), name_cell(job, 0, true));
}

} // namespace stint::lsf
