#include "engines/slurm/backend.hpp"

#include "azure/digest.hpp"
#include "engines/slurm/submission.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/command_links.hpp"
#include "protocol/job_folders.hpp"
#include "protocol/native_slurm.hpp"
#include "protocol/python_package.hpp"

#include <algorithm>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace stint::engines::slurm {
namespace {

// Sites ask that their controller is not polled often, and only an end that no node reported needs it.
constexpr auto survey_cost = Seconds(5);
constexpr std::size_t log_tail_bytes = 600;

// An NFS client keeps a folder's listing for up to a minute.
Duration store_lag_in(const std::string& folder) {
    struct statfs system{};
    return statfs(folder.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC ? Seconds(70) : Seconds(0);
}

// In a job every command is ours. Those that deal with its steps lead on to the real ones.
Result<> furnish_tools(const std::string& folder, const std::string& program, const Installation& slurm) {
    TRY(os::make_directories(folder + "/bin", 0700));
    TRY(os::write_file_durably(folder + "/stint", program));
    chmod((folder + "/stint").c_str(), 0700);
    TRY(os::replace_link(protocol::report_program(), folder + "/stint-report"));
    TRY(protocol::unpack_python_package(folder + "/python"));
    TRY(os::replace_link(folder + "/stint", folder + "/python/stint/_program"));
    auto names = protocol::command_names();
    names.emplace_back("stint");
    for (const auto& name : names) TRY(os::replace_link("../stint", fmt("{}/bin/{}", folder, name)));
    TRY(os::replace_link(slurm.folder, fmt("{}/{}", folder, protocol::native_commands)));
    TRY(protocol::write_task_prolog(folder));
    TRY(protocol::write_bash_env(folder + "/bin"));
    return os::write_file_durably(folder + "/complete", "");
}

bool is_live(const Entry& entry) { return !is_final(entry.service_job.phase); }

// Its unfinished workers that none of the entries tells of.
TaskSet unaccounted(const protocol::AllocationRecord& allocation, const std::vector<Entry>& entries) {
    std::vector<TaskIndex> known;
    for (const auto& entry : entries) std::ranges::copy(entry.service_job.workers.indices(), std::back_inserter(known));
    return allocation.unfinished.without(TaskSet::of(std::move(known)));
}

// After a lost reply Slurm may have an allocation twice. Each worker then runs in one of the two, and the other ends at
// once.
std::vector<ServiceJob> one_word_for_each_worker(std::vector<Entry> entries) {
    std::vector<TaskIndex> live;
    for (const auto& entry : entries) {
        if (is_live(entry)) std::ranges::copy(entry.service_job.workers.indices(), std::back_inserter(live));
    }
    const auto unfinished = TaskSet::of(std::move(live));
    std::ranges::stable_partition(entries,
                                  [](const Entry& entry) { return entry.service_job.phase != Phase::Completed; });
    std::vector<ServiceJob> service_jobs;
    for (auto& entry : entries) {
        if (!is_live(entry)) entry.service_job.workers = entry.service_job.workers.without(unfinished);
        if (!entry.service_job.workers.empty()) service_jobs.push_back(std::move(entry.service_job));
    }
    return service_jobs;
}

} // namespace

SlurmBackend::SlurmBackend(Installation slurm, const std::string& folder, remote::Owner owner)
    : Backend({.name = "Slurm", .store_lag = store_lag_in(folder)}, std::move(owner)), slurm_(std::move(slurm)),
      store_(folder) {}

// A copy, so that jobs that wait outlast an upgrade, and the nodes need not see where stint is installed.
Result<std::string> SlurmBackend::tools() {
    const std::scoped_lock lock(mutex_);
    if (!tools_.empty() && os::exists(tools_ + "/complete")) return tools_;
    const auto program = TRY(os::read_file(protocol::stint_program()));
    const auto folder = store_.path_of("stint/agents/" + azure::sha256(program + slurm_.folder).substr(0, 16));
    if (!os::exists(folder + "/complete")) TRY(furnish_tools(folder, program, slurm_));
    return tools_ = folder;
}

Result<SlurmBackend::Queue> SlurmBackend::queue() const {
    Queue queue;
    for (const auto& row : TRY(slurm_.table(
             {"squeue", "--all", "--states=all", fmt("--user={}", os::current_user().uid), "--format", queue_format},
             queue_fields))) {
        auto entry = parse_queued(row);
        queue[entry.script].push_back(std::move(entry));
    }
    return queue;
}

Result<std::string> SlurmBackend::rent(const protocol::AllocationRecord& allocation, remote::Renting how) {
    if (how.is_repeat) {
        const auto all = TRY(queue());
        if (const auto found = all.find(script(allocation)); found != all.end()) return found->second.front().id;
    }

    const auto prepared = tools().and_then([&](const std::string& folder) -> Result<> {
        TRY(put_manifest(allocation));
        return os::write_file(script(allocation),
                              starter_script(folder, store_.path_of(""), mail().manifest(allocation.name)));
    });
    if (!prepared) return fail(how.is_repeat ? Fault::Unreachable : Fault::Refused, prepared.error().what);
    auto command = sbatch_options(allocation, folder_of(allocation) + "log");
    command.insert(command.begin(), "sbatch");
    command.push_back(script(allocation));
    // A site's filter may print something first.
    const auto said = TRY(slurm_.run(std::move(command), allocation.job.spec.submit_dir));
    const auto text = trim(said);
    return std::string(cut(text.substr(text.rfind('\n') + 1), ';').head);
}

Result<> SlurmBackend::give_back_workers(const protocol::AllocationRecord& allocation, const TaskSet& workers) {
    if (allocation.receipt.empty() || allocation.job.folded.empty()) return {};
    // With a filter such as --state, Slurm would cancel all of the array's waiting tasks.
    Words command{"scancel", "--quiet"};
    for (const auto worker : workers.indices()) command.push_back(fmt("{}_{}", allocation.receipt, worker));
    // Any that this misses ends as soon as it starts.
    if (command.size() > 2) (void)slurm_.run(std::move(command));
    return {};
}

Result<> SlurmBackend::give_back(const protocol::AllocationRecord& allocation) {
    auto all = TRY(queue());
    Words command{"scancel", "--quiet"};
    for (const auto& entry : all[script(allocation)]) {
        if (is_live(entry) && !std::ranges::contains(command, entry.id)) command.push_back(entry.id);
    }
    if (command.size() > 2) TRY(slurm_.run(std::move(command)));
    return {};
}

Result<> SlurmBackend::clear(const protocol::AllocationRecord& allocation) {
    if (allocation.has_manifest) os::remove_tree(folder_of(allocation));
    return {};
}

void SlurmBackend::explain(const protocol::AllocationRecord& allocation, ServiceJob& service_job) const {
    const auto log = os::read_file(folder_of(allocation) + "log");
    const auto text = log.value_or("");
    const auto tail = join(split_list(text.substr(text.size() - std::min(text.size(), log_tail_bytes)), "\r\n"), " ");
    if (!tail.empty()) service_job.remark = "Its log ends: " + tail;
    else if (!log && service_job.status == "FAILED")
        service_job.remark =
            fmt("can the nodes write to {}? If not, change the cluster's folder setting", store_.path_of(""));
}

Result<remote::Findings> SlurmBackend::poll(const remote::Poll& poll) {
    remote::Findings found{.cost = survey_cost};
    if (poll.own.empty()) return remote::Findings{};
    auto all = TRY(queue());
    // Slurm's controller forgets a job minutes after its end. Its accounts may know more, where it keeps any.
    std::map<std::string, const protocol::AllocationRecord*> forgotten;
    Words ids;
    for (const auto& allocation : poll.own) {
        if (allocation.receipt.empty() || unaccounted(allocation, all[script(allocation)]).empty()) continue;
        forgotten[ids.emplace_back(allocation.receipt)] = &allocation;
    }
    const auto rows = ids.empty() ? std::vector<Words>{}
                                  : slurm_
                                        .table({"sacct", "--allocations", "--parsable2", "--jobs", join(ids, ","),
                                                "--format", account_format},
                                               account_fields)
                                        .value_or(std::vector<Words>{});
    for (const auto& row : rows) {
        auto entry = parse_accounted(row);
        const auto allocation = forgotten.find(entry.id);
        if (allocation != forgotten.end() && !is_live(entry))
            all[script(*allocation->second)].push_back(std::move(entry));
    }
    for (const auto& allocation : poll.own) {
        auto& entries = all[script(allocation)];
        const bool is_over = std::ranges::none_of(entries, is_live);
        entries.push_back({.service_job = {.phase = Phase::Missing, .workers = unaccounted(allocation, entries)}});
        for (auto& service_job : one_word_for_each_worker(std::move(entries))) {
            if (service_job.phase == Phase::Failed && !service_job.cause) explain(allocation, service_job);
            service_job.parent = allocation.name;
            found.jobs.push_back(std::move(service_job));
        }
        if (is_over) found.jobs.push_back({.name = allocation.name, .phase = Phase::Missing});
    }
    return found;
}

} // namespace stint::engines::slurm
