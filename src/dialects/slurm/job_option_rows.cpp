#include "dialects/slurm/job_option_rows.hpp"

#include "core/memory_text.hpp"
#include "dialects/common/containers.hpp"
#include "dialects/common/data_mover.hpp"
#include "dialects/slurm/cpu_binding.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"
#include "dialects/slurm/wording.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

using Name = std::string_view;
using Value = const std::string&;
using Per = MemoryRequest::Per;

template <auto Field> Result<> text(JobOptions& options, Name, Value value) {
    options.spec.*Field = value;
    return {};
}

template <auto Field> Result<> stream(JobOptions& options, Name, Value value) {
    options.spec.streams.*Field = same_ignoring_case(value, "none") ? "/dev/null" : value;
    return {};
}

template <std::int32_t Least> Result<> number(JobOptions&, Name name, Value value) {
    if (parse_number<std::int32_t>(value) >= Least) return {};
    return fail(Fault::Input, fmt("Invalid numeric value \"{}\" for --{}.", value, name));
}

Result<> optional_number(JobOptions& options, Name name, Value value) {
    return value.empty() ? Result<>() : number<0>(options, name, value);
}

Result<> nodes(JobOptions& options, Name, Value value) {
    const auto [from, to] = cut(value, '-');
    const auto least = parse_number<std::uint32_t>(from);
    const auto most = parse_number<std::uint32_t>(to.value_or(from));
    if (!least || !most) return fail(Fault::Input, fmt("\"{}\" is not a valid node count", value), {}, bad_option);
    if (*most < *least) {
        return fail(Fault::Input, fmt("Maximum node count {} is less than minimum node count {}", *most, *least), {},
                    bad_option);
    }
    options.spec.resources.nodes = std::max(*least, 1U);
    return {};
}

Result<> size(JobOptions&, Name name, Value value) {
    if (parse_memory(value)) return {};
    return invalid_option(name, "a size is a whole number with K, M, G or T, such as 1500M");
}

template <Per Unit> Result<> memory(JobOptions& options, Name name, Value value) {
    TRY(size(options, name, value));
    options.spec.resources.memory = {parse_memory(value).value_or(Mebibytes{}), Unit};
    return {};
}

Result<> duration(JobOptions& options, Name name, Value value) {
    const auto limit = parse_time_limit(value);
    if (!limit) return invalid_option(name, "a time is MINUTES, M:S, H:M:S, DAYS-H, DAYS-H:M or DAYS-H:M:S");
    if (name == "time") options.spec.time_limit = *limit;
    return {};
}

template <auto Field> Result<> instant(JobOptions& options, Name name, Value value) {
    options.spec.*Field = parse_instant(value, options.now, Lean::Future);
    if (options.spec.*Field) return {};
    auto error = invalid_option(name, "a time is like 16:00, now+1hour or 2030-01-31T14:00");
    error.error().what.insert(0, bare(invalid_instant(value)) + '\n');
    return error;
}

Result<> warning(JobOptions& options, Name name, Value value) {
    options.spec.warning = parse_warning(value);
    return options.spec.warning ? Result<>() : invalid_option(name, "write it as [B:]SIGNAL[@SECONDS]");
}

Result<> nice(JobOptions& options, Name name, Value value) {
    const auto adjustment =
        value.empty() ? 100 : parse_number<std::int32_t>(value.starts_with('+') ? value.substr(1) : value);
    if (!adjustment) return invalid_option(name);
    options.spec.nice = *adjustment;
    return {};
}

template <Requeue Policy> Result<> requeue(JobOptions& options, Name, Value) {
    options.spec.requeue = Policy;
    return {};
}

Result<> gpu_count(JobOptions&, Name, Value value) {
    return parse_gpu_count(value) ? Result<>() : fail(Fault::Input, "Invalid generic resource (gres) specification");
}

