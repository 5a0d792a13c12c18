#include "dialects/slurm/queue_fields.hpp"

#include "dialects/slurm/job_setting.hpp"
#include "dialects/slurm/times.hpp"
#include "os/host.hpp"

namespace stint::slurm {
namespace {

using QueueRef = const QueueEntry&;
using std::to_string;
using stint::to_string;
constexpr auto last = std::numeric_limits<std::int64_t>::max();

template <auto Member> std::string plain(QueueRef e) { return e.job->spec.*Member; }
template <auto Member> std::string or_null(QueueRef e) {
    return (e.job->spec.*Member).empty() ? "(null)" : e.job->spec.*Member;
}
template <auto Member> std::string stream(QueueRef e) {
    return e.job->spec.is_batch() ? stream_path(*e.job, Member) : "";
}

// A number that is shown and sorted as it is.
template <auto Count> constexpr Field<QueueEntry> number(FieldName names) {
    return {names, [](QueueRef e) { return std::to_string(Count(e)); },
            [](QueueRef e) { return static_cast<std::int64_t>(Count(e)); }};
}
template <auto When> constexpr Field<QueueEntry> instant(FieldName names) {
    return {names, [](QueueRef e) { return instant_text(When(e), "N/A"); },
            [](QueueRef e) { return std::optional<Instant>(When(e)).transform(epoch_seconds).value_or(last); }};
}
template <auto Length> constexpr Field<QueueEntry> duration(FieldName names) {
    return {
        names,
        [](QueueRef e) { return std::optional<Duration>(Length(e)).transform(short_duration).value_or("UNLIMITED"); },
        [](QueueRef e) { return std::optional<Duration>(Length(e)).value_or(Duration::max()).count(); }};
}

std::int64_t id_order(QueueRef e) {
    const std::int64_t task = e.job->task.value_or(e.job->folded.empty() ? 0 : e.job->folded.front());
    return (std::int64_t{std::to_underlying(e.job->array_id)} << 24U) + task;
}

std::string nodes(QueueRef e) { return step_nodes(*e.job, e.step); }

std::string nodes_or_reason(QueueRef e) {
    const auto state = e.job->state;
    const bool explains = state == State::Pending || state == State::TimedOut || state == State::Failed ||
                          state == State::MissedDeadline || state == State::OutOfMemory;
    if ((state == State::Pending || e.job->reason == Reason::CannotDeliver) && !e.job->note.empty())
        return fmt("({}: {})", reason_text(*e.job), e.job->note);
    return explains ? '(' + reason_text(*e.job) + ')' : nodes(e);
}

std::string task_index(QueueRef e) {
    if (e.job->task) return to_string(*e.job->task);
    return e.job->folded.empty() ? "N/A" : folded_text(*e.job);
}

std::string end_time(QueueRef e) {
    const auto end = e.job->ended ? e.job->ended : e.job->expected_end(e.now);
    return instant_text(end, e.job->started ? "NONE" : "N/A");
}

std::string gres(QueueRef e) {
    return e.job->spec.resources.gpus != 0 ? fmt("gres/gpu:{}", e.job->spec.resources.gpus) : "N/A";
}
Mebibytes least_memory(QueueRef e) { return e.job->spec.resources.memory.value_or(MemoryRequest{}).amount; }
std::string user(QueueRef e) { return owner_name(*e.job); }

// clang-format off
const auto job_rows = std::to_array<Field<QueueEntry>>({
    {{"Account", 'a', "ACCOUNT"}, plain<&JobSpec::account>},
    instant<[](QueueRef e) { return e.job->eligible; }>({"AccrueTime", 0, "ACCRUE_TIME"}),
    {{"admin_comment", 0, "ADMIN_COMMENT"}, always<"(null)">},
    {{"AllocNodes", 0, "ALLOC_NODES"}, plain<&JobSpec::submit_host>},
    number<[](QueueRef e) { return std::to_underlying(e.job->array_id); }>({"ArrayJobId", 'F', "ARRAY_JOB_ID"}),
    {{"ArrayTaskId", 'K', "ARRAY_TASK_ID"}, task_index, id_order},
    number<[](QueueRef e) { return e.job->spec.is_batch() ? 1 : 0; }>({"BatchFlag", 0, "BATCH_FLAG"}),
    {{"BatchHost", 'B', "EXEC_HOST"}, [](QueueRef e) { return e.job->started ? batch_host(*e.job) : "n/a"; }},
    {{"BurstBuffer", 0, "BURST_BUFFER"}, always<"(null)">},
    {{"Cluster", 0, "CLUSTER"}, plain<&JobSpec::cluster>},
    {{"Command", 'o', "COMMAND"}, or_null<&JobSpec::command>},
    {{"Comment", 'k', "COMMENT"}, or_null<&JobSpec::comment>},
    {{"Container", 0, "CONTAINER"}, always<"(null)">},
    {{"Contiguous", 'O', "CONTIGUOUS"}, always<"0">},
    {{"Cores", 'I', "CORES_PER_SOCKET"}, always<"*">},
    {{"CoreSpec", 'X', "CORE_SPEC"}, always<"N/A">},
    number<[](QueueRef e) { return e.job->spec.resources.cpus_per_task.value_or(1); }>({"CPUsPerTask", 0, "CPUS_PER_TASK"}),
    number<[](QueueRef e) { return e.job->spec.resources.cpus_per_task.value_or(1); }>({"cpus-per-task", 0, "CPUS_PER_TASK"}),
    instant<[](QueueRef e) { return e.job->spec.deadline; }>({"Deadline", 0, "DEADLINE"}),
    {{"Dependency", 'E', "DEPENDENCY"}, [](QueueRef e) { return dependencies_text(e.job->spec.dependencies); }},
    {{"DerivedEC", 0, "DERIVED_EC"}, [](QueueRef e) { return exit_text(e.job->worst_step); }},
    instant<[](QueueRef e) { return e.job->eligible ? e.job->eligible : e.job->spec.begin; }>({"EligibleTime", 0, "ELIGIBLE_TIME"}),
    {{"EndTime", 'e', "END_TIME"}, end_time},
    {{"ExcNodes", 'x', "EXC_NODES"}, plain<&JobSpec::excluded_nodes>},
    {{"exit_code", 0, "EXIT_CODE"}, [](QueueRef e) { return exit_text(e.job->exit); }},
    {{"Feature", 'f', "FEATURES"}, or_null<&JobSpec::constraint>},
    {{"Gres", 0, "TRES_PER_NODE"}, gres},
    number<[](QueueRef) { return os::current_user().gid; }>({"GroupId", 'G', "GROUP"}),
    {{"GroupName", 'g', "GROUP"}, [](QueueRef) { return os::current_group(); }},
    {{"HetJobId", 0, "HET_JOB_ID"}, always<"N/A">},
    {{"HetJobOffset", 0, "HET_JOB_OFFSET"}, always<"N/A">},
    {{"JobArrayId", 'i', "JOBID"}, [](QueueRef e) { return job_label(*e.job); }, id_order},
    number<[](QueueRef e) { return std::to_underlying(e.job->id); }>({"JobId", 'A', "JOBID"}),
    instant<[](QueueRef e) { return e.job->started.value_or(e.job->submitted); }>({"LastSchedEval", 0, "LAST_SCHED_EVAL"}),
    {{"mem-per-tres", 0, "MEM_PER_TRES"}, [](QueueRef e) { return e.job->spec.resources.memory.value_or(MemoryRequest{}).per == MemoryRequest::Per::Gpu ? fmt("gres/gpu:{}", least_memory(e).count) : "N/A"; }},
    {{"Licenses", 'W', "LICENSES"}, or_null<&JobSpec::licenses>},
    number<[](QueueRef e) { return e.job->cpus(); }>({"MaxCPUs", 0, "MAX_CPUS"}),
    number<[](QueueRef e) { return e.job->spec.resources.nodes; }>({"MaxNodes", 0, "MAX_NODES"}),
    number<[](QueueRef e) { return least_cpus_per_node(e.job->spec.resources); }>({"MinCPUs", 'c', "MIN_CPUS"}),
    {{"MinMemory", 'm', "MIN_MEMORY"}, [](QueueRef e) { return size_text(least_memory(e), e.sizes); },
                                       [](QueueRef e) { return static_cast<std::int64_t>(least_memory(e).count); }},
    {{"MinTime", 0, "TIME_MIN"}, always<"N/A">},
    {{"MinTmpDisk", 'd', "MIN_TMP_DISK"}, always<"0">},
    {{"Name", 'j', "NAME"}, plain<&JobSpec::name>},
    {{"Network", 0, "NETWORK"}, always<"(null)">},
    number<[](QueueRef e) { return e.job->spec.nice; }>({"Nice", 'y', "NICE"}),
    {{"NodeList", 'N', "NODELIST"}, nodes},
    number<[](QueueRef e) { return e.job->spec.resources.tasks_per_node.value_or(0); }>({"NTPerNode", 0, "NTASKS_PER_NODE"}),
    number<[](QueueRef e) { return e.job->cpus(); }>({"NumCPUs", 'C', "CPUS"}),
    number<[](QueueRef e) { return e.job->spec.resources.nodes; }>({"NumNodes", 'D', "NODES"}),
    number<[](QueueRef e) { return e.job->spec.resources.task_count(); }>({"NumTasks", 0, "TASKS"}),
    {{"OverSubscribe", 'h', "OVER_SUBSCRIBE"}, [](QueueRef e) { return std::string(e.job->spec.resources.exclusive ? "NO" : "OK"); }},
    {{"Partition", 'P', "PARTITION"}, plain<&JobSpec::partition>},
    number<[](QueueRef e) { return whole_seconds(e.job->started.value_or(e.job->ended.value_or(e.now)) - e.job->submitted).count(); }>({"PendingTime", 0, "PENDING_TIME"}),
    {{"PreemptTime", 0, "PREEMPT_TIME"}, always<"N/A">},
    {{"Priority", 'p', "PRIORITY"}, [](QueueRef e) { return fmt("{:.14f}", priority(*e.job) / 4294967295.0); },
                                    [](QueueRef e) { return std::int64_t{priority(*e.job)}; }},
    number<[](QueueRef e) { return priority(*e.job); }>({"PriorityLong", 'Q', "PRIORITY"}),
    {{"QOS", 'q', "QOS"}, plain<&JobSpec::qos>},
    {{"Reason", 'r', "REASON"}, [](QueueRef e) { return reason_text(*e.job); }},
    {{"ReasonList", 'R', "NODELIST(REASON)"}, nodes_or_reason},
    {{"Reboot", 0, "REBOOT"}, always<"0">},
    {{"ReqNodes", 'n', "REQ_NODES"}, plain<&JobSpec::required_nodes>},
    number<[](QueueRef e) { return e.job->spec.requeue == Requeue::Never ? 0 : 1; }>({"Requeue", 0, "REQUEUE"}),
    {{"Reservation", 'v', "RESERVATION"}, or_null<&JobSpec::reservation>},
    number<[](QueueRef e) { return e.job->restarts; }>({"RestartCnt", 0, "RESTART_COUNT"}),
    {{"SchedNodes", 'Y', "SCHEDNODES"}, always<"(null)">},
    {{"SCT", 'z', "S:C:T"}, always<"*:*:*">},
    {{"Sockets", 'H', "SOCKETS_PER_NODE"}, always<"*">},
    instant<[](QueueRef e) { return start_time(*e.job, e.now); }>({"StartTime", 'S', "START_TIME"}),
    {{"State", 'T', "STATE"}, [](QueueRef e) { return std::string(state_name(e.job->state)); }},
    {{"StateCompact", 't', "ST"}, [](QueueRef e) { return std::string(state_code(e.job->state)); }},
    {{"StdErr", 0, "STDERR"}, stream<&Streams::error>},
    {{"StdIn", 0, "STDIN"}, stream<&Streams::input>},
    {{"StdOut", 0, "STDOUT"}, stream<&Streams::output>},
    instant<[](QueueRef e) { return e.job->submitted; }>({"SubmitTime", 'V', "SUBMIT_TIME"}),
    {{"system_comment", 0, "SYSTEM_COMMENT"}, [](QueueRef e) { return e.job->note.empty() ? "(null)" : e.job->note; }},
    {{"Threads", 'J', "THREADS_PER_CORE"}, always<"*">},
    duration<[](QueueRef e) { return e.job->spec.time_limit.transform([&](Duration limit) { return limit - whole_seconds(e.job->run_time(e.now)); }); }>({"TimeLeft", 'L', "TIME_LEFT"}),
    duration<[](QueueRef e) { return e.job->spec.time_limit; }>({"TimeLimit", 'l', "TIME_LIMIT"}),
    duration<[](QueueRef e) { return e.job->run_time(e.now); }>({"TimeUsed", 'M', "TIME"}),
    {{"tres", 0, "TRES_ALLOC"}, [](QueueRef e) { return tres_text(*e.job, e.job->cpus(), TresStyle::Queue, e.sizes); }},
    {{"tres-alloc", 0, "TRES_ALLOC"}, [](QueueRef e) { return tres_text(*e.job, e.job->cpus(), TresStyle::Queue, e.sizes); }},
    {{"tres-per-job", 0, "TRES_PER_JOB"}, always<"N/A">},
    {{"tres-per-node", 'b', "TRES_PER_NODE"}, gres},
    {{"tres-per-task", 0, "TRES_PER_TASK"}, [](QueueRef e) { return e.job->spec.resources.cpus_per_task.transform([](auto cpus) { return fmt("cpu={}", cpus); }).value_or("N/A"); }},
    number<[](QueueRef) { return os::current_user().uid; }>({"UserId", 'U', "UID"}),
    {{"UserName", 'u', "USER"}, user},
    {{"WCKey", 'w', "WCKEY"}, or_null<&JobSpec::wckey>},
    {{"WorkDir", 'Z', "WORK_DIR"}, plain<&JobSpec::work_dir>},
    // Slurm has these, and stint has no such thing.
    {{"AllocSID", 0, "ALLOC_SID"}, always<"0">},
    {{"AssocId", 0, "ASSOC_ID"}, always<"0">},
    {{"BoardsPerNode", 0, "BOARDS_PER_NODE"}, always<"0">},
    {{"BurstBufferState", 0, "BURST_BUFFER_STATE"}, always<"(null)">},
    {{"ClusterFeature", 0, "CLUSTER_FEATURES"}, always<"(null)">},
    {{"ContainerId", 0, "CONTAINERID"}, always<"(null)">},
    {{"cpus-per-tres", 0, "CPUS_PER_TRES"}, always<"N/A">},
    {{"CronJob", 0, "CRON_JOB"}, always<"No">},
    {{"DelayBoot", 0, "DELAY_BOOT"}, always<"0:00">},
    {{"HetJobIdSet", 0, "HET_JOB_ID_SET"}, always<"N/A">},
    {{"MCSLabel", 0, "MCSLABEL"}, always<"(null)">},
    {{"NTPerBoard", 0, "NTASKS_PER_BOARD"}, always<"0">},
    {{"NTPerCore", 0, "NTASKS_PER_CORE"}, always<"N/A">},
    {{"NTPerSocket", 0, "NTASKS_PER_SOCKET"}, always<"N/A">},
    {{"Origin", 0, "ORIGIN"}, always<"NA">},
    {{"OriginRaw", 0, "ORIGIN_RAW"}, always<"NA">},
    {{"Prefer", 0, "PREFER"}, always<"(null)">},
    {{"Profile", 0, "PROFILE"}, always<"NotSet">},
    {{"ReqSwitch", 0, "REQ_SWITCH"}, always<"0">},
    {{"ResizeTime", 0, "RESIZE_TIME"}, always<"N/A">},
    {{"SelectJobInfo", 0, "SELECTJOBINFO"}, always<"(null)">},
    {{"SiblingsActive", 0, "ACTIVE_SIBLINGS"}, always<"NA">},
    {{"SiblingsActiveRaw", 0, "ACTIVE_SIBLINGS_RAW"}, always<"NA">},
    {{"SiblingsViable", 0, "VIABLE_SIBLINGS"}, always<"NA">},
    {{"SiblingsViableRaw", 0, "VIABLE_SIBLINGS_RAW"}, always<"NA">},
    {{"SPerBoard", 0, "SOCKETS_PER_BOARD"}, always<"0">},
    {{"tres-bind", 0, "TRES_BIND"}, always<"N/A">},
    {{"tres-freq", 0, "TRES_FREQ"}, always<"N/A">},
    {{"tres-per-socket", 0, "TRES_PER_SOCKET"}, always<"N/A">},
    {{"Wait4Switch", 0, "WAIT4SWITCH"}, always<"0">},
});

const auto step_rows = std::to_array<Field<QueueEntry>>({
    number<[](QueueRef e) { return std::to_underlying(e.job->array_id); }>({"ArrayJobId", 0, "ARRAY_JOB_ID"}),
    {{"ArrayTaskId", 0, "ARRAY_TASK_ID"}, task_index, id_order},
    {{"Cluster", 0, "CLUSTER"}, plain<&JobSpec::cluster>},
    {{"Container", 0, "CONTAINER"}, always<"(null)">},
    {{"ContainerId", 0, "CONTAINERID"}, always<"(null)">},
    {{"CPUFreq", 0, "CPU_FREQ"}, always<"N/A">},
    {{"cpus-per-tres", 0, "CPUS_PER_TRES"}, always<"N/A">},
    {{"mem-per-tres", 0, "MEM_PER_TRES"}, always<"N/A">},
    {{"Network", 0, "NETWORK"}, always<"(null)">},
    {{"ResvPorts", 0, "RESERVED_PORTS"}, always<"(null)">},
    {{"ResvPort", 0, "RESERVED_PORTS"}, always<"(null)">},
    {{"tres-bind", 0, "TRES_BIND"}, always<"N/A">},
    {{"tres-freq", 0, "TRES_FREQ"}, always<"N/A">},
    {{"tres-per-job", 0, "TRES_PER_STEP"}, always<"N/A">},
    {{"tres-per-node", 0, "TRES_PER_NODE"}, always<"N/A">},
    {{"tres-per-socket", 0, "TRES_PER_SOCKET"}, always<"N/A">},
    {{"tres-per-step", 0, "TRES_PER_STEP"}, always<"N/A">},
    {{"tres-per-task", 0, "TRES_PER_TASK"}, always<"N/A">},
    {{"JobId", 0, "JOB_ID"}, [](QueueRef e) { return to_string(e.job->id); }},
    {{"Nodes", 'N', "NODELIST"}, nodes},
    number<[](QueueRef e) { return e.step->cpus; }>({"NumCPUs", 0, "NUM_CPUS"}),
    number<[](QueueRef e) { return e.step->tasks; }>({"NumTasks", 'A', "TASKS"}),
    {{"Partition", 'P', "PARTITION"}, plain<&JobSpec::partition>},
    instant<[](QueueRef e) { return e.step->started; }>({"StartTime", 'S', "START_TIME"}),
    {{"StepId", 'i', "STEPID"}, [](QueueRef e) { return job_label(*e.job) + '.' + step_label(e.step->id); }, id_order},
    {{"StepName", 'j', "NAME"}, [](QueueRef e) { return e.step->name; }},
    {{"StepState", 0, "STATE"}, [](QueueRef e) { return std::string(state_name(e.job->state)); }},
    {{"TimeLimit", 'l', "TIME_LIMIT"}, always<"UNLIMITED">},
    duration<[](QueueRef e) { return e.now - e.step->started; }>({"TimeUsed", 'M', "TIME"}),
    number<[](QueueRef) { return os::current_user().uid; }>({"UserId", 'U', "UID"}),
    {{"UserName", 'u', "USER"}, user},
});
// clang-format on

} // namespace

std::span<const Field<QueueEntry>> queue_fields() { return job_rows; }
std::span<const Field<QueueEntry>> step_fields() { return step_rows; }

std::string step_tres(Job job, const Step& step, SizeStyle sizes) {
    const auto all =
        std::exchange(job.spec.resources.nodes, std::max(1U, static_cast<std::uint32_t>(step.hosts.size())));
    job.placement.memory.count = job.placement.memory.count / all * job.spec.resources.nodes;
    job.placement.gpus.resize(job.placement.gpus.size() / all * job.spec.resources.nodes);
    return tres_text(job, step.cpus, TresStyle::StepAccount, sizes);
}

std::optional<Instant> start_time(const Job& job, Instant now) {
    if (job.started || job.ended) return job.started ? job.started : job.ended;
    return job.spec.begin > now ? job.spec.begin : std::nullopt;
}

} // namespace stint::slurm
