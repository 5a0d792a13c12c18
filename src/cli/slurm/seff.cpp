#include "cli/slurm/shared.hpp"
#include "dialects/slurm/account_fields.hpp"

namespace stint::cli {

Result<int> seff(const Words& words) {
    constexpr std::string_view usage =
        "seff JOB\nSays how much of its CPUs and memory a job used, how much energy, and what it cost.";
    const auto arguments = TRY(read_arguments(usage, {}, words));
    if (!arguments) return 0;
    if (arguments->operands.size() != 1) return fail(Fault::Usage, "give one job id");
    const auto not_found = fail(Fault::Verbatim, "Job not found.", {}, 2);
    const auto home = TRY(home_for(*arguments));
    const auto ref = find_job(home, arguments->operands[0]);
    if (!ref) return not_found;

    std::optional<protocol::Run> found;
    TRY(visit_history(home, {.jobs = {*ref}}, [&](protocol::Run& run) {
        if (!ref->tasks.empty() || run.job.id == ref->id) found = std::move(run);
    }));
    if (!found) return not_found;
    narrow_to(found->job, {*ref});
    // The ledger has a step's usage once it has ended; until then its agent does.
    if (auto measured = measure_steps(home, found->job.id)) {
        for (auto& live : measured->steps) {
            if (const auto step = std::ranges::find(found->steps, live.id, &Step::id); step != found->steps.end())
                *step = std::move(live);
        }
    }
    print(slurm::efficiency_report(*found, os::now()));
    return 0;
}

} // namespace stint::cli
