#include "manage/occupants.hpp"

#include "compute/power_warnings.hpp"
#include "protocol/client.hpp"
#include "protocol/codec.hpp"

#include <set>

namespace stint::manage {
namespace {

constexpr std::size_t most_named = 5;

// A held job loses nothing by a stop, and would be waited for without end.
Result<std::set<JobId>> jobs_on_this_machine() {
    const auto own = os::variable("SLURM_JOB_ID");
    std::set<JobId> ids;
    bool is_sound = true;
    const auto read_part = [&](const protocol::Reply& reply) {
        const auto* part = std::get_if<protocol::PackedJobs>(&reply);
        for (auto rest = part != nullptr ? std::string_view(part->bytes) : ""; is_sound && !rest.empty();) {
            Job job;
            is_sound = protocol::decode_from(rest, job) && protocol::decode_from(rest, job.reason);
            const bool never_starts = job.held() || job.spec.dependencies.verdict() == Dependency::Verdict::Impossible;
            if (!job.is_sent() && (is_active(job.state) || !never_starts) && own != to_string(job.id))
                ids.insert(job.id);
        }
    };
    const auto home = TRY(protocol::Home::from_environment({std::string(local_cluster), "all"}));
    read_part(
        TRY(protocol::expect<protocol::PackedJobs>(TRY(protocol::converse(home, protocol::ListJobs{}, read_part)))));
    if (!is_sound) return fail(Fault::System, "the controller's list of jobs cannot be read");
    return ids;
}

// They lose nothing by a stop. One that the controller cannot vouch for counts as a job.
std::set<std::string> idle_workers() {
    const auto workers = protocol::Home::from_environment({"all"}).and_then(
        [](const protocol::Home& home) { return protocol::ask(home, protocol::ListWorkers{}); });
    std::set<std::string> runs;
    for (const auto& worker : workers.value_or(protocol::Workers{}).all) {
        if (worker.state == protocol::WorkerUse::State::Idle) runs.insert(worker.run);
    }
    return runs;
}

} // namespace

Result<Words> occupants(const Fleet& fleet, const Compute& compute) {
    Words jobs;
    const auto own = os::variable("AZUREML_RUN_ID");
    bool has_own = false;
    const auto runs = TRY(TRY(fleet.discovered())->unfinished_runs(compute.name));
    const bool has_workers = std::ranges::any_of(runs, [](const auto& run) { return run.name.starts_with("stint-"); });
    const auto idle = has_workers ? idle_workers() : std::set<std::string>{};
    for (const auto& run : runs) {
        const bool is_own = own == run.name || idle.contains(run.name);
        has_own = has_own || is_own;
        if (!is_final(run.phase) && !run.is_container && !is_own)
            jobs.push_back(fmt("'{}' ({}, {})", run.title.empty() ? run.name : run.title, run.user, run.status));
    }
    if (jobs.empty() && !has_own && compute.is_in("JobRunning"))
        jobs.emplace_back("one that run history does not list yet");
    const auto host = compute::host_instance(os::current_environment(), os::host_name());
    if (host && host->is_in(fleet.address()) && same_ignoring_case(host->name, compute.name)) {
        for (const auto id : TRY(jobs_on_this_machine()))
            jobs.push_back(fmt("{} of this machine's controller", to_string(id)));
    }
    return jobs;
}

std::string occupants_text(Words jobs) {
    const auto count = jobs.size();
    if (count > most_named) {
        jobs.resize(most_named);
        jobs.emplace_back("...");
    }
    return fmt("{} unfinished job(s): {}", count, join(jobs, ", "));
}

Result<> refuse_if_occupied(const Fleet& fleet, const Compute& compute, std::string_view remedy) {
    const auto jobs = occupants(fleet, compute);
    if (jobs && jobs->empty()) return {};
    return fail(Fault::System,
                jobs ? fmt("{} has {}", compute.name, occupants_text(*jobs))
                     : fmt("it is not known whether {} has jobs: {}", compute.name, jobs.error().what),
                std::string(remedy));
}

} // namespace stint::manage
