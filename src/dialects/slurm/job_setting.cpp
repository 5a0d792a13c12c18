#include "dialects/slurm/job_setting.hpp"

#include "core/host_list.hpp"
#include "dialects/slurm/values.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/job_folders.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

// What %a gives outside an array.
constexpr std::uint32_t no_task = 4'294'967'294;

// A job has these as they were given.
constexpr auto echoed_options =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"--gpus", "GPUS"},
                                                                  {"--gpus-per-node", "GPUS_PER_NODE"},
                                                                  {"--gpus-per-socket", "GPUS_PER_SOCKET"},
                                                                  {"--gpus-per-task", "GPUS_PER_TASK"},
                                                                  {"--ntasks-per-core", "NTASKS_PER_CORE"},
                                                                  {"--ntasks-per-socket", "NTASKS_PER_SOCKET"},
                                                                  {"--threads-per-core", "THREADS_PER_CORE"}});

std::string numbered(std::size_t first, std::size_t count) {
    Words numbers;
    for (std::size_t number = 0; number < count; ++number) numbers.push_back(std::to_string(first + number));
    return join(numbers, ",");
}

// 3(x2),2
std::string by_node(const std::vector<std::uint32_t>& counts) {
    Words runs;
    for (auto first = counts.begin(); first != counts.end();) {
        const auto last = std::find_if(first, counts.end(), [&](std::uint32_t count) { return count != *first; });
        runs.push_back(last - first > 1 ? fmt("{}(x{})", *first, last - first) : std::to_string(*first));
        first = last;
    }
    return join(runs, ",");
}

std::uint32_t node_number(const Placement& placement) {
    return static_cast<std::uint32_t>(std::ranges::find(placement.hosts, placement.node) - placement.hosts.begin());
}

std::optional<std::string> pattern_value(char letter, std::size_t width, const Job& job, StepId step,
                                         std::uint32_t task) {
    const auto padded = [&](std::uint32_t number) { return fmt("{:0{}}", number, std::max<std::size_t>(width, 1)); };
    auto step_text = step == StepId::Batch ? "batch" : padded(static_cast<std::uint32_t>(step));
    switch (letter) {
    case 'A': return padded(std::to_underlying(job.array_id));
    case 'a': return padded(job.task.value_or(no_task));
    case 'b': return padded(job.task.value_or(no_task) % 10);
    case 'J': return padded(std::to_underlying(job.id)) + (step == StepId::Batch ? "" : '.' + step_label(step));
    case 'j': return padded(std::to_underlying(job.id));
    case 'N':
        if (step == StepId::Batch && !job.placement.hosts.empty()) return job.placement.hosts[0];
        return job.started ? std::optional(job.placement.node) : std::nullopt;
    case 'n': return padded(step == StepId::Batch ? 0 : node_number(job.placement));
    case 'r': return padded(job.restarts);
    case 's': return step_text;
    case 't': return padded(task);
    case 'u': return os::current_user().name;
    case 'x': return job.spec.name;
    case '%': return "%";
    default: return std::nullopt;
    }
}

class SlurmSetting final : public dialects::Setting {
public:
    [[nodiscard]] std::string stream_path(const Job& job, const std::string Streams::* stream) const override {
        return slurm::stream_path(job, stream);
    }
    [[nodiscard]] std::string_view node_error() const override { return slurm::node_error; }
    [[nodiscard]] std::string stop_notice(const Job& job, StopCause cause, Duration /*run_time*/) const override {
        return slurm::stop_notice(job, StepId::Batch, cause, os::now());
    }
    [[nodiscard]] std::string memory_notice(const Job& job, Bytes used, Bytes request) const override {
        return fmt("{0}Job {1} exceeded memory limit ({2} > {3}), being killed\n{0}Exceeded job memory limit\n",
                   slurm::node_error, to_string(job.id), used.count, request.count);
    }
    [[nodiscard]] std::string kernel_kill_notice(const Job& job, StepId step) const override {
        return fmt("{}Detected 1 oom_kill event in StepId={}.{}. Some of the step tasks have been OOM Killed.\n",
                   slurm::node_error, to_string(job.id), step_label(step));
    }
    // The usual ones are set wherever `has_slurm_variables` says. A real Slurm sets its own, but is not told of these.
    [[nodiscard]] Environment variables(const protocol::Launch& launch) const override {
        auto variables = launch.job.spec.backend().has_own_steps ? job_variables(launch.job) : Environment{};
        std::erase_if(variables, [](const auto& variable) {
            return !variable.first.starts_with("SLURM_ARRAY_TASK_") && variable.first != "SLURM_RESTART_COUNT";
        });
        // A site's own is left alone.
        if (!launch.job.spec.backend().has_own_steps || !launch.inheritance.environment.contains("SLURM_TMPDIR"))
            variables["SLURM_TMPDIR"] = protocol::scratch_folder(launch.job);
        return variables;
    }
};

} // namespace

const dialects::Setting& setting() {
    static const SlurmSetting one;
    return one;
}

