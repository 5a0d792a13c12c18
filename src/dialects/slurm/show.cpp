#include "dialects/slurm/show.hpp"

#include "core/host_list.hpp"
#include "core/limits.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "dialects/slurm/node_fields.hpp"
#include "dialects/slurm/queue_fields.hpp"
#include "dialects/slurm/times.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

std::string or_null(const std::string& text) { return text.empty() ? "(null)" : text; }

std::string job_heading(const Job& job) {
    auto line = "JobId=" + to_string(job.id);
    if (job.array) {
        line += fmt(" ArrayJobId={} ArrayTaskId={}", to_string(job.array_id),
                    job.task ? std::to_string(*job.task) : folded_text(job));
        if (job.array->throttle != 0) line += fmt(" ArrayTaskThrottle={}", job.array->throttle);
    }
    return line + " JobName=" + job.spec.name;
}

std::string least_memory(const Resources& resources) {
    const auto memory = resources.memory.value_or(MemoryRequest{});
    if (memory.per == MemoryRequest::Per::Gpu) return "MinMemoryNode=0";
    return fmt("MinMemory{}={}", memory.per == MemoryRequest::Per::Cpu ? "CPU" : "Node", size_text(memory.amount));
}

std::string gpu_tres(std::uint32_t gpus) { return gpus != 0 ? fmt(",gres/gpu={}", gpus) : ""; }

} // namespace

Words show_job(const Job& job, Instant now) {
    const auto& spec = job.spec;
    const auto& wanted = spec.resources;
    const auto& user = os::current_user();
    const auto eligible = instant_text(job.eligible ? job.eligible : spec.begin, "Unknown");
    auto reason = reason_text(job);
    std::ranges::replace(reason, ' ', '_');
    Words lines{
        job_heading(job),
        fmt("UserId={}({}) GroupId={}({}) MCS_label=N/A", owner_name(job), user.uid, os::current_group(), user.gid),
        fmt("Priority={} Nice={} Account={} QOS={}{}", priority(job), spec.nice, spec.account, spec.qos,
            spec.wckey.empty() ? "" : " WCKey=" + spec.wckey),
        fmt("JobState={} Reason={} Dependency={}", state_name(job.state), reason, dependencies_text(spec.dependencies)),
        fmt("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}", spec.requeue != Requeue::Never,
            job.restarts, spec.is_batch(), exit_text(job.exit)),
        fmt("RunTime={} TimeLimit={} TimeMin=N/A", long_duration(job.run_time(now)),
            spec.time_limit.transform(long_duration).value_or("UNLIMITED")),
        fmt("SubmitTime={} EligibleTime={}", instant_text(job.submitted, ""), eligible),
        "AccrueTime=" + eligible,
        fmt("StartTime={} EndTime={} Deadline={}", instant_text(start_time(job, now), "Unknown"),
            instant_text(job.ended ? job.ended : job.expected_end(now), "Unknown"), instant_text(spec.deadline, "N/A")),
        fmt("SuspendTime={} SecsPreSuspend={} LastSchedEval={} Scheduler=Main",
            instant_text(job.suspended_since, "None"),
            job.suspended_since ? whole_seconds(job.run_time(now)).count() : 0,
            instant_text(job.started.value_or(job.submitted), "")),
        fmt("Partition={} AllocNode:Sid={}:0", spec.partition, spec.submit_host),
        fmt("ReqNodeList={} ExcNodeList={}", or_null(spec.required_nodes), or_null(spec.excluded_nodes)),
        "NodeList=" + job.placement.node};
    if (job.started) lines.push_back("BatchHost=" + batch_host(job));
    lines.insert(lines.end(),
                 {fmt("NumNodes={} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:*:*", wanted.nodes, job.cpus(),
                      wanted.task_count(), wanted.cpus_per_task.value_or(1)),
                  "ReqTRES=" + tres_text(job, wanted.cpu_count(), TresStyle::Queue),
                  "AllocTRES=" + (job.started ? tres_text(job, job.cpus(), TresStyle::Queue) : "(null)"),
                  fmt("Socks/Node=* NtasksPerN:B:S:C={}:0:*:* CoreSpec=*", wanted.tasks_per_node.value_or(0)),
                  fmt("MinCPUsNode={} {} MinTmpDiskNode=0", least_cpus_per_node(wanted), least_memory(wanted)),
                  fmt("Features={} DelayBoot=00:00:00", or_null(spec.constraint)),
                  fmt("OverSubscribe={} Contiguous=0 Licenses={} Network=(null)", wanted.exclusive ? "NO" : "OK",
                      or_null(spec.licenses)),
                  "Command=" + or_null(spec.command), "WorkDir=" + spec.work_dir});
    if (!spec.reservation.empty()) lines.push_back("Reservation=" + spec.reservation);
    if (job.is_sent()) lines.push_back(fmt("AdminComment={} ", job.handover.name));
    if (!spec.cloud.experiment.empty()) lines.push_back("Experiment=" + spec.cloud.experiment);
    if (!job.web_page.empty()) lines.push_back("StudioURL=" + job.web_page);
    if (!job.note.empty()) lines.push_back(fmt("SystemComment={} ", job.note));
    if (!spec.comment.empty()) lines.push_back(fmt("Comment={} ", spec.comment));
    if (spec.is_batch()) {
        lines.insert(lines.end(),
                     {"StdErr=" + stream_path(job, &Streams::error), "StdIn=" + stream_path(job, &Streams::input),
                      "StdOut=" + stream_path(job, &Streams::output)});
    }
    if (wanted.gpus != 0) lines.push_back(fmt("TresPerNode=gres/gpu:{}", wanted.gpus));
    if (wanted.cpus_per_task) lines.push_back(fmt("TresPerTask=cpu={}", *wanted.cpus_per_task));
    if (!spec.mail_events.empty() || !spec.mail_user.empty()) {
        lines.push_back(fmt("MailUser={} MailType={}", spec.mail_user.empty() ? user.name : spec.mail_user,
                            spec.mail_events.empty() ? "NONE" : spec.mail_events));
    }
    return lines;
}

