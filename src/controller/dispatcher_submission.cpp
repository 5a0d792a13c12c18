// How a job gets into the queue, from a shell or from another job's node.
#include "controller/admission.hpp"
#include "controller/budget.hpp"
#include "controller/cloud_admission.hpp"
#include "controller/dispatcher.hpp"
#include "controller/machine_choice.hpp"
#include "controller/payload.hpp"
#include "controller/power_advice.hpp"
#include "controller/rehearsal.hpp"
#include "core/host_list.hpp"
#include "offers/confinement.hpp"
#include "offers/exports.hpp"
#include "offers/packing.hpp"

namespace stint::controller {
namespace {

void spread_over_logical_nodes(JobSpec& spec, const Node& node) {
    auto& resources = spec.resources;
    offers::spread(resources, {.cpus = node.cpus, .gpus = node.gpus, .memory = node.memory});
    const auto named = static_cast<std::uint32_t>(expand_hosts(spec.required_nodes).value_or(Words{}).size());
    if (!resources.exact_nodes && spec.dialect == Dialect::Slurm)
        resources.nodes = std::max(resources.nodes, std::min(named, resources.tasks.value_or(named)));
}

// A term can change the job that it names.
Result<> check_own_cluster(const Job& job, const Queue& queue) {
    for (const auto& term : job.spec.dependencies.terms) {
        for (const auto id : queue.find(target_of(term))) {
            if (key_of(queue.find(id)->spec) != key_of(job.spec))
                return fail(Fault::BadDependency, fmt("job {} is not on this cluster", to_string(term.job)));
        }
    }
    return {};
}

} // namespace

Result<protocol::Accepted> Dispatcher::admit_job(Job& job, Instant now) {
    auto& spec = job.spec;
    const auto& settings = config_->of(spec);
    auto* const engine = engines_->of(spec);
    if (engine == nullptr) return fail(Fault::UnknownCluster, "the job's cluster is no longer known");
    const auto* const remote = engines_->remote_of(spec.cloud);
    const auto partitions = remote != nullptr ? partitions_of(remote->site(), settings) : engine->layout();
    protocol::Accepted accepted{.set_aside = TRY(admit(spec, *config_, partitions)),
                                .cluster = spec.cluster,
                                .is_for_engine = remote != nullptr};
    accepted.partition = spec.partition;
    const auto& partition = *std::ranges::find(partitions, spec.partition, &Partition::name);
    if (partition.service != spec.cloud.service)
        return fail(Fault::Refused, fmt("A job cannot be moved between {} and {}: submit it again",
                                        spec.backend().place, traits_of(partition.service).place));
    if (remote != nullptr) offers::spread(spec.resources, partition.machine);
    else if (partition.nodes.size() > 1) spread_over_logical_nodes(spec, partition.nodes[0]);
    if (auto fits = engine->check(spec); !fits) {
        if (!job.held()) return std::unexpected(fits.error());
        accepted.set_aside.push_back(fits.error()); // as in Slurm: it can be changed before it is released
    }
    if (spec.backend().is_rented) {
        accepted.rent = quote(job, partition, engines_->terms_of(spec).keep_warm);
        TRY(check_max_cost(*accepted.rent, settings));
        TRY(check_budget(job, *jobs_, *engines_, settings, now));
    }
    TRY(jobs_->resolver().admit(job));
    return accepted;
}

Result<> Dispatcher::adapt_rehearsal(JobSpec& spec, Instant now) {
    const auto& engine = *engines_->of({});
    const auto partition = engine.layout().front();
    TRY(detach_from_site(spec, partition, jobs_->ledger(), now));
    auto as_it_is = spec;
    as_it_is.rehearsal.reset();
    as_it_is.resources.default_to(partition.default_memory_per_cpu);
    if (partition.nodes.size() > 1) spread_over_logical_nodes(as_it_is, partition.nodes[0]);
    if (!engine.check(as_it_is)) shrink_to_fit(spec, partition);
    return {};
}

// For a dry run.
Result<> Dispatcher::foresee(const Job& job, protocol::Accepted& accepted, Instant now) {
    const auto& engine = *engines_->of(job.spec);
    accepted.id = JobId{std::to_underlying(TRY(jobs_->ledger().last_id())) + 1};
    accepted.start = engine.plan(jobs_->queue().placed(), now)->room_at(job.spec);
    if (accepted.start) accepted.start = std::max(*accepted.start, job.spec.begin.value_or(now));
    const auto decision = engine.plan({}, now)->decide(job);
    const auto* const placement = std::get_if<Placement>(&decision);
    accepted.cpus = placement != nullptr ? static_cast<std::uint32_t>(placement->cpus.size()) : job.cpus();
    accepted.node = placement != nullptr ? placement->node : job.spec.partition;
    return {};
}

Result<protocol::Accepted> Dispatcher::submit(const protocol::Submit& request, const Target& target, Instant now,
                                              std::vector<protocol::Notice>& notices) {
    TRY(config_->health());
    const bool is_elsewhere = target.engine != nullptr;
    if (const auto id = TRY(jobs_->ledger().submitted_as(request.token))) {
        const auto earlier = TRY(jobs_->ledger().find({.id = *id}));
        return protocol::Accepted{.id = *id,
                                  .partition = earlier.empty() ? "" : earlier[0].spec.partition,
                                  .cluster = target.cluster,
                                  .is_for_engine = is_elsewhere};
    }
    const auto& settings = config_->settings().of(target.cluster);
    for (const auto* hook : {&settings.prolog, &settings.epilog}) TRY(read_hook(*hook));
    auto job = protocol::new_job(request, now);
    job.spec.cluster = target.cluster;
    if (job.spec.rehearsal && is_elsewhere)
        return fail(Fault::Input, "a rehearsal runs only on the machine that has the controller");
    if (job.spec.rehearsal) TRY(adapt_rehearsal(job.spec, now));
    TRY(is_elsewhere ? tie_to_cloud(job.spec, request, target, settings) : keep_local(job.spec));
    if (is_elsewhere && !request.names_time_limit && !job.spec.deadline) job.spec.time_limit = settings.default_time;
    const bool is_rented = job.spec.backend().is_rented;
    const auto partitions = is_rented && job.spec.partition.empty() ? partitions_of(target.engine->site(), settings)
                                                                    : std::vector<Partition>{};
    const auto* const other = cheapest_instead(job.spec, partitions);
    if (other != nullptr) job.spec.partition = other->name;
    auto accepted = TRY(admit_job(job, now));
    accepted.changes = job.spec.rehearsal.value_or(Rehearsal{}).changes;
    if (job.spec.time_limit && latest_start(job).value_or(now) < now)
        return fail(Fault::BadTimeLimit, "the job cannot end before its deadline");
    notices = power_notices(job, target, now);
    if (other != nullptr)
        notices.push_back(
            {fmt("the default partition cannot hold the job, so it goes to {}, the cheapest that can ({})", other->name,
                 other->machine.name)});
    if (is_rented) std::ranges::move(rental_notices(job.spec, target), std::back_inserter(notices));
    auto exported = is_rented ? request.inheritance : Inheritance{};
    accepted.withheld = offers::withhold(exported, request.named_variables, job.spec);
    job.spec.cloud.withheld = offers::mentioned_in(request.script, accepted.withheld);
    if (!job.spec.cloud.withheld.empty())
        notices.push_back({protocol::withheld_warning(job.spec.cloud.withheld), true});
    if (request.dry_run) return foresee(job, accepted, now).transform([&] { return accepted; });
    if (!request.has_lent_launcher && !engines_->of(job.spec)->can_give(request.inheritance))
        return fail(Fault::NeedsLauncher, "the controller has lower limits than this shell");
    job.inheritance = TRY(spool_->store(is_rented ? exported : request.inheritance));
    accepted.id = job.id = job.array_id = jobs_->new_id();
    jobs_->ledger().save_submission(job, request.token, request.script);
    jobs_->enter(std::move(job), now);
    return accepted;
}

// As the ledger has it, since a node's word for it would be worth nothing.
Result<Job> Dispatcher::parent_of(RemoteEngine& engine, const engines::remote::JobRequest& request, const Job& child,
                                  Instant now) {
    const auto parent = child.spec.cloud.parent.value_or(Parent{});
    std::vector<Job> found;
    if (const auto ids = jobs_->queue().sent(parent.changes.offer); !ids.empty())
        found.push_back(*jobs_->queue().find(ids[0]));
    else if (const auto* offer = engine.offer_named(request.service, parent.changes.offer))
        found.push_back(offer->record.job);
    else found = TRY(jobs_->ledger().find({.id = parent.job}));
    if (found.empty() || found[0].is_foreign() || engines_->remote_of(found[0].spec.cloud) != &engine ||
        found[0].spec.cloud.service != request.service || now - found[0].ended.value_or(now) > std::chrono::days(1))
        return fail(Fault::Refused, "the job that submitted it is not known");
    auto& job = found[0];
    std::tie(job.id, job.task, job.folded) = std::tuple(parent.job, parent.task, TaskSet{});
    return std::move(job);
}

Result<protocol::Accepted> Dispatcher::submit_from_node(RemoteEngine& engine,
                                                        const engines::remote::JobRequest& request, Instant now) {
    const auto offer = request.content.submitted.value_or(protocol::Offer{});
    const auto& asked = offer.job;
    if (const auto id = TRY(jobs_->ledger().submitted_as(offer.key.name)))
        return protocol::Accepted{.id = *id, .partition = asked.spec.partition, .cluster = asked.spec.cluster};
    const auto parent = TRY(parent_of(engine, request, asked, now));
    const auto ids = engine.site().node_ids.contains(request.service) ? engine.site().node_ids.at(request.service)
                                                                      : protocol::IdRange{};
    const auto first = std::uint64_t{std::to_underlying(asked.id)};
    if (first + limits::node_ids < std::to_underlying(ids.end) ||
        first + asked.job_count() > std::to_underlying(ids.end) || asked.id < limits::first_node_id ||
        !TRY(jobs_->ledger().find({.id = asked.id})).empty())
        return fail(Fault::Refused, "its id is not one that a node may give");
    Job job{.id = asked.id,
            .array_id = asked.id,
            .array = asked.array,
            .folded = asked.folded,
            .spec = asked.spec,
            .hold = asked.held() ? Reason::HeldByUser : Reason::None,
            .submitted = std::min(asked.submitted, now)};
    auto accepted =
        offers::confine(job, parent).and_then([&] { return check_own_cluster(job, jobs_->queue()); }).and_then([&] {
            auto admitted = job;
            auto done = admit_job(admitted, now);
            if (done) job = std::move(admitted);
            return done;
        });
    const bool is_offered =
        request.content.is_offered &&
        offer.key.name == protocol::offer_name(parent.handover.name, job.id, protocol::time_of_offer(offer.key.name));
    // Unless a worker has taken it already, it comes back, and is then offered as any other job is.
    if (is_offered) {
        job.handover = {offer.key.name, true, job.spec.time_limit, job.folded, JobId{std::to_underlying(job.id) + 1},
                        job.id};
        jobs_->ledger().save_engine_name(job);
    }
    auto inheritance = offer.inheritance;
    const auto parents = spool_->load(parent.inheritance).value_or(Inheritance{});
    std::tie(inheritance.site_prolog, inheritance.site_epilog) = std::tie(parents.site_prolog, parents.site_epilog);
    job.inheritance = jobs_->ledger().or_spoil(spool_->store(inheritance));
    jobs_->ledger().save_submission(job, offer.key.name, offer.script);
    engine.take_submitted(job, offer);
    if (!accepted) {
        jobs_->store(advance(job, event::Abandon{false, accepted.error().what}, now).value_or(job), now);
        return accepted;
    }
    accepted->id = job.id;
    jobs_->enter(std::move(job), now);
    return accepted;
}

} // namespace stint::controller
