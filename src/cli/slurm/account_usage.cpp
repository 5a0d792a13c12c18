#include "cli/slurm/account_usage.hpp"

#include "cli/jobs.hpp"
#include "dialects/common/owner.hpp"

namespace stint::cli {

Result<AccountUse> usage_by_account(const protocol::Home& home, Instant from, Instant to) {
    AccountUse usage;
    const auto now = os::now();
    TRY(visit_history(home, {.since = from, .with_steps = false, .with_earlier_runs = true},
                      [&](const protocol::Run& run) {
                          const auto& job = run.job;
                          if (!job.started) return;
                          const auto ended = job.ended.value_or(now);
                          const auto inside = std::min(ended, to) - std::max(*job.started, from);
                          if (inside <= Duration{}) return;
                          const auto part = in_seconds(inside) / in_seconds(ended - *job.started);
                          const auto seconds = in_seconds(job.run_time(now)) * part;
                          auto& use = usage[job.spec.account][dialects::owner_name(job)];
                          use["billing"] = use["cpu"] += seconds * job.cpus();
                          use["mem"] += seconds * static_cast<double>(job.memory().count);
                          use["node"] += seconds * job.spec.resources.nodes;
                          use["gres/gpu"] += seconds * static_cast<double>(job.placement.gpus.size());
                          use["energy"] += job.energy ? job.energy->total().joules() * part : 0;
                      }));
    return usage;
}

double total_of(const std::map<std::string, TresUse>& by_user, std::string_view tres) {
    double total = 0;
    for (const auto& [user, use] : by_user) {
        if (const auto found = use.find(tres); found != use.end()) total += found->second;
    }
    return total;
}

double total_of(const AccountUse& usage, std::string_view tres) {
    double total = 0;
    for (const auto& [account, by_user] : usage) total += total_of(by_user, tres);
    return total;
}

} // namespace stint::cli