// The option's own placeholder lists the words that it takes.
Result<> choice(JobOptions&, Name name, Value value) {
    const auto row = std::ranges::find(job_option_rows(), name, [](const auto& known) { return known.syntax.name(); });
    const auto words = split_list(row->syntax.value, "[|]");
    const auto matches = [&](const std::string& word) { return abbreviates(value, word); };
    if (std::ranges::any_of(words, matches) || (value.empty() && row->syntax.value.starts_with('['))) return {};
    if (name == "hint") return fail(Fault::Input, fmt("unrecognized --hint argument \"{}\", see --hint=help", value));
    return invalid_option(name, "it takes " + join(words, ", "));
}

// One known word is enough.
Result<> one_of(Name name, Value value, std::string_view separators, std::string_view known) {
    const auto is_known = [&](const std::string& word) {
        return std::ranges::contains(split(known, ' '), lowercase(word));
    };
    return std::ranges::any_of(split_list(value, separators), is_known)
               ? Result<>()
               : invalid_option(name, fmt("it takes {}", known));
}

Result<> mail_events(JobOptions& options, Name name, Value value) {
    options.spec.mail_events = value;
    return one_of(name, value, ",",
                  "none begin end fail requeue all invalid_depend stage_out time_limit time_limit_90 "
                  "time_limit_80 time_limit_50 array_tasks");
}

Result<> distribution(JobOptions&, Name name, Value value) {
    return one_of(name, value, ":,=", "* block cyclic arbitrary plane pack nopack");
}

Result<> mpi(JobOptions&, Name, Value value) {
    if (value.starts_with("pmix") ||
        std::ranges::contains(split("none list pmi2 pmi1 openmpi cray_shasta", ' '), value))
        return {};
    return fail(Fault::Input, fmt("--mpi={} is not known; there are none, pmi2 and pmix", value));
}

Result<> cpu_binding(JobOptions&, Name, Value value) {
    return parse_cpu_binding(value).transform([](const auto&) {});
}

template <auto Field> Result<> cloud_name(JobOptions& options, Name name, Value value) {
    options.spec.cloud.*Field = value;
    return value.empty() || value.find_first_of(blanks) != std::string::npos ? invalid_option(name, "it is one word")
                                                                             : Result<>();
}

Result<> data_mover(JobOptions& options, Name name, Value value) {
    const auto mover = dialects::parse_data_mover(value);
    if (!mover) return invalid_option(name, fmt("it takes {}", dialects::data_mover_names));
    options.spec.cloud.mover = *mover;
    return {};
}

// A path may have blanks.
Result<> environment(JobOptions& options, Name name, Value value) {
    options.spec.cloud.environment = value;
    return value.empty() ? invalid_option(name, "it takes a name, a file, a folder or 'active'") : Result<>();
}

Result<> experiment(JobOptions& options, Name name, Value value) {
    options.spec.cloud.experiment = value;
    return dialects::is_experiment_name(value) ? Result<>()
                                               : invalid_option(name, fmt("it takes {}", dialects::experiment_names));
}

template <auto Field, auto Parse> Result<> container(JobOptions& options, Name name, Value value) {
    auto parsed = Parse(value);
    if (!parsed)
        return fail(Fault::Input, fmt("Invalid --{} specification: {}", name, parsed.error().what), {}, bad_option);
    options.spec.cloud.*Field = std::move(*parsed);
    return {};
}

Result<> data_mount(JobOptions& options, Name name, Value value) {
    auto mount = dialects::parse_mount(value);
    if (!mount)
        return fail(Fault::Input, fmt("Invalid --{} specification: {}", name, mount.error().what), {}, bad_option);
    options.spec.cloud.mounts.push_back(std::move(*mount));
    return {};
}

constexpr unsigned all = Sbatch | Srun | Salloc;
constexpr unsigned with_streams = Sbatch | Srun;
using enum Treatment;
constexpr std::string_view topology = "CPUs are shared out one by one, whatever their sockets and cores";
constexpr std::string_view fabric = "stint has no say in how nodes are chosen or joined";
constexpr std::string_view site = "it needs a site's plugins or privileges";