bool has_slurm_variables(const JobSpec& spec) {
    return !spec.backend().has_own_steps && (spec.dialect == Dialect::Slurm || spec.resources.nodes > 1);
}

Environment job_variables(const Job& job) {
    Environment variables;
    const auto set = [&]<class T>(std::string_view names, const T& value) {
        for (const auto name : split(names, ' ')) {
            if constexpr (std::is_integral_v<T>)
                variables.emplace(std::string("SLURM_").append(name), std::to_string(value));
            else variables.emplace(std::string("SLURM_").append(name), value);
        }
    };
    const auto& spec = job.spec;
    const auto& resources = spec.resources;
    set("JOB_ID JOBID", to_string(job.id));
    set("JOB_NAME", spec.name);
    set("CLUSTER_NAME", spec.cluster);
    set("JOB_PARTITION", spec.partition);
    set("JOB_ACCOUNT", spec.account);
    set("JOB_QOS", spec.qos);
    set("JOB_NUM_NODES NNODES", resources.nodes);
    set("JOB_NODELIST NODELIST", job.placement.hosts.empty() ? job.placement.node : fold_hosts(job.placement.hosts));
    set("JOB_CPUS_PER_NODE", by_node(std::vector(resources.nodes, job.cpus())));
    set("SUBMIT_DIR", spec.submit_dir);
    set("SUBMIT_HOST", spec.submit_host);
    const bool counts_tasks = resources.tasks || resources.tasks_per_node;
    if (counts_tasks) set("NTASKS NPROCS", resources.task_count());
    set("TASKS_PER_NODE",
        by_node(counts_tasks
                    ? spread_evenly(resources.task_count(), resources.nodes)
                    : std::vector(resources.nodes, std::max(1U, job.cpus() / resources.cpus_per_task.value_or(1)))));
    if (resources.tasks_per_node) set("NTASKS_PER_NODE", *resources.tasks_per_node);
    if (resources.cpus_per_task) {
        set("CPUS_PER_TASK", *resources.cpus_per_task);
        set("TRES_PER_TASK", fmt("cpu={}", *resources.cpus_per_task));
    }
    if (resources.overcommit) set("OVERCOMMIT", 1);
    if (const auto& memory = resources.memory) {
        using enum MemoryRequest::Per;
        if (memory->per == Node) set("MEM_PER_NODE", job.memory().count);
        else set(memory->per == Cpu ? "MEM_PER_CPU" : "MEM_PER_GPU", memory->amount.count);
    }
    if (!job.placement.gpus.empty()) {
        set("JOB_GPUS", join(job.placement.gpus, ","));
        set("GPUS_ON_NODE", job.placement.gpus.size());
    }
    if (job.array && job.task) {
        set("ARRAY_JOB_ID", to_string(job.array_id));
        set("ARRAY_TASK_ID", *job.task);
        set("ARRAY_TASK_COUNT", job.array->count);
        set("ARRAY_TASK_MIN", job.array->first);
        set("ARRAY_TASK_MAX", job.array->last);
        set("ARRAY_TASK_STEP", job.array->step);
    }
    if (!spec.dependencies.terms.empty()) set("JOB_DEPENDENCY", dependencies_text(spec.dependencies));
    for (const auto& [option, name] : echoed_options) {
        if (const auto value = lookup(spec.attributes, option)) set(name, *value);
    }
    if (job.restarts > 0) set("RESTART_COUNT", job.restarts);
    if (!spec.constraint.empty()) set("JOB_CONSTRAINTS", spec.constraint);
    if (!spec.reservation.empty()) set("JOB_RESERVATION", spec.reservation);
    return variables;
}

void forget_enclosing_job(Environment& environment) {
    static constexpr auto stems = std::to_array<std::string_view>(
        {"JOB_", "ARRAY_", "STEP", "NTASKS", "NPROCS", "CPUS_PER_TASK", "TRES_PER_TASK", "MEM_PER_", "GPUS",
         "THREADS_PER_CORE", "RESTART_COUNT", "OVERCOMMIT", "TMPDIR", "CPU_BIND"});
    constexpr std::string_view prefix = "SLURM_";
    if (!environment.contains("SLURM_JOB_ID")) return;
    std::erase_if(environment, [&](const Environment::value_type& variable) {
        const std::string_view name = variable.first;
        return name.starts_with(prefix) &&
               std::ranges::any_of(stems, [&](auto stem) { return name.substr(prefix.size()).starts_with(stem); });
    });
}

