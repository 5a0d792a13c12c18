#include "node/submission.hpp"

#include "offers/confinement.hpp"
#include "offers/exports.hpp"
#include "offers/packing.hpp"

#include <ranges>

namespace stint::node {
namespace {

// What the node and its service have set is no part of a job, and may be secret.
Inheritance exports_of(const protocol::Submit& request, const JobSpec& spec, const NodeSetup& setup) {
    auto inheritance = request.inheritance;
    if (!spec.backend().is_rented) return inheritance;
    const auto& parents = setup.offer().inheritance.environment;
    auto named = request.named_variables;
    add_all(named, parents | std::views::keys);
    for (const auto& [name, value] : setup.node_variables()) {
        if (lookup(inheritance.environment, name) == value && !std::ranges::contains(named, name))
            inheritance.environment.erase(name);
    }
    offers::withhold(inheritance, named, spec);
    inheritance.niceness.reset();
    return inheritance;
}

// As the controller would, if it is for the parent's partition.
bool admit_beside(JobSpec& spec, const JobSpec& parent, const Partition& partition) {
    if (spec.partition.empty() ? !partition.is_default
                               : spec.partition != parent.partition && spec.partition != parent.partition_alias)
        return false;
    if (spec.partition != parent.partition) spec.partition_alias = std::exchange(spec.partition, parent.partition);
    if (spec.account.empty()) spec.account = parent.account;
    if (spec.qos.empty()) spec.qos = parent.qos;
    spec.resources.default_to(partition.default_memory_per_cpu);
    offers::spread(spec.resources, partition.machine);
    return true;
}

bool may_run_unasked(const Job& job, const protocol::Offer& parent, const Context& context) {
    const auto& [spec, terms] = std::tie(job.spec, parent.terms);
    const auto is_known = [&](const std::string JobSpec::* name) {
        return (spec.*name).empty() || spec.*name == parent.job.spec.*name;
    };
    const auto packing = offers::pack(job, terms.partition);
    const auto cost = offers::most_cost(job, packing);
    return context.manifest.keep_warm && !terms.needs_approval &&
           (!terms.max_cost || (cost && *cost <= *terms.max_cost)) && !job.held() && spec.begin <= os::now() &&
           !spec.deadline && !offers::needs_own_allocation(spec, terms.partition) &&
           std::ranges::all_of(std::array{&JobSpec::constraint, &JobSpec::reservation, &JobSpec::licenses,
                                          &JobSpec::required_nodes, &JobSpec::excluded_nodes},
                               is_known) &&
           packing.shares <= offers::most_shares(job, terms.partition) &&
           offers::queue_of(spec, packing) == parent.key.queue;
}

// Each blob says how many ids from there on are taken, so all that ask find the same first free one.
Result<JobId> take_ids(std::uint32_t count, const std::string& token, JobId& next, const Context& context) {
    const auto own = fmt("{} {}", count, token);
    while (std::uint64_t{std::to_underlying(next)} + count <= std::to_underlying(context.offer.terms.end_of_ids)) {
        const auto name = context.mail().ids(next);
        const auto holder = TRY(context.store->put_new(name, own)) ? own : TRY(context.store->get(name));
        if (holder == own) return next;
        next = JobId{std::to_underlying(next) +
                     std::max(1U, parse_number<std::uint32_t>(cut(holder, ' ').head).value_or(1))};
    }
    return fail(Fault::Refused, "the ids for jobs that are submitted inside jobs are used up");
}

} // namespace

Result<protocol::Offer> draft_offer(const protocol::Submit& request, const Job& parent, const NodeSetup& setup) {
    const auto& own = setup.offer();
    auto job = protocol::new_job(request, os::now());
    auto& spec = job.spec;
    for (auto* path : {&spec.work_dir, &spec.submit_dir, &spec.command, &spec.streams.input, &spec.streams.output,
                       &spec.streams.error})
        *path = setup.at_home(*path);
    TRY(offers::confine(job, parent));
    if (!request.names_time_limit && !spec.deadline) spec.time_limit = own.terms.default_time;
    protocol::Offer offer{.script = request.script,
                          .inheritance = exports_of(request, spec, setup),
                          .prolog = own.prolog,
                          .epilog = own.epilog,
                          .kill_wait = own.kill_wait,
                          .metering = own.metering,
                          .call = os::random_word() + os::random_word(),
                          .response = os::random_word() + os::random_word(),
                          .stayed = own.stayed,
                          .is_from_node = true,
                          .terms = own.terms};
    if (admit_beside(spec, parent.spec, own.terms.partition)) {
        auto partition = own.terms.partition;
        partition.nodes.resize(own.terms.nodes);
        if (!job.held()) TRY(offers::check_fit(partition, spec));
        offer.packing = offers::pack(job, partition);
        offer.demand = offers::demand_of(job, offer.packing, own.kill_wait);
        offer.demand.disk = own.demand.disk;
        offer.is_standby = may_run_unasked(job, own, setup.context());
    }
    offer.job = std::move(job);
    return offer;
}

Result<protocol::NodeRequest> submit_offer(protocol::Offer offer, const std::string& token, JobId& next_id,
                                           const Context& context, ClusterView& view) {
    auto& job = offer.job;
    if (offer.is_standby && !job.spec.dependencies.terms.empty()) {
        TRY(view.refresh());
        auto waits = view.waits_of(job);
        offer.is_standby = waits.has_value();
        offer.waits = std::move(waits).value_or(offer.waits);
    }
    job.id = job.array_id = TRY(take_ids(job.job_count(), token, next_id, context));
    offer.terms.next_id = next_id = JobId{std::to_underlying(job.id) + job.job_count()};
    offer.key = {protocol::offer_name(context.offer.key.name, job.id, os::now()), context.offer.key.queue, true};
    job.handover = {offer.key.name, false, job.spec.time_limit, job.folded, JobId{std::to_underlying(job.id) + 1},
                    job.id};
    view.add_submitted(offer, offer.is_standby);
    // Only once: by a second try it might have been run and cleared away. If it is not there, it waits for the
    // controller.
    if (offer.is_standby && context.store->put(context.mail().standby(offer.key), protocol::encode(offer)))
        (void)view.announce();
    const bool is_offered = offer.is_standby;
    return protocol::NodeRequest{.submitted = std::move(offer), .is_offered = is_offered};
}

} // namespace stint::node
