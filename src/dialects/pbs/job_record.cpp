#include "dialects/pbs/job_record.hpp"

#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/dependencies.hpp"
#include "dialects/pbs/file_names.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/values.hpp"

#include <algorithm>

namespace stint::pbs {
namespace {

std::string date_if(std::optional<Instant> instant) { return instant ? date_text(*instant) : ""; }
std::string kilobytes(Bytes size) { return fmt("{}kb", size.count / 1024); }

void add_usage(Record& record, const JobStatus& status, Instant now) {
    const auto& job = status.job;
    if (!job.started || status.subjobs) return;
    const auto add = [&](std::string_view name, std::string value) {
        record.add("resources_used", name, std::move(value));
    };
    const auto run_time = job.run_time(now);
    if (const auto& used = status.used) {
        if (run_time != Duration{}) add("cpupercent", std::to_string(100 * used->cpu_time / run_time));
        add("cput", duration_text(used->cpu_time));
        add("mem", kilobytes(used->memory));
        if (used->address_space) add("vmem", kilobytes(*used->address_space));
    }
    add("ncpus", std::to_string(job.cpus()));
    add("walltime", duration_text(run_time));
    if (job.energy) {
        auto amount = fmt("{:.9f}", job.energy->total().joules() / joules_per_kilowatt_hour);
        amount.erase(amount.find_last_not_of('0') + 1);
        if (amount.ends_with('.')) amount.pop_back();
        record.add("resources_used", "energy", std::move(amount), Attribute::Json::Number);
        add("energy_source", std::string(job.energy->source()));
    }
    if (job.cost) add("estimated_cost", job.cost->amount.text());
}

void add_resource_list(Record& record, const JobSpec& spec) {
    const auto selection = selection_of(spec);
    auto list = resource_list_of(spec);
    list.emplace("select", select_text(selection));
    list.emplace("place", place_text(selection));
    list["ncpus"] = std::to_string(selection.total(&Chunk::cpus));
    list["nodect"] = std::to_string(selection.chunk_count());
    if (const auto memory = selection.total_memory()) list["mem"] = size_text(*memory);
    if (const auto gpus = selection.total(&Chunk::gpus); gpus != 0) list["ngpus"] = std::to_string(gpus);
    if (const auto count = selection.total(&Chunk::processes); count != selection.chunk_count())
        list["mpiprocs"] = std::to_string(count);
    list["walltime"] = spec.time_limit ? duration_text(*spec.time_limit) : "";
    for (auto& [name, value] : list) {
        const bool is_text = name == "select" || name == "nodes";
        record.add("Resource_List", name, std::move(value),
                   is_text ? Attribute::Json::Text : Attribute::Json::NumberIfItIsOne);
    }
}

void add_variables(Record& record, const JobSpec& spec, const Environment& environment) {
    Environment shown{
        {"PBS_O_HOST", spec.submit_host}, {"PBS_O_QUEUE", spec.partition}, {"PBS_O_WORKDIR", spec.submit_dir}};
    for (const auto& [name, value] : environment) {
        if (name.starts_with("PBS_O_")) shown.emplace(name, value);
    }
    for (const auto& name : split_list(attribute_of(spec, attribute::variables)))
        shown.emplace(name, lookup(environment, name).value_or("..."));
    for (const auto& [name, value] : shown) record.attributes.push_back({variable_group, name, value});
}

void add_array(Record& record, const JobStatus& status) {
    const auto& job = status.job;
    if (!job.array) return;
    const auto& shape = *job.array;
    if (!status.subjobs) {
        record.add("array_id", id_text(job.array_id, true, {}, job.spec.cluster));
        if (job.task) record.add("array_index", std::to_string(*job.task));
        return;
    }
    const auto& counts = *status.subjobs;
    record.add("array", "True");
    record.add("array_state_count", fmt("Queued:{} Running:{} Exiting:{} Expired:{}", counts.queued, counts.running,
                                        counts.exiting, shape.count - std::min(shape.count, counts.unfinished())));
    const auto listed = attribute_of(job.spec, attribute::torque_array);
    record.add_text("array_indices_submitted",
                    listed.empty() ? indices_text({{{shape.first, shape.last, shape.step}}}) : listed);
    TaskSet remaining{counts.remaining};
    std::ranges::sort(remaining.ranges, {}, &TaskSet::Range::first);
    record.add_text("array_indices_remaining", remaining.empty() ? "-" : indices_text(remaining));
    if (shape.throttle != 0) record.add("max_run_subjobs", std::to_string(shape.throttle));
}

// What the job's options left, and PBS's defaults for the rest.
void add_kept(Record& record, const JobSpec& spec) {
    Environment kept;
    for (const auto& [name, value] : spec.attributes) {
        if (is_pbs_job(spec) && !name.contains('.')) kept.emplace(name, value);
    }
    kept.insert({{"Checkpoint", "u"},
                 {attribute::join, "n"},
                 {attribute::keep, "n"},
                 {"Mail_Points", "a"},
                 {"project", "_pbs_project_default"}});
    if (!is_pbs_job(spec) || kept.contains(attribute::account)) kept[attribute::account] = spec.account;
    kept["Mail_Users"] = spec.mail_user;
    for (auto& [name, value] : kept) record.add_text(name, std::move(value));
}

std::string stream_text(const Job& job, const std::string Streams::* stream) {
    if (!job.spec.is_batch()) return "";
    const auto path =
        job.spec.streams.are_paths || !is_pbs_job(job.spec) ? job.spec.streams.*stream : stream_path(job, stream);
    return path.empty() ? "" : fmt("{}:{}", job.spec.submit_host, path);
}

} // namespace

Record job_record(const JobStatus& status, const Environment& environment, Dialect flavour, Instant now) {
    const auto& job = status.job;
    const auto& spec = job.spec;
    const auto ended = is_finished(job.state) ? date_if(job.ended) : "";
    Record record{.name = id_text(job)};
    record.add_text("Job_Name", spec.name);
    record.add_text("Job_Owner", fmt("{}@{}", owner_name(job), spec.submit_host));
    add_usage(record, status, now);
    record.add("job_state", {state_letter(status, flavour)});
    record.add_text("queue", spec.partition);
    record.add_text("server", spec.cluster);
    record.add("ctime", date_text(job.submitted));
    record.add("depend", dependencies_text(spec.dependencies, spec.cluster));
    record.add("Error_Path", stream_text(job, &Streams::error));
    record.add("exec_host", exec_host(job));
    record.add("exec_vnode", exec_vnode(job));
    record.add("Execution_Time", date_if(spec.begin));
    const auto holds = hold_letters(job);
    record.add("Hold_Types", holds.empty() ? "n" : holds);
    if (!spec.is_batch()) record.add("interactive", "True");
    record.add("mtime", ended.empty() ? date_text(job.started.value_or(job.submitted)) : ended);
    record.add("Output_Path", stream_text(job, &Streams::output));
    record.add("Priority", std::to_string(-std::int64_t{spec.nice}));
    record.add("qtime", date_text(job.submitted));
    record.add("Rerunable", spec.requeue == Requeue::Never || !spec.is_batch() ? "False" : "True");
    add_resource_list(record, spec);
    const bool is_torque = flavour == Dialect::Torque;
    record.add(is_torque ? "start_time" : "stime", date_if(job.started));
    record.add(is_torque ? "comp_time" : "obittime", ended);
    add_variables(record, spec, environment);
    record.add_text("comment", comment(status));
    record.add("etime", date_if(job.eligible));
    if (job.started && !status.subjobs) record.add("run_count", std::to_string(job.restarts + 1));
    if (const auto exit = exit_status(status, flavour))
        record.add(is_torque ? "exit_status" : "Exit_status", std::to_string(*exit));
    record.add_text(is_torque ? "submit_args" : "Submit_arguments",
                    std::string(cut(spec.submit_line, ' ').tail.value_or("")));
    record.add_text("alt_id", job.handover.name);
    add_array(record, status);
    add_kept(record, spec);
    return record;
}

} // namespace stint::pbs