// clang-format off
constexpr auto option_rows = std::to_array<JobOptionRow>({
    {{"account", 'A', "NAME", "the account to record"}, all, Recorded, text<&JobSpec::account>, "ACCOUNT"},
    {{"array", 'a', "INDICES", "run once for each index, as in 1-9:2 or 0-99%4"}, Sbatch, Honoured, nullptr, "ARRAY_INX"},
    {{"bcast", 0, "[PATH]", "copy the program to each node first"}, Srun, Honoured, nullptr, "BCAST"},
    {{"begin", 'b', "TIME", "start no sooner than this"}, all, Honoured, instant<&JobSpec::begin>},
    {{"chdir", 'D', "DIR", "the working directory"}, all, Honoured, text<&JobSpec::work_dir>},
    {{"clusters|cluster", 'M', "NAME", "the cluster to use"}, all, Honoured, nullptr, "CLUSTERS"},
    {{"comment", 0, "TEXT", "a note to record"}, all, Recorded, text<&JobSpec::comment>},
    {{"constraint", 'C', "FEATURES", "features that the node must have"}, all, Honoured, text<&JobSpec::constraint>, "CONSTRAINT"},
    {{"container", 0, "IMAGE", "on Azure: the Docker image to run in"}, Sbatch, Honoured, cloud_name<&CloudSpec::image>, "CONTAINER"},
    {{"container-image", 0, "[REGISTRY#]IMAGE", "on Azure: the image to run in, as pyxis names it"}, all, Honoured, container<&CloudSpec::image, dialects::parse_container_image>},
    {{"container-mounts", 0, "SOURCE:PATH,...", "on Azure: second paths for what is in the job's folder or on a share"}, all, Honoured, container<&CloudSpec::binds, dialects::parse_container_mounts>},
    {{"cpu-bind|cpu_bind", 0, "TYPE", "bind each task, as in cores, verbose,threads or map_cpu:0,2"}, Srun, Honoured, cpu_binding, "CPU_BIND"},
    {{"cpus-per-gpu", 0, "N", "CPUs for each GPU"}, all, Honoured, number<1>, "CPUS_PER_GPU"},
    {{"cpus-per-task", 'c', "N", "CPUs for each task"}, all, Honoured, number<1>, "CPUS_PER_TASK"},
    {{"datamover", 0, "sync|simple|none|datastore|nfs", "on Azure: how the working directory reaches the job"}, Sbatch, Honoured, data_mover, "DATAMOVER"},
    {{"deadline", 0, "TIME", "give up if it cannot end by then"}, all, Honoured, instant<&JobSpec::deadline>},
    {{"dependency", 'd', "TYPE:JOB", "wait for other jobs, as in afterok:7"}, all},
    {{"environment", 0, "NAME|FILE|FOLDER|active", "on Azure: an Azure ML environment, what to build one from, or this shell's own"}, Sbatch, Honoured, environment, "ENVIRONMENT"},
    {{"error", 'e', "PATTERN", "the file for standard error"}, with_streams, Honoured, stream<&Streams::error>, "ERROR"},
    {{"exact", 0, "", "take only the CPUs that the step's tasks need"}, Srun, Honoured, nullptr, "EXACT"},
    {{"exclude", 'x', "NODES", "nodes to avoid"}, all, Honoured, text<&JobSpec::excluded_nodes>},
    {{"exclusive", 0, "[user|mcs|topo]", "take the whole node"}, all, Honoured, choice, "EXCLUSIVE"},
    {{"experiment", 0, "NAME", "what to file the job under, in Azure ML and in stint usage"}, Sbatch, Honoured, experiment, "EXPERIMENT"},
    {{"export", 0, "ALL|NONE|NAME[=VALUE],...", "the variables to pass on"}, with_streams, Honoured, nullptr, "EXPORT"},
    {{"export-file", 0, "FILE", "pass on these NUL-separated variables only"}, Sbatch},
    {{"external-launcher", 0, "", "run beside the job's other steps, for mpirun"}, Srun},
    {{"gpus", 'G', "N", "GPUs for the job"}, all, Honoured, gpu_count, "GPUS"},
    {{"gpus-per-node", 0, "N", "GPUs for each node"}, all, Honoured, gpu_count, "GPUS_PER_NODE"},
    {{"gpus-per-socket", 0, "N", "GPUs for the node's one socket"}, all, Honoured, gpu_count},
    {{"gpus-per-task", 0, "N", "GPUs for each task"}, all, Honoured, gpu_count, "GPUS_PER_TASK"},
    {{"gres", 0, "gpu:N", "GPUs for each node"}, all, Honoured, nullptr, "GRES"},
    {{"hold", 'H', "", "wait for scontrol release"}, all},
    {{"ignore-pbs", 0, "", "do not read #PBS and #BSUB lines"}, Sbatch, Honoured, nullptr, "IGNORE_PBS"},
    {{"immediate", 'I', "[SECONDS]", "give up unless resources are free this soon"}, Srun | Salloc, Honoured, optional_number, "IMMEDIATE"},
    {{"input", 'i', "PATTERN", "the file for standard input"}, with_streams, Honoured, stream<&Streams::input>, "INPUT"},
    {{"job-name", 'J', "NAME", "the job's name"}, all, Honoured, text<&JobSpec::name>, "JOB_NAME"},
    {{"jobid", 0, "JOB", "run as a step of this job"}, Srun},
    {{"kill-command", 'K', "[SIGNAL]", "what the command gets if the job is revoked"}, Salloc},
    {{"kill-on-bad-exit", 'K', "[0|1]", "end the step when a task fails"}, Srun, Honoured, choice, "KILL_BAD_EXIT"},
    {{"kill-on-invalid-dep", 0, "yes|no", "cancel if a dependency can never be met"}, Sbatch, Honoured, choice},
    {{"label", 'l', "", "put the task's number before each line"}, Srun, Honoured, nullptr, "LABELIO"},
    {{"licenses", 'L', "NAMES", "recorded under the catch-all alias"}, all, Recorded, text<&JobSpec::licenses>},
    {{"mail-type", 0, "EVENTS", "when to send word, as in BEGIN,END,FAIL"}, all, Honoured, mail_events},
    {{"mail-user", 0, "ADDRESS", "whom to mail; you by default"}, all, Honoured, text<&JobSpec::mail_user>},
    {{"mem", 0, "SIZE", "memory for the node; 0 is all of it"}, all, Honoured, memory<Per::Node>, "MEM_PER_NODE"},
    {{"mem-per-cpu", 0, "SIZE", "memory for each CPU"}, all, Honoured, memory<Per::Cpu>, "MEM_PER_CPU"},
    {{"mem-per-gpu", 0, "SIZE", "memory for each GPU"}, all, Honoured, memory<Per::Gpu>, "MEM_PER_GPU"},
    {{"mincpus", 0, "N", "at least this many CPUs"}, all, Honoured, number<0>},
    {{"mount", 0, "SOURCE:PATH[:rw]", "on Azure: put a datastore's folder, a data asset or a blob URL at PATH"}, Sbatch, Honoured, data_mount},
    {{"mpi", 0, "none|pmi2|pmix|list", "none keeps the tasks from being MPI ranks"}, Srun, Honoured, mpi, "MPI_TYPE"},
    {{"multi-prog", 0, "", "the command is a file with a command for each task"}, Srun},
    {{"nice", 0, "[N]", "lower the job's priority"}, all, Honoured, nice},
    {{"no-prolog", 0, "", "on Azure: go without the workspace's prolog and epilog"}, Sbatch},
    {{"no-requeue", 0, "", "never run the job again"}, Sbatch, Honoured, requeue<Requeue::Never>, "NO_REQUEUE"},
    {{"no-shell", 0, "", "keep the allocation and return"}, Salloc},
    {{"nodelist", 'w', "NODES", "nodes to use"}, all, Honoured, text<&JobSpec::required_nodes>},
    {{"nodes", 'N', "N[-MAX]", "the number of nodes"}, all, Honoured, nodes},
    {{"ntasks", 'n', "N", "the number of tasks"}, all, Honoured, number<1>, "NTASKS"},
    {{"ntasks-per-gpu", 0, "N", "tasks for each GPU"}, all, Honoured, number<1>},
    {{"ntasks-per-node|tasks-per-node", 0, "N", "tasks for each node"}, all, Honoured, number<1>, "NTASKS_PER_NODE"},
    {{"open-mode", 0, "append|truncate", "what becomes of existing output files"}, with_streams, Honoured, choice, "OPEN_MODE"},
    {{"output", 'o', "PATTERN", "the file for standard output"}, with_streams, Honoured, stream<&Streams::output>, "OUTPUT"},
    {{"overcommit", 'O', "", "let tasks share CPUs"}, all, Honoured, nullptr, "OVERCOMMIT"},
    {{"overlap", 0, "", "share CPUs with other steps"}, Srun, Honoured, nullptr, "OVERLAP"},
    {{"parsable", 0, "", "print only the job's id"}, Sbatch},
    {{"partition", 'p', "NAME", "the partition, or an alias of one"}, all, Honoured, text<&JobSpec::partition>, "PARTITION"},
    {{"preserve-env", 'E', "", "tasks see the job's SLURM_NTASKS"}, Srun},
    {{"prolog", 0, "PROGRAM", "run this before the step"}, Srun},
    {{"epilog", 0, "PROGRAM", "run this after the step"}, Srun},
    {{"propagate", 0, "[LIMITS]", "NONE keeps the shell's ulimits from the job"}, with_streams},
    {{"pty", 0, "", "give task 0 a terminal"}, Srun},
    {{"qos", 'q', "NAME", "the quality of service to record"}, all, Recorded, text<&JobSpec::qos>, "QOS"},
    {{"quiet", 'Q', "", "print only errors"}, all},
    {{"quit-on-interrupt", 0, "", "one Ctrl-C ends the step"}, Srun},
    {{"disable-status", 'X', "", "pass Ctrl-C straight to the tasks"}, Srun},
    {{"rehearse", 0, "", "run it on this machine, shrunk to fit, whatever site it was written for"}, all},
    {{"relative", 'r', "N", "begin at this one of the job's nodes"}, Srun, Honoured, number<0>},
    {{"requeue", 0, "", "run again if the machine fails under it"}, Sbatch, Honoured, requeue<Requeue::AlsoAfterNodeFailure>, "REQUEUE"},
    {{"reservation", 0, "NAME", "recorded under the catch-all alias"}, all, Recorded, text<&JobSpec::reservation>, "RESERVATION"},
    {{"signal", 0, "SIGNAL@SECONDS", "warn before the time limit; B:SIGNAL warns the script"}, all, Honoured, warning, "SIGNAL"},
    {{"task-epilog", 0, "PROGRAM", "run this after each task"}, Srun, Honoured, nullptr, "TASK_EPILOG"},
    {{"task-prolog", 0, "PROGRAM", "run this before each task"}, Srun, Honoured, nullptr, "TASK_PROLOG"},
    {{"test-only", 0, "", "submit nothing; with -v, list what becomes of each option"}, with_streams},
    {{"time", 't', "LIMIT", "the time limit, as in 90 or 1-12:00:00"}, all, Honoured, duration, "TIMELIMIT"},
    {{"tres-per-task", 0, "cpu=N,gres/gpu=N", "CPUs and GPUs for each task"}, all},
    {{"unbuffered", 'u', "", "pass output on at once, not by the line"}, Srun, Honoured, nullptr, "UNBUFFEREDIO"},
    {{"verbose", 'v', "", "say more"}, all},
    {{"wait", 'W', "", "wait for the job, and exit as it does"}, Sbatch, Honoured, nullptr, "WAIT"},
    {{"wait", 'W', "SECONDS", "end the step this long after its first task"}, Srun, Honoured, number<0>, "WAIT"},
    {{"wckey", 0, "KEY", "a workload key to record"}, all, Recorded, text<&JobSpec::wckey>, "WCKEY"},
    {{"wrap", 0, "COMMAND", "run this with sh instead of a script"}, Sbatch},
    {{"help", 'h', "", "show this"}, all},
    {{"usage", 0, "", "show the form of its command line"}, all},
    {{"version", 'V', "", "show the version"}, all},

    {{"cores-per-socket", 0, "N", topology}, all, Ignored},
    {{"core-spec", 'S', "N", topology}, all, Ignored},
    {{"distribution", 'm', "METHOD", "tasks go to nodes and CPUs in blocks"}, all, Ignored, distribution},
    {{"extra-node-info", 'B', "S:C:T", topology}, all, Ignored},
    {{"hint", 0, "compute_bound|memory_bound|multithread|nomultithread", topology}, all, Ignored, choice},
    {{"mem-bind|mem_bind", 0, "TYPE", topology}, all, Ignored},
    {{"ntasks-per-core", 0, "N", topology}, all, Ignored},
    {{"ntasks-per-socket", 0, "N", topology}, all, Ignored},
    {{"sockets-per-node", 0, "N", topology}, all, Ignored},
    {{"thread-spec", 0, "N", topology}, all, Ignored},
    {{"threads-per-core", 0, "N", topology}, all, Ignored},
    {{"accel-bind", 0, "TYPE", topology}, Srun, Ignored},
    {{"gpu-bind", 0, "TYPE", topology}, all, Ignored},
    {{"gres-flags", 0, "FLAGS", topology}, all, Ignored},
    {{"tres-bind", 0, "TYPE", topology}, all, Ignored},
    {{"batch", 0, "FEATURES", fabric}, Sbatch, Ignored},
    {{"bcast-exclude", 0, "PATHS", fabric}, Srun, Ignored},
    {{"compress", 0, "[TYPE]", fabric}, Srun, Ignored},
    {{"send-libs", 0, "[yes|no]", fabric}, Srun, Ignored},
    {{"cluster-constraint", 0, "FEATURES", fabric}, all, Ignored},
    {{"contiguous", 0, "", fabric}, all, Ignored},
    {{"msg-timeout", 0, "SECONDS", fabric}, Srun, Ignored},
    {{"network", 0, "TYPE", fabric}, all, Ignored},
    {{"no-kill", 'k', "[off]", fabric}, all, Ignored},
    {{"prefer", 0, "FEATURES", fabric}, all, Ignored},
    {{"resv-ports", 0, "[N]", fabric}, all, Ignored},
    {{"segment", 0, "N", fabric}, all, Ignored},
    {{"spread-job", 0, "", fabric}, all, Ignored},
    {{"stepmgr", 0, "", fabric}, all, Ignored},
    {{"switches", 0, "N", fabric}, all, Ignored},
    {{"threads", 'T', "N", fabric}, Srun, Ignored},
    {{"treewidth", 0, "N", fabric}, Srun, Ignored},
    {{"use-min-nodes", 0, "", fabric}, all, Ignored},
    {{"wait-all-nodes", 0, "0|1", fabric}, Sbatch | Salloc, Ignored, choice},
    {{"acctg-freq", 0, "PERIODS", site}, all, Ignored},
    {{"cpu-freq", 0, "FREQUENCY", site}, all, Ignored},
    {{"delay-boot", 0, "MINUTES", site}, all, Ignored},
    {{"extra", 0, "TEXT", site}, all, Ignored},
    {{"gpu-freq", 0, "FREQUENCY", site}, all, Ignored},
    {{"mcs-label", 0, "LABEL", site}, all, Ignored},
    {{"oom-kill-step", 0, "[0|1]", site}, all, Ignored},
    {{"power", 0, "FLAGS", site}, all, Ignored},
    {{"priority", 0, "N", "jobs go in order of --nice, then of submission"}, all, Ignored},
    {{"profile", 0, "TYPES", site}, all, Ignored},
    {{"reboot", 0, "", site}, all, Ignored},
    {{"slurmd-debug", 0, "LEVEL", site}, Srun, Ignored},
    {{"bell", 0, "", "the bell is never rung"}, Salloc, Ignored},
    {{"no-bell", 0, "", "the bell is never rung"}, Salloc, Ignored},
    {{"get-user-env", 0, "[MODE]", "no login shell is run; use #!/bin/bash -l"}, Sbatch | Salloc, Ignored},
    {{"oversubscribe|share", 's', "", "jobs never share a CPU"}, all, Ignored},
    {{"time-min", 0, "LIMIT", "a job always gets its full time limit"}, all, Ignored, duration},
    {{"tmp", 0, "SIZE", "disk space is not shared out"}, all, Ignored, size},
    {{"whole", 0, "", "it is the default"}, Srun, Ignored},
    {{"x11", 0, "[WHERE]", "DISPLAY works as it is on this machine"}, all, Ignored},

    {{"bb", 0, "SPEC", "there are no burst buffers"}, all, Refused},
    {{"bbf", 0, "FILE", "there are no burst buffers"}, all, Refused},
    {{"container", 0, "PATH", "start the container in the job's own command"}, Srun | Salloc, Refused},
    {{"container-id", 0, "ID", "start the container in the job's own command"}, all, Refused},
    {{"gid", 0, "GROUP", "jobs run as the user who submits them"}, all, Refused},
    {{"uid", 0, "USER", "jobs run as the user who submits them"}, all, Refused},
    {{"het-group", 0, "N", "there are no heterogeneous jobs"}, Srun, Refused},
    {{"no-allocate", 'Z', "", "every step needs an allocation"}, Srun, Refused},
    {{"container-name", 0, "NAME", site}, all, Refused},
    {{"container-workdir", 0, "PATH", site}, all, Refused},
    {{"container-env", 0, "NAMES", site}, all, Refused},
    {{"container-save", 0, "PATH", site}, all, Refused},
    {{"container-mount-home", 0, "", site}, all, Refused},
    {{"no-container-mount-home", 0, "", site}, all, Refused},
    {{"container-remap-root", 0, "", site}, all, Refused},
    {{"no-container-remap-root", 0, "", site}, all, Refused},
    {{"container-entrypoint", 0, "", site}, all, Refused},
    {{"no-container-entrypoint", 0, "", site}, all, Refused},
    {{"container-writable", 0, "", site}, all, Refused},
    {{"container-readonly", 0, "", site}, all, Refused},
    {{"image", 0, "IMAGE", site}, all, Refused},
    {{"module", 0, "NAMES", site}, all, Refused},
    {{"volume", 0, "PATHS", site}, all, Refused},
    {{"uenv", 0, "IMAGE", site}, all, Refused},
    {{"view", 0, "NAMES", site}, all, Refused},
    {{"gpu_cmode", 0, "MODE", site}, all, Refused},
    {{"gpumps", 0, "", site}, all, Refused},
    {{"enable-turbo", 0, "", site}, all, Refused},
    {{"disable-turbomode", 0, "", site}, all, Refused},
    {{"disable-dcgm", 0, "", site}, all, Refused},
    {{"disable-perfparanoid", 0, "", site}, all, Refused},
    {{"globres", 0, "NAMES", site}, all, Refused},
    {{"ear", 0, "on|off", site}, all, Refused},
    {{"nodefile", 'F', "FILE", "use --nodelist"}, all, Refused},
});
// clang-format on

} // namespace

std::span<const JobOptionRow> job_option_rows() { return option_rows; }

std::unexpected<Error> invalid_option(std::string_view name, std::string advice) {
    return fail(Fault::Input, fmt("Invalid --{} specification", name), std::move(advice), bad_option);
}

} // namespace stint::slurm
