// Jobs and steps as Slurm's controller knows them.
#include "dialects/slurm/json.hpp"

#include "dialects/slurm/job_setting.hpp"
#include "dialects/slurm/queue_fields.hpp"
#include "os/host.hpp"

namespace stint::slurm {
namespace {

// What stint has no such thing as, so that a reader finds every key.
const Json& unused_job_members() {
    static const auto members = [] {
        Json all;
        for (const auto name : split("burst_buffer burst_buffer_state batch_features cluster_features container "
                                     "container_id cpus_per_tres cron extra "
                                     "federation_origin federation_siblings_active federation_siblings_viable "
                                     "het_job_id_set mcs_label network prefer "
                                     "resv_ports scheduled_nodes selinux_context tres_bind tres_freq tres_per_socket",
                                     ' '))
            all[name] = "";
        for (const auto name : split("cores_per_socket cpu_frequency_minimum cpu_frequency_maximum "
                                     "cpu_frequency_governor sockets_per_node tasks_per_core "
                                     "tasks_per_socket threads_per_core",
                                     ' '))
            all[name] = json_form::number({});
        for (const auto name : split("delay_boot het_job_id het_job_offset minimum_tmp_disk_per_node preempt_time "
                                     "preemptable_time resize_time "
                                     "tasks_per_board tasks_per_tres time_minimum",
                                     ' '))
            all[name] = json_form::number(0);
        for (const auto name :
             split("association_id core_spec maximum_switch_wait_time required_switches sockets_per_board thread_spec",
                   ' '))
            all[name] = 0;
        for (const auto name : split("flags gres_detail job_size_str priority_by_partition profile", ' '))
            all[name] = Json::array();
        all["contiguous"] = all["reboot"] = false;
        all["power"] = {{"flags", Json::array()}};
        return all;
    }();
    return members;
}

Json held_resources(const Job& job) {
    if (!job.started || job.placement.node.empty()) return Json::object();
    auto nodes = Json::array();
    for (const auto& part : job.placement.by_host()) {
        const auto memory = part.memory.count;
        nodes.push_back({{"index", nodes.size()},
                         {"name", part.node},
                         {"cpus", {{"count", part.cpus.size()}, {"used", 0}}},
                         {"memory", {{"used", 0}, {"allocated", memory}}},
                         {"sockets", Json::array()}});
    }
    return {{"select_type", Json::array({"CPU", "MEMORY"})},
            {"nodes",
             {{"count", nodes.size()},
              {"select_type", json_form::list_of("ONE_ROW")},
              {"list", job.placement.node},
              {"whole", job.spec.resources.exclusive},
              {"allocation", nodes}}},
            {"cpus", job.cpus()},
            {"threads_per_core", json_form::number({})}};
}

void add_job_sizes(Json& json, const Job& job) {
    using json_form::number;
    const auto& wanted = job.spec.resources;
    const auto memory_per = [&](MemoryRequest::Per unit) -> std::optional<std::int64_t> {
        if (!wanted.memory || wanted.memory->per != unit) return std::nullopt;
        return wanted.memory->amount.count;
    };
    const auto gpus = wanted.gpus != 0 ? fmt("gres/gpu:{}", wanted.gpus) : "";
    json["cpus"] = number(job.cpus());
    json["node_count"] = number(wanted.nodes);
    json["max_cpus"] = json["max_nodes"] = number(0);
    json["tasks"] = number(wanted.task_count());
    json["tasks_per_node"] = number(wanted.tasks_per_node.value_or(0));
    json["cpus_per_task"] = number(wanted.cpus_per_task.value_or(1));
    json["minimum_cpus_per_node"] = number(least_cpus_per_node(wanted));
    json["memory_per_node"] = number(memory_per(MemoryRequest::Per::Node));
    json["memory_per_cpu"] = number(memory_per(MemoryRequest::Per::Cpu));
    json["memory_per_tres"] =
        memory_per(MemoryRequest::Per::Gpu).transform([](auto size) { return fmt("gres/gpu:{}", size); }).value_or("");
    json["billable_tres"] = number(job.cpus());
    json["tres_req_str"] = tres_text(job, wanted.cpu_count(), TresStyle::Queue);
    json["tres_alloc_str"] = job.started ? tres_text(job, job.cpus(), TresStyle::Queue) : "";
    json["tres_per_job"] = wanted.gpus_in_all ? gpus : "";
    json["tres_per_node"] = wanted.gpus_in_all ? "" : gpus;
    json["tres_per_task"] = wanted.cpus_per_task ? fmt("cpu={}", *wanted.cpus_per_task) : "";
    json["shared"] = json_form::list_of(wanted.exclusive ? "none" : "");
    json["job_resources"] = held_resources(job);
}

void add_job_times(Json& json, const Job& job, Instant now) {
    const auto moment = [](std::optional<Instant> time) { return json_form::number(json_form::seconds(time)); };
    json["submit_time"] = moment(job.submitted);
    json["accrue_time"] = json["eligible_time"] = moment(job.eligible ? job.eligible : job.spec.begin);
    json["start_time"] = moment(start_time(job, now));
    json["end_time"] = moment(job.ended ? job.ended : job.expected_end(now));
    json["deadline"] = moment(job.spec.deadline);
    json["suspend_time"] = moment(job.suspended_since);
    json["pre_sus_time"] = json_form::number(job.suspended_since ? whole_seconds(job.run_time(now)).count() : 0);
    json["last_sched_evaluation"] = moment(job.started.value_or(job.submitted));
    json["time_limit"] = json_form::minutes(job.spec.time_limit);
}

} // namespace

Json job_json(const Job& job, Instant now) {
    using json_form::number;
    const auto& spec = job.spec;
    const auto dependency = dependencies_text(spec.dependencies);
    const auto file = [&](const std::string Streams::* stream) {
        return spec.is_batch() ? stream_path(job, stream) : "";
    };
    Json json{{"job_id", std::to_underlying(job.id)},
              {"name", spec.name},
              {"job_state", json_form::list_of(state_name(job.state))},
              {"state_reason", reason_text(job)},
              {"state_description", job.note},
              {"array_job_id", number(job.array ? std::to_underlying(job.array_id) : 0)},
              {"array_task_id", number(job.task)},
              {"array_task_string", job.folded.empty() ? "" : folded_text(job)},
              {"array_max_tasks", number(job.array.value_or(ArrayShape{}).throttle)},
              {"user_id", os::current_user().uid},
              {"user_name", owner_name(job)},
              {"group_id", os::current_user().gid},
              {"group_name", os::current_group()},
              {"account", spec.account},
              {"cluster", spec.cluster},
              {"partition", spec.partition},
              {"qos", spec.qos},
              {"wckey", spec.wckey},
              {"comment", spec.comment},
              {"admin_comment", job.handover.name},
              {"system_comment", job.note},
              {"priority", number(priority(job))},
              {"nice", spec.nice},
              {"hold", job.held()},
              {"dependency", dependency == "(null)" ? "" : dependency},
              {"features", spec.constraint},
              {"licenses", spec.licenses},
              {"resv_name", spec.reservation},
              {"required_nodes", spec.required_nodes},
              {"excluded_nodes", spec.excluded_nodes},
              {"nodes", job.placement.node},
              {"batch_host", batch_host(job)},
              {"batch_flag", spec.is_batch()},
              {"allocating_node", spec.submit_host},
              {"failed_node", job.state == State::NodeFailed ? job.placement.node : ""},
              {"requeue", spec.requeue != Requeue::Never},
              {"restart_cnt", job.restarts},
              {"mail_type", split_list(uppercase(spec.mail_events))},
              {"mail_user", spec.mail_user},
              {"command", spec.command},
              {"current_working_directory", spec.work_dir},
              {"standard_input", file(&Streams::input)},
              {"standard_output", file(&Streams::output)},
              {"standard_error", file(&Streams::error)},
              {"exit_code", json_form::exit_code(job.exit)},
              {"derived_exit_code", json_form::exit_code(job.worst_step)}};
    add_job_sizes(json, job);
    add_job_times(json, job, now);
    json.update(unused_job_members());
    return json;
}

Json running_step_json(const Job& job, const Step& step, Instant now) {
    return {
        {"id", fmt("{}.{}", to_string(job.id), step_label(step.id))},
        {"name", step.name},
        {"state", json_form::list_of(state_name(job.state))},
        {"array", {{"job_id", job.array ? std::to_underlying(job.array_id) : 0}, {"task_id", job.task.value_or(0)}}},
        {"cluster", job.spec.cluster},
        {"partition", job.spec.partition},
        {"user", owner_name(job)},
        {"nodes", step_nodes(job, &step)},
        {"number_cpus", step.cpus},
        {"number_tasks", step.tasks},
        {"start_time", json_form::number(epoch_seconds(step.started))},
        {"time", {{"running", whole_seconds(now - step.started).count()}, {"limit", json_form::minutes({})}}},
        {"tres", {{"allocation", step_tres(job, step)}}}};
}

} // namespace stint::slurm
