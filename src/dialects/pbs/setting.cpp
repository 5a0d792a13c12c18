#include "dialects/pbs/setting.hpp"

#include "core/fingerprint.hpp"
#include "dialects/common/exports.hpp"
#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/file_names.hpp"
#include "dialects/pbs/job_start.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/staging.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/job_folders.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::pbs {
namespace {

constexpr std::string_view node_error_lead = "pbs_mom: ";

// Tells one run from every other, and is the same on all its nodes.
std::string cookie_of(const Job& job) {
    return fmt("{:016X}", fingerprint(fmt("{} {} {} {}", id_text(job), job.spec.submit_host,
                                          job.submitted.time_since_epoch().count(), job.restarts)));
}

std::string folder_name(const Job& job) { return fmt("pbs.{}.{}", to_string(job.id), cookie_of(job)); }

// Hidden, so that a script which clears its scratch folder keeps them.
std::string node_file(const Job& job) { return protocol::scratch_folder(job) + "/.nodes"; }
std::string gpu_file(const Job& job) { return protocol::scratch_folder(job) + "/.gpus"; }

std::string home_of(const protocol::Launch& launch) {
    for (const auto& home : {lookup(launch.inheritance.environment, "HOME").value_or(""), os::current_user().home}) {
        if (os::exists(home)) return home;
    }
    return launch.job.spec.work_dir;
}

bool has_sandbox(const JobSpec& spec) { return same_ignoring_case(attribute_of(spec, attribute::sandbox), "PRIVATE"); }

std::string job_dir(const protocol::Launch& launch) {
    const auto& spec = launch.job.spec;
    if (has_sandbox(spec)) return os::absolute_path(folder_name(launch.job), home_of(launch));
    const bool asks_to_stay = lookup(resource_list_of(spec), "wd").and_then(parse_boolean).value_or(false);
    return asks_to_stay || spec.attributes.contains(attribute::start_in) ? spec.work_dir : home_of(launch);
}

// Those of both PBS Pro and Torque, but for a few that would change how the other's scripts run.
Environment job_variables(const Job& job) {
    const auto& spec = job.spec;
    const auto selection = selection_of(spec);
    const bool is_torque = spec.dialect == Dialect::Torque;
    const auto& first = selection.chunks.front();
    Environment variables{
        {"PBS_JOBID", id_text(job)},
        {"PBS_JOBNAME", is_torque && job.task ? fmt("{}-{}", spec.name, *job.task) : spec.name},
        {"PBS_QUEUE", spec.partition},
        {"PBS_O_QUEUE", spec.partition_alias.empty() ? spec.partition : spec.partition_alias},
        {"PBS_O_WORKDIR", spec.submit_dir},
        {"PBS_O_HOST", spec.submit_host},
        {"PBS_ENVIRONMENT", spec.is_batch() ? "PBS_BATCH" : "PBS_INTERACTIVE"},
        {"PBS_JOBCOOKIE", cookie_of(job)},
        {"PBS_NODEFILE", node_file(job)},
        {"TMPDIR", protocol::scratch_folder(job)},
        {"PBS_JOBFS", protocol::scratch_folder(job)},
        {"PBS_MOMPORT", "15003"},
        {"PBS_NODENUM", "0"},
        {"PBS_VNODENUM", "0"},
        {"PBS_TASKNUM", "1"},
        {"PBS_NP", std::to_string(selection.total(&Chunk::cpus))},
        {"PBS_NUM_NODES", std::to_string(spec.resources.nodes)},
        {"PBS_NUM_PPN", std::to_string(first.cpus)},
    };
    if (is_torque) variables["PBS_VERSION"] = fmt("TORQUE-{}", release_of(spec.dialect));
    else variables["NCPUS"] = variables["OMP_NUM_THREADS"] = std::to_string(first.threads.value_or(first.cpus));
    if (selection.total(&Chunk::gpus) > 0) variables["PBS_GPUFILE"] = gpu_file(job);
    if (spec.is_batch()) variables["ENVIRONMENT"] = "BATCH";
    if (spec.time_limit) variables["PBS_WALLTIME"] = std::to_string(spec.time_limit->count());
    if (spec.attributes.contains(attribute::account)) variables["PBS_ACCOUNT"] = spec.account;
    if (spec.attributes.contains(attribute::start_in)) variables["PBS_O_INITDIR"] = spec.work_dir;
    if (job.task) {
        variables["PBS_ARRAY_INDEX"] = variables["PBS_ARRAYID"] = std::to_string(*job.task);
        variables["PBS_ARRAY_ID"] = id_text(job.array_id, true, {}, spec.cluster);
    }
    return variables;
}

// A rented node is sent nothing that describes the submitter's machine, so its own stands in.
void add_missing_login(Environment& variables, const protocol::Launch& launch) {
    const auto& given = launch.inheritance.environment;
    for (const auto& [name, value] : dialects::login_variables({{"HOME", home_of(launch)}})) {
        if (!given.contains(name)) variables.emplace(name, value);
    }
    if (given.contains("PBS_O_HOME")) return;
    variables["PBS_O_HOME"] = home_of(launch);
    variables["PBS_O_PATH"] = lookup(given, "PATH").value_or(std::string(dialects::login_path));
}

// Nodes may share a disk, and then one's script must not catch another rewriting the file.
Result<> write_in_one_step(const std::string& path, std::string_view text) {
    const auto draft = fmt("{}.{}", path, getpid());
    TRY(os::write_file(draft, text));
    return rename(draft.c_str(), path.c_str()) == 0 ? Result<>() : os::system_error("create", path);
}

// As CUDA_VISIBLE_DEVICES has it. Rented nodes are alike, so each takes the others' for its own.
std::string gpu_name(const protocol::Launch& launch, std::string_view host, std::uint32_t number) {
    const auto node = std::ranges::find(launch.logical_nodes, host, &Placement::node);
    const auto& gpus = (node != launch.logical_nodes.end() ? *node : launch.job.placement).gpus;
    return number < gpus.size() ? gpus[number] : std::to_string(number);
}

Result<> write_host_files(const protocol::Launch& launch) {
    const auto& job = launch.job;
    const auto selection = selection_of(job.spec);
    std::string nodes;
    std::string gpus;
    std::map<std::string_view, std::uint32_t> gpus_on;
    for (const auto& [chunk, host] : place_chunks(selection, job.placement)) {
        const auto lines = job.spec.dialect == Dialect::Torque ? chunk->cpus : chunk->processes;
        for (std::uint32_t line = 0; line < lines; ++line) nodes.append(host) += '\n';
        for (std::uint32_t line = 0; line < chunk->gpus; ++line)
            gpus += fmt("{}-gpu{}\n", host, gpu_name(launch, host, gpus_on[host]++));
    }
    if (!gpus.empty()) TRY(write_in_one_step(gpu_file(job), gpus));
    return write_in_one_step(node_file(job), nodes);
}

void remove_unwanted_output(const Job& job) {
    const auto letters = attribute_of(job.spec, attribute::remove);
    for (const auto& [letter, stream] : {std::pair('o', &Streams::output), std::pair('e', &Streams::error)}) {
        const auto path_of = [&](auto which) {
            return job.spec.streams.are_paths ? job.spec.streams.*which : stream_path(job, which);
        };
        const auto path = path_of(stream);
        // A file that both streams share goes by the name of the one that the other has joined.
        const bool is_guest = attribute_of(job.spec, attribute::join).ends_with(letter);
        const auto status = os::status_of(path);
        if (letters.contains(letter) && !is_guest && status && S_ISREG(status->st_mode)) os::remove_file(path);
    }
}

class PbsSetting final : public dialects::Setting {
public:
    [[nodiscard]] std::string stream_path(const Job& job, const std::string Streams::* stream) const override {
        return pbs::stream_path(job, stream);
    }
    [[nodiscard]] std::string_view node_error() const override { return node_error_lead; }

