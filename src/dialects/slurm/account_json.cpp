// Jobs and steps as Slurm's accounting knows them.
#include "dialects/slurm/json.hpp"

#include "core/host_list.hpp"
#include "core/money_text.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "dialects/slurm/values.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <numeric>

namespace stint::slurm {
namespace {

Json tres_json(std::string_view kind, std::uint64_t count) {
    static const std::map<std::string_view, int> ids{{"cpu", 1},  {"mem", 2},     {"energy", 3},
                                                     {"node", 4}, {"billing", 5}, {"fs/disk", 6},
                                                     {"vmem", 7}, {"pages", 8},   {"gres/gpu", 1001}};
    const auto [type, name] = cut(kind, '/');
    return {{"type", type}, {"name", name.value_or("")}, {"id", ids.at(kind)}, {"count", count}};
}

std::optional<std::int64_t> whole_joules(const std::optional<Energy>& energy) {
    return energy.transform(
        [](const Energy& used) { return static_cast<std::int64_t>(used.total().count / 1'000'000); });
}

// What `nodes` of the job's nodes have of it.
Json held_tres(const Job& job, std::uint32_t cpus, std::uint32_t nodes) {
    const auto& wanted = job.spec.resources;
    const std::uint64_t gpus = !job.placement.gpus.empty()
                                   ? job.placement.gpus.size()
                                   : std::uint64_t{wanted.gpus} * (wanted.gpus_in_all ? 1 : wanted.nodes);
    auto list = Json::array({tres_json("cpu", cpus), tres_json("mem", job.memory().count * nodes / wanted.nodes),
                             tres_json("node", nodes)});
    if (gpus != 0) list.push_back(tres_json("gres/gpu", gpus * nodes / wanted.nodes));
    return list;
}

void add_cpu_times(Json& time, std::span<const Step> steps) {
    Duration user{};
    Duration system{};
    for (const auto& step : steps) {
        for (const auto& task : step.usage)
            std::tie(user, system) = std::pair(user + task.user_cpu, system + task.system_cpu);
    }
    for (const auto& [name, used] :
         {std::pair("system", system), std::pair("total", user + system), std::pair("user", user)})
        time[name] = {{"seconds", whole_seconds(used).count()}, {"microseconds", (used % Seconds(1)).count()}};
}

// Slurm calls what comes in "requested", and what goes out "consumed". CPU time is in milliseconds, and sizes in bytes.
Json step_usage(const Step& step) {
    std::map<std::pair<std::string_view, std::string_view>, std::vector<std::uint64_t>> by_task;
    for (const auto& task : step.usage) {
        by_task[{"requested", "cpu"}].push_back(
            static_cast<std::uint64_t>((task.user_cpu + task.system_cpu).count() / 1000));
        by_task[{"requested", "mem"}].push_back(task.peak_memory.count);
        by_task[{"requested", "fs/disk"}].push_back(task.read.count);
        by_task[{"requested", "pages"}].push_back(task.page_faults);
        by_task[{"consumed", "fs/disk"}].push_back(task.written.count);
        if (task.peak_address_space) by_task[{"requested", "vmem"}].push_back(task.peak_address_space->count);
    }
    const Json none{
        {"max", Json::array()}, {"min", Json::array()}, {"average", Json::array()}, {"total", Json::array()}};
    Json usage{{"requested", none}, {"consumed", none}};
    for (const auto& [key, values] : by_task) {
        const auto [direction, kind] = key;
        const auto total = std::reduce(values.begin(), values.end());
        auto& lists = usage[direction];
        for (const auto& [name, place] :
             {std::pair("max", std::ranges::max_element(values)), std::pair("min", std::ranges::min_element(values))}) {
            lists[name].push_back(tres_json(kind, *place));
            lists[name].back()["task"] = place - values.begin();
        }
        lists["average"].push_back(tres_json(kind, total / values.size()));
        lists["total"].push_back(tres_json(kind, total));
    }
    return usage;
}

Json account_step(const Job& job, const Step& step, Instant now) {
    using json_form::number;
    const auto nodes = step_nodes(job, &step);
    const auto hosts = expand_hosts(nodes).value_or(Words{nodes});
    Json json{
        {"step", {{"id", fmt("{}.{}", to_string(job.id), step_label(step.id))}, {"name", step.name}}},
        {"state", json_form::list_of(state_name(step.state))},
        {"exit_code", json_form::exit_code(step.exit)},
        {"time",
         {{"elapsed", whole_seconds(std::min(step.ended.value_or(now) - step.started, job.run_time(now))).count()},
          {"end", number(json_form::seconds(step.ended))},
          {"start", number(epoch_seconds(step.started))},
          {"suspended", 0}}},
        {"nodes", {{"count", hosts.size()}, {"range", nodes}, {"list", hosts}}},
        {"tasks", {{"count", step.tasks}}},
        {"task", {{"distribution", step.id == StepId::Batch ? "Unknown" : "Block"}}},
        {"pid", ""},
        {"CPU", {{"requested_frequency", {{"min", number({})}, {"max", number({})}}}, {"governor", "Unknown"}}},
        {"kill_request_user", step.cancelled_by_user ? os::current_user().name : ""},
        {"statistics",
         {{"CPU", {{"actual_frequency", 0}}}, {"energy", {{"consumed", number(whole_joules(step.energy))}}}}},
        {"tres", step_usage(step)}};
    add_cpu_times(json["time"], {&step, 1});
    json["tres"]["allocated"] = held_tres(job, step.cpus, static_cast<std::uint32_t>(hosts.size()));
    return json;
}

Json account_times(const protocol::Run& run, Instant now) {
    using json_form::seconds;
    const auto& job = run.job;
    const auto waited_until = job.started.value_or(job.ended.value_or(now));
    Json time{{"elapsed", whole_seconds(job.run_time(now)).count()},
              {"eligible", seconds(job.eligible)},
              {"end", seconds(job.ended)},
              {"planned", json_form::number(whole_seconds(waited_until - job.eligible.value_or(waited_until)).count())},
              {"start", seconds(job.started)},
              {"submission", seconds(job.submitted)},
              {"suspended", whole_seconds(job.suspended_for).count()},
              {"limit", json_form::minutes(job.spec.time_limit)}};
    add_cpu_times(time, run.steps);
    return time;
}

void add_account_resources(Json& json, const Job& job) {
    const auto& wanted = job.spec.resources;
    const auto memory = wanted.memory.value_or(MemoryRequest{});
    const auto amount_per = [&](MemoryRequest::Per unit) {
        return json_form::number(wanted.memory && memory.per == unit ? std::optional<std::int64_t>(memory.amount.count)
                                                                     : std::nullopt);
    };
    json["required"] = {{"CPUs", wanted.cpu_count()},
                        {"memory_per_cpu", amount_per(MemoryRequest::Per::Cpu)},
                        {"memory_per_node", amount_per(MemoryRequest::Per::Node)}};
    auto requested = held_tres(job, wanted.cpu_count(), wanted.nodes);
    requested.push_back(tres_json("billing", wanted.cpu_count()));
    auto allocated = job.started ? held_tres(job, job.cpus(), wanted.nodes) : Json::array();
    if (job.started) allocated.push_back(tres_json("billing", job.cpus()));
    if (const auto joules = whole_joules(job.energy))
        allocated.push_back(tres_json("energy", static_cast<std::uint64_t>(*joules)));
    json["tres"] = {{"allocated", allocated}, {"requested", requested}};
    // Ours, where Slurm has no place for them.
    json["stint"] = {{"energy_joules", job.energy ? Json(job.energy->total().joules()) : Json()},
                     {"energy_source", job.energy ? Json(job.energy->source()) : Json()},
                     {"cost_usd", job.cost ? Json(in_dollars(job.cost->amount)) : Json()}};
}

} // namespace

Json account_json(const protocol::Run& run, bool with_steps, Instant now) {
    using json_form::number;
    const auto& job = run.job;
    const auto& spec = job.spec;
    const auto user = owner_name(job);
    Json json{
        {"job_id", std::to_underlying(job.id)},
        {"name", spec.name},
        {"state",
         {{"current", json_form::list_of(state_name(job.state == State::Completing ? State::Running : job.state))},
          {"reason", job.state == State::Pending ? reason_text(job) : "None"}}},
        {"array",
         {{"job_id", job.array ? std::to_underlying(job.array_id) : 0},
          {"limits", {{"max", {{"running", {{"tasks", job.array.value_or(ArrayShape{}).throttle}}}}}}},
          {"task_id", number(job.task)},
          {"task", job.folded.empty() ? "" : folded_text(job)}}},
        {"user", user},
        {"group", os::current_group()},
        {"account", spec.account},
        {"association",
         {{"account", spec.account}, {"cluster", spec.cluster}, {"partition", ""}, {"user", user}, {"id", 0}}},
        {"cluster", spec.cluster},
        {"partition", spec.partition},
        {"qos", spec.qos},
        {"wckey", {{"wckey", spec.wckey}, {"flags", Json::array()}}},
        {"comment", {{"administrator", job.handover.name}, {"job", spec.comment}, {"system", job.note}}},
        {"constraints", spec.constraint},
        {"licenses", spec.licenses},
        {"reservation", {{"id", 0}, {"name", spec.reservation}}},
        {"priority", number(priority(job))},
        {"hold", job.held()},
        {"restart_cnt", job.restarts},
        {"allocation_nodes", job.started ? spec.resources.nodes : 0},
        {"nodes", job.started ? job.placement.node : "None assigned"},
        {"failed_node", job.state == State::NodeFailed ? job.placement.node : ""},
        {"kill_request_user", job.state == State::Cancelled && !job.is_foreign() ? user : ""},
        {"time", account_times(run, now)},
        {"exit_code", json_form::exit_code(job.exit)},
        {"derived_exit_code", json_form::exit_code(job.worst_step)},
        {"submit_line", spec.submit_line},
        {"working_directory", spec.work_dir},
        {"flags", Json::array()},
        {"het", {{"job_id", 0}, {"job_offset", number({})}}},
        {"mcs", {{"label", ""}}},
        {"steps", Json::array()}};
    for (const auto name : split("block container extra qosreq script used_gres", ' ')) json[name] = "";
    for (const auto& [name, stream] : {std::pair("stdin", &Streams::input), std::pair("stdout", &Streams::output),
                                       std::pair("stderr", &Streams::error)}) {
        json[name] = spec.is_batch() ? os::absolute_path(script_streams(job).*stream, spec.work_dir) : "";
        json[fmt("{}_expanded", name)] = spec.is_batch() ? stream_path(job, stream) : "";
    }
    add_account_resources(json, job);
    for (const auto& step : with_steps ? std::span(run.steps) : std::span<const Step>())
        json["steps"].push_back(account_step(job, step, now));
    return json;
}

} // namespace stint::slurm
