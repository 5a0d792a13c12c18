#include "dialects/lsf/setting.hpp"

#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/job_words.hpp"
#include "dialects/lsf/report.hpp"
#include "os/files.hpp"
#include "protocol/job_folders.hpp"

#include <algorithm>
#include <csignal>
#include <unistd.h>

namespace stint::lsf {
namespace {

// LSF leaves LSB_HOSTS out beyond this, as it could crowd out the rest of the environment.
constexpr std::size_t longest_host_list = 4096;
// Well under the kernel's limit for one argument.
constexpr std::size_t longest_line = 64U << 10U;

constexpr std::string_view job_variables =
    "LSB_JOBID LSB_BATCH_JID LSB_JOBINDEX LSB_JOBINDEX_END LSB_JOBINDEX_STEP LSB_JOBNAME LSB_QUEUE LSB_PROJECT_NAME "
    "LSB_JOBGROUP LSB_INTERACTIVE LSB_HOSTS LSB_OUTPUTFILE LSB_ERRORFILE LSB_JOBEXIT_STAT "
    "LSB_AFFINITY_HOSTFILE LSB_OUTDIR LSF_PM_TASKID LSB_JOB_TMPDIR __LSF_JOB_TMPDIR__";

std::string host_file(const Job& job) { return protocol::scratch_folder(job) + "/.hosts"; }

// An agent's placement has only its own node's CPUs.
std::vector<HostSlots> slots_of(const Job& job) {
    const auto& resources = job.spec.resources;
    return slots_by_host(job, resources.tasks.value_or(job.cpus() * resources.nodes));
}

Words host_of_each_slot(const Job& job) {
    Words slots;
    for (const auto& [host, count] : slots_of(job)) slots.insert(slots.end(), count, host);
    return slots;
}

std::string affinity_file(const Job& job) { return protocol::scratch_folder(job) + "/.affinity"; }

// A line for each slot: its host, and its CPUs there. Rented nodes are alike, so each takes the others' for its own.
std::string affinity_lines(const protocol::Launch& launch) {
    std::string text;
    for (const auto& [host, slots] : slots_of(launch.job)) {
        const auto node = std::ranges::find(launch.logical_nodes, host, &Placement::node);
        const auto& cpus = (node != launch.logical_nodes.end() ? *node : launch.job.placement).cpus;
        const std::size_t each = launch.job.spec.resources.cpus_per_task.value_or(1);
        for (std::size_t slot = 0; slot < slots && !cpus.empty(); ++slot) {
            Words own(each);
            for (std::size_t at = 0; at < each; ++at)
                own[at] = std::to_string(cpus[((slot * each) + at) % cpus.size()]);
            text += fmt("{} {}\n", host, join(own, ","));
        }
    }
    return text;
}

bool has_affinity(const JobSpec& spec) { return attribute_of(spec, "R").contains("affinity["); }

void add_hosts(Environment& variables, const protocol::Launch& launch) {
    const auto slots = host_of_each_slot(launch.job);
    Words counted;
    for (const auto& [host, count] : slots_of(launch.job)) counted.push_back(fmt("{} {}", host, count));
    if (auto list = join(slots, " "); list.size() <= longest_host_list) variables["LSB_HOSTS"] = std::move(list);
    variables["LSB_MCPU_HOSTS"] = join(counted, " ");
    variables["LSB_DJOB_NUMPROC"] = variables["LSB_MAX_NUM_PROCESSORS"] = std::to_string(slots.size());
    variables["LSB_DJOB_HOSTFILE"] = variables["LSB_DJOB_RANKFILE"] = host_file(launch.job);
    if (has_affinity(launch.job.spec)) variables["LSB_AFFINITY_HOSTFILE"] = affinity_file(launch.job);
}

// A shell program that runs "$@" between what -f, -E and -Ep ask for. Empty if they ask for nothing.
std::string surroundings(const JobSpec& spec) {
    auto before = attribute_of(spec, attribute::copy_in);
    auto after = attribute_of(spec, attribute::copy_out);
    if (const auto command = attribute_of(spec, "E"); !command.empty()) {
        before += fmt(
            R"((eval {}) || {{ status=$?; echo "The pre-execution command exited with exit code $status." >&2; exit $status; }})"
            "\n",
            shell_quote(command));
    }
    if (const auto command = attribute_of(spec, "Ep"); !command.empty())
        after += fmt("(export LSB_JOBEXIT_STAT=$((status * 256)); eval {})\n", shell_quote(command));
    if (after.empty()) return before.empty() ? "" : before + R"(exec "$@")";
    // The job gets these signals too, and what comes after it is to run however it ended.
    return fmt("{}trap : INT TERM HUP USR1 USR2\n\"$@\"\nstatus=$?\n{}exit $status", before, after);
}

// For a script that names no interpreter. `command` ends with the script's path and its arguments.
void adapt_shell(const protocol::Launch& launch, Words& command) {
    // Given a line, bash makes way for a lone command, so that no shell dies of a signal that the command handles.
    const auto [line, rest] = cut(launch.script, '\n');
    if (rest == "" && line.size() <= longest_line && launch.job.spec.arguments.empty())
        command.insert(command.end() - 1, {"-c", "--", std::string(line)});
    // At LSF's sites /bin/sh is bash, and scripts lean on that.
    if (const auto bash = os::find_program("bash", "/bin:/usr/bin", "/"); bash && command[0] == "/bin/sh") {
        command[0] = "--posix";
        command.insert(command.begin(), *bash);
    }
}

class LsfSetting final : public dialects::Setting {
public:
    [[nodiscard]] std::string stream_path(const Job& job, const std::string Streams::* stream) const override {
        auto streams = job.spec.streams;
        if (streams.are_paths) return streams.*stream;
        if (streams.input.empty()) streams.input = "/dev/null";
        // LSF would mail it.
        if (streams.output.empty()) streams.output = job.array ? "lsf-%J_%I.out" : "lsf-%J.out";
        if (streams.error.empty()) streams.error = streams.output;
        return os::absolute_path(expand_file_name(streams.*stream, job), job.spec.work_dir);
    }

