// sinfo, squeue, qstat and bjobs.
#include "cli/amlhpc/shared.hpp"
#include "cli/slurm/shared.hpp"

#include <ranges>

namespace stint::cli::amlhpc_command {
namespace {

constexpr auto listed_age = std::chrono::days(1);

constexpr Usage listing_usage{"[JOBID...]", "Lists the jobs that are unfinished or ended within a day, newest first."};

Result<int> list(std::string_view command, const Words& words, std::string_view header,
                 const std::function<std::string(const amlhpc::Entry&)>& line) {
    const auto arguments = TRY(read_arguments(
        command, listing_usage,
        {{"all", 'a', "", "also the jobs that ended earlier"},
         {"jobs", 'j', "JOBID,...", "only these"},
         {"partition|queue", command == "squeue" ? 'p' : 'q', "NAME,...", "only those on these computes"},
         {"user", 'u', "NAME,...", "only those of these people"},
         {"me", 0, "", "only those that were submitted from here"}},
        words));
    if (!arguments) return 0;
    const auto home = TRY(protocol::Home::from_environment());
    auto names = arguments->list("jobs");
    names.insert(names.end(), arguments->operands.begin(), arguments->operands.end());
    protocol::History query{.with_steps = false};
    for (const auto& job : TRY(find_jobs(home, command, names))) query.jobs.push_back(job.ref);
    if (names.empty()) query.since = arguments->has("all") ? Instant{} : os::now() - listed_age;
    const auto partitions = arguments->list("partition");
    auto users = arguments->list("user");
    if (arguments->has("me")) users.push_back(os::current_user().name);
    if (std::ranges::contains(users, "all")) users.clear();

    std::vector<amlhpc::Entry> entries;
    const auto take = [&](const protocol::Run& run) {
        if (!passes_partitions(partitions, run.job.spec) || !passes(users, slurm::owner_name(run.job))) return;
        if (entries.empty() || entries.back().array_id != run.job.array_id) entries.emplace_back();
        entries.back().add(run.job);
    };
    if (names.empty() || !query.jobs.empty()) TRY(visit_history(home, query, take));
    std::ranges::stable_sort(entries, {}, &amlhpc::Entry::submitted);
    print(header);
    for (const auto& entry : std::views::reverse(entries)) print(line(entry));
    return query.jobs.size() == names.size() ? 0 : 1;
}

} // namespace

Result<int> sinfo(std::string_view command, const Words& words) {
    if (!TRY(read_arguments(command, {"", "Lists the computes. NODES is the most that each can have.", 0, 0}, {},
                            words)))
        return 0;
    const auto cluster = TRY(protocol::ask(TRY(protocol::Home::from_environment()), protocol::Describe{}));
    print(amlhpc::sinfo_header);
    for (const auto& partition : cluster.partitions) print(amlhpc::sinfo_line(partition));
    return 0;
}

Result<int> squeue(std::string_view command, const Words& words) {
    return list(command, words, amlhpc::squeue_header,
                [](const amlhpc::Entry& entry) { return amlhpc::squeue_line(entry, os::now()); });
}

Result<int> qstat(std::string_view command, const Words& words) {
    return list(command, words, amlhpc::qstat_header, amlhpc::qstat_line);
}

} // namespace stint::cli::amlhpc_command
