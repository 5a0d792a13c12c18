#include "controller/budget.hpp"

#include "offers/packing.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

Money sum(Money left, Money right) {
    std::int64_t total = 0;
    return {__builtin_add_overflow(left.millionths, right.millionths, &total) ? std::numeric_limits<std::int64_t>::max()
                                                                              : total};
}

std::string why_unknown(const protocol::Rent& rent) {
    return rent.longest ? fmt("the price of {} is not known", rent.machine.name) : "it has no time limit";
}

// From now on, with the idle time that may follow it.
Result<Money> could_spend(const Job& job, const Engines& engines, Instant now) {
    const auto* const partition = engines.partition_of(job.spec);
    if (partition == nullptr || job.completion) return Money{};
    auto rest = job;
    rest.spec.time_limit = job.spec.time_limit.transform(
        [&](Seconds limit) { return std::max(Seconds{}, limit - whole_seconds(job.run_time(now))); });
    const auto rent = quote(rest, *partition, engines.terms_of(job.spec).keep_warm);
    if (!rent.most) return fail(Fault::Refused, why_unknown(rent));
    // The tasks of an array were priced by the node.
    const auto sharers =
        job.task && job.lease && job.spec.backend().rents_whole_nodes ? std::max(1U, job.lease->sharers) : 1;
    return Money{sum(*rent.most, rent.most_idle.value_or(Money{})).millionths / sharers};
}

Result<Money> spent_this_month(const std::string& workspace, JobTable& jobs, const Engines& engines, Instant now) {
    const std::chrono::year_month_day today(std::chrono::floor<std::chrono::days>(now));
    auto spent = TRY(jobs.ledger().cost_of_workers(workspace, std::chrono::sys_days(today.year() / today.month() / 1)));
    for (const auto* engine : engines.remotes()) {
        for (auto& worker :
             engine->site().workspace == workspace ? engine->workers() : std::vector<protocol::WorkerUse>{}) {
            worker.ended = std::max(worker.ended, worker.leaves.value_or(worker.ended));
            spent = sum(spent, worker.cost());
        }
    }
    return spent;
}

} // namespace

protocol::Rent quote(const Job& job, const Partition& partition, std::optional<Seconds> keep_warm) {
    // Tasks that each wait for a counterpart are sent one by one.
    auto priced = job;
    if (std::ranges::any_of(job.spec.dependencies.terms, &Dependency::pairs_tasks)) {
        priced.spec.resources.exclusive = true;
        priced.array.reset();
    }
    const auto packing = offers::pack(priced, partition);
    const auto idle = offers::needs_own_allocation(job.spec, partition) ? Seconds{} : keep_warm.value_or(Seconds{});
    return {partition.machine,
            packing.shares * job.spec.resources.nodes,
            packing.share_limit,
            offers::most_cost(job, packing),
            idle,
            offers::cost_of_workers(job, packing, idle)};
}

Result<> check_max_cost(const protocol::Rent& rent, const ClusterConfig& settings) {
    const auto idle = rent.most_idle.value_or(Money{});
    if (!settings.max_cost || (rent.most && sum(*rent.most, idle) <= *settings.max_cost)) return {};
    const auto why = !rent.most
                         ? why_unknown(rent)
                         : fmt("it could cost {}{}", rent.most->text(),
                               idle == Money{} ? "" : fmt(", and {} more while its workers stay warm", idle.text()));
    return fail(Fault::Refused,
                fmt("the cluster's ceiling is {} for a submission, and {}", settings.max_cost->text(), why),
                "ask for less time or fewer nodes, or change max_cost in the config");
}

Result<> check_budget(const Job& job, JobTable& jobs, const Engines& engines, const ClusterConfig& settings,
                      Instant now) {
    if (!settings.budget || !job.spec.backend().is_rented) return {};
    const auto refuse = [&](const std::string& why) {
        return fail(Fault::Refused, fmt("the cluster's budget is {} a month, and {}", settings.budget->text(), why),
                    "ask for less time or fewer nodes, cancel other jobs, or change budget in the config");
    };
    const auto own = could_spend(job, engines, now);
    if (!own) return refuse(own.error().what);
    Money promised;
    std::string unbounded;
    jobs.queue().visit(
        [&](const Job& other) {
            if (other.id == job.id || other.is_foreign() || other.spec.cloud.workspace != job.spec.cloud.workspace)
                return;
            if (const auto more = could_spend(other, engines, now)) promised = sum(promised, *more);
            else unbounded = fmt("job {} could cost any amount, since {}", to_string(other.id), more.error().what);
        },
        [](JobId, std::string_view, Reason) {});
    if (!unbounded.empty()) return refuse(unbounded);
    const auto spent = TRY(spent_this_month(job.spec.cloud.workspace, jobs, engines, now));
    if (sum(sum(spent, promised), *own) <= *settings.budget) return {};
    return refuse(fmt("{} is spent, unfinished jobs could spend {}, and this one could cost {}", spent.text(),
                      promised.text(), own->text()));
}

} // namespace stint::controller
