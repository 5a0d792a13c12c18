#include "controller/costs.hpp"

#include "usage/job_cost.hpp"

namespace stint::controller {

Result<> add_costs(std::span<protocol::Run> runs, const Queries::Sources& sources) {
    std::map<std::string, Result<usage::PriceList>> lists; // by their paths
    std::optional<MachineKind> this_machine;
    const auto machine_of = [&](const Job& job) {
        if (job.lease) return job.lease->machine;
        if (!job.spec.backend().is_local) {
            const auto* const partition = sources.engines->partition_of(job.spec);
            return partition != nullptr ? partition->machine : MachineKind{};
        }
        if (!this_machine) {
            this_machine = usage::local_machine(sources.engine->partitions(sources.jobs->queue().placed()),
                                                sources.config->of(job.spec).metering);
        }
        return this_machine.value_or(MachineKind{});
    };
    Result<> health;
    const auto now = os::now();
    for (auto& [job, steps, cheaper] : runs) {
        const auto& path = sources.config->of(job.spec).prices;
        if (path.empty() && job.spec.backend().is_local) continue;
        if (!lists.contains(path)) lists.emplace(path, usage::PriceList::read(path));
        if (const auto& prices = lists.at(path)) job.cost = usage::cost_of(job, machine_of(job), *prices, now);
        else health = std::unexpected(prices.error());
    }
    return health;
}

} // namespace stint::controller