void add_task_variables(Environment& environment, const Job& job, const Step& step, const protocol::StepPart& part,
                        std::uint32_t local_task, std::int32_t niceness) {
    const auto& user = os::current_user();
    const auto started = job.started.value_or(job.submitted);
    const auto ends = started + job.spec.time_limit.value_or(std::chrono::days(365)); // Slurm's stand-in for no limit
    Environment own{{"SLURM_PROCID", std::to_string(part.first_task() + local_task)},
                    {"SLURM_LOCALID", std::to_string(local_task)},
                    {"SLURM_NODEID", std::to_string(part.index)},
                    {"SLURM_GTIDS", numbered(part.first_task(), step.tasks)},
                    {"SLURM_CPUS_ON_NODE", std::to_string(step.cpus)},
                    {"SLURM_JOB_USER", user.name},
                    {"SLURM_JOB_UID", std::to_string(user.uid)},
                    {"SLURM_JOB_GID", std::to_string(user.gid)},
                    {"SLURM_JOB_START_TIME", std::to_string(epoch_seconds(started))},
                    {"SLURM_JOB_END_TIME", std::to_string(epoch_seconds(ends))},
                    {"SLURM_PRIO_PROCESS", std::to_string(niceness)},
                    {"SLURM_TOPOLOGY_ADDR", job.placement.node},
                    {"SLURM_TOPOLOGY_ADDR_PATTERN", "node"},
                    {"SLURMD_NODENAME", job.placement.node}};
    if (step.id == StepId::Batch) own.insert({{"ENVIRONMENT", "BATCH"}, {"HOSTNAME", job.placement.node}});
    for (auto& [name, value] : own) environment.insert_or_assign(name, std::move(value));
    environment.emplace("TMPDIR", "/tmp");
}

void add_step_shape(Environment& environment, const protocol::StepPart& part, const Resources& resources) {
    const auto set = [&](std::string_view names, const std::string& value) {
        for (const auto name : split(names, ' ')) environment[fmt("SLURM_{}", name)] = value;
    };
    set("STEP_ID STEPID", step_label(part.id));
    set("STEP_NUM_TASKS NTASKS NPROCS", std::to_string(part.all_tasks()));
    set("STEP_TASKS_PER_NODE TASKS_PER_NODE", by_node(part.tasks));
    set("STEP_NUM_NODES NNODES", std::to_string(part.hosts.size()));
    set("STEP_NODELIST", fold_hosts(part.hosts));
    set("DISTRIBUTION", "block");
    set("LAUNCH_NODE_IPADDR SRUN_COMM_HOST", environment.contains(protocol::router_variable)
                                                 ? lookup(environment, "MASTER_ADDR").value_or("")
                                                 : "127.0.0.1");
    if (resources.cpus_per_task) environment["SLURM_CPUS_PER_TASK"] = std::to_string(*resources.cpus_per_task);
}

void add_exit_variables(Environment& environment, ExitStatus exit) {
    environment["SLURM_JOB_EXIT_CODE"] = std::to_string((exit.code * 256) + exit.signal); // as wait() gives it
    environment["SLURM_JOB_EXIT_CODE2"] = exit_text(exit);
}

std::string expand_file_name(std::string_view pattern, const Job& job, StepId step, std::uint32_t task,
                             std::string_view directory) {
    constexpr std::size_t widest = 10;
    std::string name;
    if (pattern.contains('\\')) { // a backslash turns the patterns off
        std::erase(name = pattern, '\\');
        pattern = {};
    }
    while (!pattern.empty()) {
        const auto [literal, rest] = cut(pattern, '%');
        name += literal;
        if (!rest) break;
        const auto letter = std::min(rest->size(), rest->find_first_not_of(digits));
        const auto width = std::min(widest, parse_number<std::size_t>(rest->substr(0, letter)).value_or(0));
        const auto value =
            letter < rest->size() ? pattern_value((*rest)[letter], width, job, step, task) : std::nullopt;
        name += value.value_or("%");
        pattern = value ? rest->substr(letter + 1) : *rest;
    }
    return os::absolute_path(name, directory);
}

Streams script_streams(const Job& job) {
    auto streams = job.spec.streams;
    if (streams.input.empty()) streams.input = "/dev/null";
    if (streams.output.empty()) streams.output = job.array ? "slurm-%A_%a.out" : "slurm-%j.out";
    if (streams.error.empty()) streams.error = streams.output;
    return streams;
}

std::string stream_path(const Job& job, const std::string Streams::* stream) {
    if (job.spec.streams.are_paths) return job.spec.streams.*stream;
    return expand_file_name(script_streams(job).*stream, job, StepId::Batch, 0, job.spec.work_dir);
}

std::string stop_notice(const Job& job, StepId step, StopCause cause, Instant now) {
    const auto subject =
        step == StepId::Batch ? "JOB " + to_string(job.id) : fmt("STEP {}.{}", to_string(job.id), step_label(step));
    const auto* why = cause == StopCause::TimeLimit     ? " DUE TO TIME LIMIT"
                      : cause == StopCause::Requeue     ? " DUE TO JOB REQUEUE"
                      : cause == StopCause::NodeFailure ? " DUE TO NODE FAILURE"
                                                        : "";
    return fmt("{}*** {} ON {} CANCELLED AT {}{} ***\n", node_error, subject, job.placement.node,
               os::local_time_text(now, "%FT%T"), why);
}

} // namespace stint::slurm
