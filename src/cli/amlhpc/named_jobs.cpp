// The commands that are given jobs: sacct, sstat, sattach, and those that cancel.
#include "cli/amlhpc/shared.hpp"
#include "cli/slurm/sattach.hpp"
#include "dialects/amlhpc/utilization.hpp"
#include "os/poller.hpp"

#include <algorithm>
#include <ranges>

namespace stint::cli::amlhpc_command {
namespace {

using Entries = std::vector<amlhpc::Entry>;

Result<Entries> entries_of(const protocol::Home& home, const std::vector<NamedJob>& jobs) {
    Entries entries;
    for (const auto& [name, ref] : jobs) {
        auto& entry = entries.emplace_back();
        for (const auto& job : TRY(records_of(home, ref))) entry.add(job);
        entry.id = name;
    }
    return entries;
}

bool are_finished(const Entries& entries) { return std::ranges::all_of(entries, &amlhpc::Entry::is_finished); }

void print_accounts(const Entries& entries) {
    print(amlhpc::sacct_header);
    for (const auto& entry : entries) print(amlhpc::sacct_line(entry));
}

// True if all of them completed. The last table does not wait for its turn.
Result<bool> watch(const protocol::Home& home, const std::vector<NamedJob>& jobs, Seconds interval) {
    for (auto due = os::tick();; os::pause_for(Seconds(1))) {
        const auto entries = TRY(entries_of(home, jobs));
        if (os::tick() < due && !are_finished(entries)) continue;
        due = os::tick() + interval;
        print(amlhpc::utc_text(os::now(), "== %FT%TZ ==\n"));
        print_accounts(entries);
        TRY(flush());
        if (are_finished(entries))
            return std::ranges::all_of(entries,
                                       [](const auto& one) { return one.status == amlhpc::Status::Completed; });
    }
}

Result<> print_utilization(const protocol::Home& home, const std::string& name, const Job& job, bool each_minute) {
    const auto profiles = TRY(protocol::ask(home, protocol::GetProfiles{job.id, job.restarts}));
    print(amlhpc::utilization_text(name, profiles.by_host, each_minute));
    if (job.is_foreign()) advise("sstat", "only jobs that were submitted from here are measured");
    return {};
}

std::string why_not_cancelled(const Error& error) {
    return error.fault == Fault::UnknownJob || error.fault == Fault::AlreadyFinished ? "it has already ended"
                                                                                     : error.what;
}

} // namespace

Result<int> sacct(std::string_view command, const Words& words) {
    const auto arguments =
        TRY(read_arguments(command, {"JOBID...", "Shows jobs' states, their times in UTC, and their exit codes.", 1},
                           {{"watch", 'w', "", "show them until they end, and fail unless all of them complete"},
                            {"interval", 0, "SECONDS", "how often; by default 30"}},
                           words));
    if (!arguments) return 0;
    const auto interval = parse_number<std::uint32_t>(arguments->value("interval").value_or("30"));
    if (!interval) return fail(Fault::Usage, "--interval takes a whole number of seconds");
    const auto home = TRY(protocol::Home::from_environment());
    const auto jobs = TRY(find_jobs(home, command, arguments->operands));
    if (!arguments->has("watch")) print_accounts(TRY(entries_of(home, jobs)));
    else if (!TRY(watch(home, jobs, Seconds(*interval)))) return 1;
    return jobs.size() == arguments->operands.size() ? 0 : 1;
}

Result<int> sstat(std::string_view command, const Words& words) {
    const auto arguments =
        TRY(read_arguments(command, {"JOBID", "Shows how much of its CPUs and memory a job uses.", 1, 1},
                           {{"history", 0, "", "for each minute"}}, words));
    if (!arguments) return 0;
    const auto home = TRY(protocol::Home::from_environment());
    const auto found = TRY(find_jobs(home, command, arguments->operands));
    if (found.empty()) return 1;
    const auto& [name, ref] = found[0];
    auto jobs = TRY(records_of(home, ref));
    const bool is_one = jobs.size() == 1;
    std::erase_if(jobs, [](const Job& job) { return !job.started; });
    if (jobs.empty()) print_error(fmt("{}: job '{}' has no start time yet (not running)\n", command, name));
    for (const auto& job : jobs) {
        TRY(print_utilization(home, is_one ? name : fmt("{}_{}", name, job.task.value_or(0)), job,
                              arguments->has("history")));
    }
    return jobs.empty() ? 1 : 0;
}

Result<int> sattach(std::string_view command, const Words& words) {
    const auto arguments =
        TRY(read_arguments(command, {"JOBID", "Prints a job's output, or that of each task in turn.", 1, 1},
                           {{"follow", 'f', "", "go on until the job ends"}}, words));
    if (!arguments) return 0;
    const auto home = TRY(protocol::Home::from_environment());
    const auto found = TRY(find_jobs(home, command, arguments->operands));
    if (found.empty()) return 1;
    const auto& [name, ref] = found[0];
    const bool follows = arguments->has("follow");
    auto jobs = TRY(records_of(home, ref));
    std::erase_if(jobs, [&](const Job& job) { return !job.started && !follows; });
    if (jobs.empty()) print_error(fmt("{}: job '{}' has not started, so it has no output\n", command, name));
    std::vector<JobRef> each;
    for (auto& record : jobs) {
        narrow_to(record, {ref});
        unfold(record, [&](const Job& job) {
            each.push_back(job.task ? JobRef{job.array_id, TaskSet::of({*job.task})} : JobRef{job.id});
        });
    }
    std::ranges::sort(each, {}, [](const JobRef& one) { return one.tasks.empty() ? 0 : one.tasks.front(); });
    for (const auto& one : each) TRY(show_output(home, one, follows));
    return jobs.empty() ? 1 : 0;
}

Result<int> cancel(std::string_view command, const Words& words) {
    const auto arguments = TRY(read_arguments(command, {"JOBID...", "Cancels jobs.", 1}, {}, words));
    if (!arguments) return 0;
    const auto home = TRY(protocol::Home::from_environment());
    const auto jobs = TRY(find_jobs(home, command, arguments->operands));
    protocol::Control request{.action = Event(event::Cancel{})};
    for (const auto& job : jobs) request.jobs.push_back(job.ref);
    const auto refusals = TRY(control_jobs(home, request)).by_job;
    std::size_t cancelled = 0;
    for (const auto& [job, refusal] : std::views::zip(jobs, refusals)) {
        if (refusal) {
            print_error(fmt("{}: failed to cancel job '{}': {}\n", command, job.name, why_not_cancelled(*refusal)));
        } else {
            print(fmt("{}: cancellation requested for job '{}'\n", command, job.name));
            ++cancelled;
        }
    }
    return cancelled == arguments->operands.size() ? 0 : 1;
}

} // namespace stint::cli::amlhpc_command