void add_job_details(Words& lines, const Job& job) {
    const auto after = [&](std::string_view lead) {
        return std::ranges::find_if(lines, [&](const auto& line) { return line.starts_with(lead); }) + 1;
    };
    lines.insert(after("Requeue="), "DerivedExitCode=" + exit_text(job.worst_step));
    if (!is_active(job.state)) return;
    Words details{"JOB_GRES=" + (job.placement.gpus.empty() ? "(null)" : fmt("gpu:{}", job.placement.gpus.size()))};
    for (const auto& part : job.placement.by_host()) {
        details.push_back(fmt("  Nodes={} CPU_IDs={} Mem={} GRES={}", part.node, tasks_text(TaskSet::of(part.cpus)),
                              part.memory.count,
                              part.gpus.empty() ? "" : fmt("gpu:{}(IDX:{})", part.gpus.size(), join(part.gpus, ","))));
    }
    lines.insert(after("Socks/Node="), details.begin(), details.end());
}

Words show_step(const Job& job, const Step& step) {
    return {fmt("StepId={}.{} UserId={} StartTime={} TimeLimit=UNLIMITED", job_label(job), step_label(step.id),
                os::current_user().uid, instant_text(step.started, "")),
            fmt("State={} Partition={} NodeList={}", state_name(job.state), job.spec.partition, step_nodes(job, &step)),
            fmt("Nodes={} CPUs={} Tasks={} Name={} Network=(null)", std::max<std::size_t>(1, step.hosts.size()),
                step.cpus, step.tasks, step.name),
            "TRES=" + step_tres(job, step)};
}