    [[nodiscard]] bool appends(const Job& job, const std::string Streams::* stream) const override {
        const auto* const name = stream == &Streams::output ? "output" : "error";
        return job.spec.streams.append && attribute_of(job.spec, attribute::replaced) != name;
    }

    [[nodiscard]] std::string_view node_error() const override { return "stint: error: "; }

    // The report says it.
    [[nodiscard]] std::string stop_notice(const Job& /*job*/, StopCause /*cause*/,
                                          Duration /*run_time*/) const override {
        return "";
    }

    [[nodiscard]] std::string memory_notice(const Job& /*job*/, Bytes /*used*/, Bytes /*request*/) const override {
        return "";
    }

    [[nodiscard]] int first_stop_signal(StopCause cause) const override {
        return cause == StopCause::TimeLimit ? SIGUSR2 : SIGINT;
    }

    [[nodiscard]] Environment variables(const protocol::Launch& launch) const override {
        const auto& job = launch.job;
        const auto& spec = job.spec;
        Environment variables{{"LSB_JOBID", to_string(job.array_id)},
                              {"LSB_BATCH_JID", job_label(job)},
                              {"LSB_JOBINDEX", std::to_string(job.task.value_or(0))},
                              {"LSB_JOBNAME", job_name(job)},
                              {"LSB_QUEUE", spec.partition},
                              {"LSB_PROJECT_NAME", project_name(job)},
                              {"LSB_EXEC_CLUSTER", spec.cluster},
                              {"LSB_SUB_HOST", spec.submit_host},
                              {"LSB_SUB_USER", user_name(job)},
                              {"LSB_JOBFILENAME", launch.script_path},
                              {"LSB_JOB_TMPDIR", protocol::scratch_folder(job)},
                              {"__LSF_JOB_TMPDIR__", protocol::scratch_folder(job)},
                              {"LSF_BINDIR", launch.command_folder}, // by which MPICH knows that it is under LSF
                              {"LS_SUBCWD", spec.submit_dir},
                              {"LS_EXECCWD", spec.work_dir}};
        if (job.array) {
            variables["LSB_JOBINDEX_END"] = std::to_string(job.array->last);
            variables["LSB_JOBINDEX_STEP"] = std::to_string(job.array->step);
        }
        if (const auto folder = attribute_of(spec, "outdir"); !folder.empty())
            variables["LSB_OUTDIR"] = expand_file_name(folder, job);
        if (auto group = attribute_of(spec, "g"); !group.empty()) variables["LSB_JOBGROUP"] = std::move(group);
        if (spec.is_batch()) {
            variables["LSB_OUTPUTFILE"] = stream_path(job, &Streams::output);
            if (spec.attributes.contains(attribute::error_file))
                variables["LSB_ERRORFILE"] = stream_path(job, &Streams::error);
        } else if (!launch.script.empty()) {
            variables["LSB_INTERACTIVE"] = "Y";
        }
        add_hosts(variables, launch);
        return variables;
    }