    [[nodiscard]] std::string stop_notice(const Job& job, StopCause cause, Duration run_time) const override {
        if (cause != StopCause::TimeLimit) return "";
        return fmt("=>> PBS: job killed: walltime {} exceeded limit {}\n", whole_seconds(run_time).count() + 1,
                   job.spec.time_limit.value_or(whole_seconds(run_time)).count());
    }

    [[nodiscard]] std::string memory_notice(const Job& /*job*/, Bytes used, Bytes request) const override {
        return fmt("=>> PBS: job killed: mem {}kb exceeded limit {}kb\n", used.count >> 10U, request.count >> 10U);
    }

    [[nodiscard]] Environment variables(const protocol::Launch& launch) const override {
        auto variables = job_variables(launch.job);
        add_missing_login(variables, launch);
        variables["PBS_JOBDIR"] = job_dir(launch);
        return variables;
    }

    [[nodiscard]] Result<> furnish(const protocol::Launch& launch) const override {
        const auto& job = launch.job;
        TRY(write_host_files(launch));
        const auto start = job_dir(launch);
        if (has_sandbox(job.spec)) TRY(os::make_private_folder(start));
        if (job.spec.is_batch()) TRY(stage_in(job, {start, home_of(launch)}));
        return {};
    }

    void adapt_script(const protocol::Launch& launch, protocol::StartStep& script) const override {
        script.work_dir = job_dir(launch);
        adapt_command(launch, script);
    }

    [[nodiscard]] Result<> wind_up(const dialects::Finale& finale) const override {
        const auto& launch = *finale.launch;
        const auto start = job_dir(launch);
        if (const auto staged = stage_out(launch.job, {start, home_of(launch)}); !staged) {
            // What could not be copied must not go with the sandbox.
            const bool is_kept = has_sandbox(launch.job.spec) && rename(start.c_str(), (start + ".kept").c_str()) == 0;
            const auto text = staged.error().what + (is_kept ? fmt("; the job's files are in {}.kept", start) : "");
            if (!os::write_all(finale.error, fmt("{}{}\n", node_error_lead, text))) return fail(Fault::System, text);
        } else if (!finale.outcome->cause && finale.outcome->exit.ok()) {
            remove_unwanted_output(launch.job);
        }
        return {};
    }

    void clear_away(const protocol::Launch& launch) const override {
        if (!has_sandbox(launch.job.spec)) return;
        // Where homes are shared, the first node may still be staging out.
        const auto& placement = launch.job.placement;
        if (placement.hosts.empty() || placement.hosts.front() == placement.node) os::remove_tree(job_dir(launch));
        else rmdir(job_dir(launch).c_str());
    }
};

} // namespace

const dialects::Setting& setting() {
    static const PbsSetting one;
    return one;
}

} // namespace stint::pbs
