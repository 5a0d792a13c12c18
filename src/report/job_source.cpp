#include "report/job_source.hpp"

#include "dialects/slurm/values.hpp"
#include "protocol/client.hpp"

#include <algorithm>

namespace stint::report {
namespace {

// By its id, or by an engine's name for it.
Result<JobRef> find_job(const protocol::Home& home, const std::string& name) {
    if (auto ref = slurm::parse_job_ref(name)) {
        if (ref->step) return fail(Fault::Usage, fmt("{} is a step; name its job", name));
        return std::move(*ref);
    }
    const auto job = protocol::ask(home, protocol::Locate{name});
    if (job) return JobRef{.id = job->id};
    if (job.error().fault != Fault::UnknownJob) return std::unexpected(job.error());
    return fail(Fault::Input, fmt("{} is neither a job nor a result file (.hdf5 or .json)", name));
}

// A pending array is one record, which may hold more tasks than were named.
void narrow(Job& job, const JobRef& ref) {
    if (job.folded.empty()) return;
    if (!ref.tasks.empty()) job.folded = job.folded.common(ref.tasks);
    if (job.folded.size() == 1) job.task = std::exchange(job.folded, {}).front();
}

Result<std::vector<JobAccount>> fetch_history(const protocol::Home& home, const JobRef& ref) {
    std::vector<JobAccount> accounts;
    std::map<JobId, std::size_t> places;
    protocol::History query{.jobs = {ref}, .with_earlier_runs = true};
    do {
        auto page = TRY(protocol::ask(home, query));
        for (auto& [job, steps, cheaper] : page.runs) {
            narrow(job, ref);
            const auto [place, is_new] = places.try_emplace(job.id, accounts.size());
            auto& account = is_new ? accounts.emplace_back() : accounts[place->second];
            if (is_new || job.restarts > account.job.restarts) {
                std::swap(account.job, job);
                account.steps = std::move(steps);
                account.cheaper = std::move(cheaper);
            }
            if (!is_new) account.earlier_runs.push_back(std::move(job));
        }
        query.after = page.next;
    } while (query.after);
    return accounts;
}

} // namespace

Result<JobAccount> fetch_job(const std::string& name, const Words& clusters) {
    const auto home = TRY(protocol::Home::from_environment(clusters));
    const auto ref = TRY(find_job(home, name));
    auto accounts = TRY(fetch_history(home, ref));
    if (accounts.empty()) return fail(Fault::Input, fmt("there is no job {}", name));
    if (accounts.size() > 1 || !accounts.front().job.folded.empty()) {
        JobAccount array{.job = accounts.front().job};
        array.tasks = std::move(accounts);
        return array;
    }
    auto& account = accounts.front();
    if (account.job.started)
        account.profiles =
            TRY(protocol::ask(home, protocol::GetProfiles{account.job.id, account.job.restarts})).by_host;
    return std::move(account);
}

} // namespace stint::report