Words show_partition(const Partition& partition) {
    Node total;
    Words names;
    for (const auto& node : partition.nodes) {
        names.push_back(node.name);
        total.cpus += node.cpus;
        total.gpus += node.gpus;
        total.memory.count += node.memory.count;
    }
    return {"PartitionName=" + partition.name,
            "AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL",
            fmt("AllocNodes=ALL Default={} QoS=N/A", partition.is_default ? "YES" : "NO"),
            fmt("DefaultTime={} DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO GraceTime=0 Hidden=NO",
                partition.default_time.transform(long_duration).value_or("NONE")),
            fmt("MaxNodes=UNLIMITED MaxTime={} MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED",
                partition.longest_time.transform(long_duration).value_or("UNLIMITED")),
            "Nodes=" + fold_hosts(names),
            "PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO",
            "OverTimeLimit=NONE PreemptMode=OFF",
            fmt("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE", partition.is_up ? "UP" : "DOWN",
                total.cpus, names.size()),
            "JobDefaults=(null)",
            fmt("DefMemPerCPU={} MaxMemPerNode=UNLIMITED", partition.default_memory_per_cpu.count),
            fmt("TRES=cpu={0},mem={1},node={2},billing={0}{3}", total.cpus, size_text(total.memory), names.size(),
                gpu_tres(total.gpus))};
}

Words show_node(const Cluster& cluster, const Node& node) {
    Words lines{
        fmt("NodeName={} Arch={} CoresPerSocket={} ", node.name, node.architecture, node.cpus),
        fmt("CPUAlloc={0} CPUEfctv={1} CPUTot={1} CPULoad={2:.2f}", node.cpus_in_use, node.cpus,
            node.load_percent / 100.0),
        "AvailableFeatures=" + node_features(node),
        "ActiveFeatures=" + node_features(node),
        "Gres=" + node_gres(node),
        fmt("NodeAddr={0} NodeHostName={0} Version={1}", node.name, slurm_release),
        "OS=" + node.system,
        fmt("RealMemory={} AllocMem={} FreeMem={} Sockets=1 Boards=1", node.memory.count, node.memory_in_use.count,
            node.memory_free.count),
        fmt("State={} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A", join(node_state_flags(node), "+")),
        fmt("Partitions={} ", join(partitions_with(cluster, node), ",")),
        "BootTime=" + instant_text(node.booted, ""),
        fmt("CfgTRES=cpu={0},mem={1},billing={0}{2}", node.cpus, size_text(node.memory), gpu_tres(node.gpus)),
        "AllocTRES=" + (node.cpus_in_use != 0 ? fmt("cpu={},mem={}{}", node.cpus_in_use, size_text(node.memory_in_use),
                                                    gpu_tres(node.gpus_in_use))
                                              : "")};
    if (node.drain)
        lines.push_back(
            fmt("Reason={} [{}@{}]", node.drain->reason, os::current_user().name, instant_text(node.drain->since, "")));
    return lines;
}

std::string show_config(const Cluster& cluster, Instant now) {
    const std::vector<std::pair<std::string_view, std::string>> settings{
        {"AccountingStorageType", "accounting_storage/slurmdbd"}, // which tools take to mean that sacct works
        {"AccountingStoreFlags", "job_comment,job_script"},
        {"ClusterName", cluster.name},
        {"DefMemPerCPU",
         std::to_string(cluster.partitions.empty() ? 0 : cluster.partitions[0].default_memory_per_cpu.count)},
        {"Epilog", or_null(cluster.epilog)},
        {"GresTypes", "gpu"},
        {"JobRequeue", "1"},
        {"KillWait", fmt("{} sec", cluster.kill_wait.count())},
        {"MaxArraySize", std::to_string(limits::array_size)},
        {"MaxMemPerNode", "UNLIMITED"},
        {"MaxTasksPerNode", std::to_string(limits::step_tasks)},
        {"MinJobAge", fmt("{} sec", limits::finished_job_age.count())},
        {"MpiDefault", "none"},
        {"Prolog", or_null(cluster.prolog)},
        {"SchedulerType", "sched/backfill"},
        {"SelectType", "select/cons_tres"},
        {"SelectTypeParameters", "CR_CPU_MEMORY"},
        {"SlurmctldHost[0]", os::host_name()},
        {"SLURM_VERSION", std::string(slurm_release)}};
    auto text = fmt("Configuration data as of {}\n", instant_text(now, ""));
    for (const auto& [name, value] : settings) text += fmt("{:<23} = {}\n", name, value);
    return text;
}

std::string record_text(const Words& lines, bool on_one_line) {
    return on_one_line ? join(lines, " ") + '\n' : join(lines, "\n   ") + "\n\n";
}

} // namespace stint::slurm