    [[nodiscard]] Result<> furnish(const protocol::Launch& launch) const override {
        const auto& job = launch.job;
        const auto& spec = job.spec;
        if (spec.is_batch()) {
            // The agent opens both streams in one way, and here that is to add to them.
            if (const auto stream = attribute_of(spec, attribute::replaced); !stream.empty())
                std::ignore =
                    truncate(stream_path(job, stream == "output" ? &Streams::output : &Streams::error).c_str(), 0);
        } else if (!launch.script.empty()) {
            TRY(os::write_file(launch.script_path, launch.script, 0700)); // for bsub to start as a step
        }
        if (const auto folder = attribute_of(spec, "outdir"); !folder.empty())
            TRY(os::make_directories(expand_file_name(folder, job), 0777));
        if (has_affinity(spec)) TRY(os::write_file(affinity_file(job), affinity_lines(launch)));
        return os::write_file(host_file(job), join(host_of_each_slot(job), "\n") + '\n');
    }

    void adapt_script(const protocol::Launch& launch, protocol::StartStep& script) const override {
        const auto& spec = launch.job.spec;
        auto& command = script.commands.front();
        if (!launch.script.starts_with("#!")) adapt_shell(launch, command);
        if (const auto program = surroundings(spec); !program.empty()) {
            script.private_text = fmt("exec {}<&-\n{}", protocol::private_descriptor, program);
            command.insert(command.begin(),
                           {"/bin/sh", "-c", fmt(". /dev/fd/{}", protocol::private_descriptor), "bsub"});
        }
        // A profile may reset PATH, which would leave the job without blaunch.
        if (const auto shell = attribute_of(spec, "L"); !shell.empty()) {
            command.insert(
                command.begin(),
                {shell, "-l", "-c", fmt(R"(PATH={}:$PATH; exec "$@")", shell_quote(launch.command_folder)), "bsub"});
        }
        for (const auto& limit : split_list(attribute_of(spec, attribute::limits), " ")) {
            const auto [name, value] = cut(limit, '=');
            const auto resource = parse_number<std::int32_t>(name);
            const auto most = value.and_then(parse_number<std::uint64_t>);
            if (resource && most) script.inheritance.limits.push_back({*resource, *most});
        }
    }

    [[nodiscard]] Result<> wind_up(const dialects::Finale& finale) const override {
        if (finale.output < 0 || finale.launch->job.spec.attributes.contains("N")) return {};
        return os::write_all(finale.output, job_report(finale)) ? Result<>()
                                                                : os::system_error("write", "the job's report");
    }
};

} // namespace

void forget_enclosing_job(Environment& environment) {
    if (!environment.contains("LSB_JOBID")) return;
    for (const auto name : split(job_variables, ' ')) environment.erase(std::string(name));
}

const dialects::Setting& setting() {
    static const LsfSetting one;
    return one;
}

} // namespace stint::lsf
