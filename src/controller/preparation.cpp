#include "controller/preparation.hpp"

#include "azure/workspace.hpp"
#include "compute/power_warnings.hpp"
#include "controller/admission.hpp"
#include "controller/cloud_admission.hpp"
#include "controller/cluster_choice.hpp"
#include "controller/power_advice.hpp"
#include "controller/software.hpp"
#include "engines/remote/mounts.hpp"
#include "engines/slurm/connection.hpp"
#include "files/disk.hpp"
#include "offers/packing.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

using engines::remote::Freshness;
using std::chrono::milliseconds;

constexpr auto listing_patience = Seconds(15);
constexpr auto submission_patience = Seconds(60);
constexpr auto reports_age = Seconds(4);
constexpr auto status_age = Seconds(10);
constexpr auto sinfo_age = Seconds(5);
constexpr auto catalog_age = std::chrono::minutes(10);
// A warning is not worth holding a submission up for long, or often.
constexpr auto host_patience = Seconds(3);
constexpr auto host_age = Seconds(30);
// A job's effects can be seen, on a share, a moment before the report of its start.
constexpr auto report_lag = milliseconds(120);
// With more, commands take what the regular rounds have found.
constexpr std::size_t few_offers = 50;

const std::vector<JobRef>* named_jobs(const protocol::Request& request) {
    return std::visit(
        [](const auto& asked) -> const std::vector<JobRef>* {
            if constexpr (requires { asked.jobs; }) return asked.jobs.empty() ? nullptr : &asked.jobs;
            return nullptr;
        },
        request);
}

// Ids are the same in every cluster, so a request that names them needs none chosen.
bool concerns_cluster(const protocol::Request& request) {
    using namespace protocol;
    return named_jobs(request) == nullptr && !std::holds_alternative<Status>(request) &&
           !std::holds_alternative<GetScript>(request) && !std::holds_alternative<OpenTunnel>(request) &&
           !std::holds_alternative<AwaitStart>(request) && !std::holds_alternative<AwaitEnd>(request) &&
           !std::holds_alternative<AwaitHandover>(request) && !std::holds_alternative<Control>(request) &&
           !std::holds_alternative<GetProfiles>(request) && !std::holds_alternative<AwaitCondition>(request);
}

bool asks_for_the_present(const protocol::Request& request) {
    const auto* history = std::get_if<protocol::History>(&request);
    return history != nullptr && history->since > os::now() - listing_patience;
}

engines::remote::Credentials credentials_of(const azure::Identity& identity) {
    return {std::string(azure::sign_in_name(identity.method)), identity.variables, identity.has_secret()};
}

std::string_view service_of(const RemoteEngine* engine) {
    return traits_of(engine != nullptr ? engine->site().address.service : Service{}).name;
}

bool is_over_quota(JobSpec spec, const Partition& partition) {
    offers::spread(spec.resources, partition.machine);
    return !offers::check_quota(partition, spec);
}

Error too_slow(const RemoteEngine* engine) {
    return {Fault::Unreachable, fmt("{} is slow to answer", service_of(engine))};
}

void warn_of_age(RequestContext& context, const RemoteEngine* engine, const Error& error) {
    const auto heard = engine != nullptr ? engine->last_heard() : std::nullopt;
    const auto text =
        fmt("what is known of {}'s jobs may be old{}, and changes to them wait here: {}", service_of(engine),
            heard ? fmt(" (from {})", os::local_time_text(*heard, "%FT%T")) : "", error.what);
    if (context.notices.empty()) context.notices.push_back({text});
}

} // namespace

Result<RequestContext> Preparation::enter(const protocol::Shell& shell, const protocol::Request& request) {
    RequestContext context;
    // While the config is broken it is not known which cluster is meant.
    if (std::holds_alternative<protocol::Submit>(request)) TRY(config_->health());
    const auto chosen = choose_cluster(shell, config_->settings());
    if (!chosen && (concerns_cluster(request) || !shell.clusters.empty())) return std::unexpected(chosen.error());
    if (!chosen) return context;
    context.target = {.cluster = chosen->name, .all = chosen->all};
    const auto& address = chosen->address;
    if (const auto* submit = std::get_if<protocol::Submit>(&request);
        submit != nullptr &&
        (!address || compute::waits_to_be_sent(submit->spec, submit->hold, compute::to_moment(os::now()))))
        note_host(context, shell);
    if (!address) return context;
    if (traits_of(address->service).has_workspace) context.hooks = HookPlace::of(shell.variables);

    auto& target = context.target;
    const auto& settings = config_->settings().of(target.cluster);
    if (!traits_of(address->service).is_rented) {
        target.workspace = "slurm-" + target.cluster;
        const auto folder = settings.folder_in(state_folder_, target.cluster);
        context.credentials = engines::slurm::credentials_for({settings.slurm_commands, settings.slurm_conf}, folder);
        target.engine = &engines_->remote({*address, target.workspace, "slurm", target.cluster});
        return context;
    }
    target.workspace = azure::workspace_key(*address, shell.variables);
    target.declared_mounts = lookup(shell.variables, engines::remote::mounts_variable).value_or("");
    target.home_folder = lookup(shell.variables, "HOME").value_or("");
    for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"}) {
        if (const auto value = lookup(shell.variables, name)) target.activation[name] = *value;
    }
    const auto identity = azure::choose_identity(shell.variables, settings.sign_in);
    context.credentials = identity.transform(credentials_of);
    if (identity) target.engine = &engines_->remote({*address, target.workspace, identity->name, target.cluster});
    return context;
}

void Preparation::note_host(RequestContext& context, const protocol::Shell& shell) {
    const auto host = find_host(shell, config_->settings());
    if (!host) return;
    const auto identity = azure::choose_identity(shell.variables, config_->settings().of(host->cluster).sign_in);
    if (!identity) return;
    context.host_credentials = credentials_of(*identity);
    context.target.host = host->instance;
    context.target.host_engine = &engines_->remote(
        {host->address, azure::workspace_key(host->address, shell.variables), identity->name, host->cluster});
}

// A job that stays on this machine needs nothing of Azure, so no failure holds it back.
bool Preparation::await_host(const RequestContext& context) {
    auto* const engine = context.target.host_engine;
    if (engine == nullptr || os::tick() > context.asked + host_patience) return true;
    auto ready = engine->sign_in(context.host_credentials, context.asked);
    if (ready.value_or(false)) ready = engine->freshen({.catalog = context.asked - host_age}, context.asked);
    if (ready.value_or(true)) return true;
    // Only one command waits for a slow answer.
    auto& since = host_asked_.try_emplace(engine, context.asked).first->second;
    if (context.asked > since + host_age) since = context.asked;
    return os::tick() > since + host_patience;
}

Freshness Preparation::needs_of(const RequestContext& context, const protocol::Request& request) const {
    const auto asked = context.asked;
    const auto changed = [&] {
        const auto mark = os::status_of(os::absolute_path(computes_changed_mark, state_folder_));
        if (!mark) return os::Tick{};
        const auto age = os::now().time_since_epoch() - std::chrono::nanoseconds(files::Stamp::of(*mark).modified);
        return std::min(asked, os::tick() - age);
    };
    if (const auto* submit = std::get_if<protocol::Submit>(&request)) {
        const auto& settings = config_->settings().of(context.target.cluster);
        const auto& known = context.target.engine->site().partitions;
        const auto partition = std::ranges::find(known, submit->spec.partition, &Partition::name);
        // It may have been made, started or enlarged a moment ago.
        const bool in_doubt = partition == known.end()
                                  ? !submit->spec.partition.empty() && settings.aliases.empty()
                                  : !partition->is_up || submit->spec.resources.nodes > partition->nodes.size();
        // An instance's schedules may have changed too.
        const auto partitions = partitions_of(context.target.engine->site(), settings);
        const auto meant = resolve_partition(submit->spec.partition, settings, partitions);
        return {.catalog = in_doubt || (meant && ((*meant)->is_instance || is_over_quota(submit->spec, **meant)))
                               ? asked
                               : std::max(asked - catalog_age, changed())};
    }
    if (std::holds_alternative<protocol::Describe>(request)) return {.catalog = std::max(asked - sinfo_age, changed())};

    if (std::holds_alternative<protocol::ListWorkers>(request) ||
        std::holds_alternative<protocol::StopWorkers>(request))
        return {.reports = asked};
    Freshness needs{.reports = asked - reports_age, .statuses = asked - status_age};
    if (const auto* history = std::get_if<protocol::History>(&request))
        needs.history_from = history->after || asks_for_the_present(request) ? std::nullopt : history->since;
    if (std::holds_alternative<protocol::Locate>(request)) needs.statuses = asked;
    return needs;
}

Result<bool> Preparation::await_own_cluster(RequestContext& context, const protocol::Request& request) {
    if (!context.credentials) return true;
    auto* const engine = context.target.engine;
    auto ready = context.credentials->and_then(
        [&](const auto& credentials) { return engine->sign_in(credentials, context.asked); });
    // Any command brings its credentials, so jobs that lacked them can go on.
    if (!concerns_cluster(request) || std::holds_alternative<protocol::ListAccounts>(request)) return true;
    if (ready.value_or(false)) ready = engine->freshen(needs_of(context, request), context.asked);
    const bool submits = std::holds_alternative<protocol::Submit>(request);
    if (ready && !*ready && os::tick() > context.asked + (submits ? submission_patience : listing_patience))
        ready = std::unexpected(too_slow(engine));
    if (ready) return ready;
    const bool is_known = submits ? engine != nullptr && !engine->site().partitions.empty()
                                  : engines_->site(context.target.workspace) != nullptr;
    if (!is_known || (submits && ready.error().fault != Fault::Unreachable))
        return fail(Fault::System, ready.error().what,
                    ready.error().advice.empty() ? "'stint doctor' checks each step" : ready.error().advice);
    if (!submits) warn_of_age(context, engine, ready.error());
    return true;
}

bool Preparation::await_named_jobs(RequestContext& context, const protocol::Request& request) {
    const auto* const refs = named_jobs(request);
    if (refs == nullptr) return true;
    std::map<RemoteEngine*, Freshness> needs;
    for (const auto& ref : *refs) {
        for (const auto id : jobs_->queue().find(ref)) {
            const auto& job = *jobs_->queue().find(id);
            auto* const engine = job.is_sent() ? engines_->remote_of(job.spec.cloud) : nullptr;
            if (engine == nullptr) continue;
            auto& need = needs[engine];
            if (job.is_foreign()) need.statuses = context.asked - status_age;
            // The job, or a step that is asked for.
            const bool may_have_begun = (job.state == State::Pending || asks_for_the_present(request)) &&
                                        !job.is_foreign() && engine->offer_count() <= few_offers;
            need.reports = std::max(
                need.reports, std::optional(may_have_begun ? context.asked + report_lag : context.asked - reports_age));
        }
    }
    bool all_ready = true;
    for (const auto& [engine, need] : needs) {
        engine->note_interest();
        auto ready = engine->freshen(need, context.asked);
        if (ready && !*ready && os::tick() > context.asked + listing_patience)
            ready = std::unexpected(too_slow(engine));
        if (!ready) warn_of_age(context, engine, ready.error());
        all_ready = all_ready && ready.value_or(true);
    }
    return all_ready;
}

// Nothing goes up for a job that is about to be refused.
Result<bool> Preparation::await_folder(RequestContext& context, const protocol::Submit& submit) {
    auto& target = context.target;
    if (target.engine == nullptr) return true;
    const auto& settings = config_->settings().of(target.cluster);
    auto spec = submit.spec;
    if (!partition_for(spec, target, settings) || !tie_to_cloud(spec, submit, target, settings)) return true;
    context.has_software = context.has_software || TRY(await_software(context.software_transfer, spec, submit.dry_run,
                                                                      *engines_, target, context.notices));
    if (!context.has_software || submit.dry_run || spec.copied_folder().empty()) return context.has_software;
    return await_upload(context.transfer, spec, *engines_, target, context.notices);
}

Result<bool> Preparation::await_results(RequestContext& context, const protocol::Fetch& fetch) {
    const auto jobs = fetch.jobs.size() == 1 ? TRY(jobs_->ledger().find(fetch.jobs.front())) : std::vector<Job>{};
    if (jobs.empty()) return fail(Fault::Input, "there is no such job");
    return await_fetch(context.transfer, fetch, jobs.front(), *engines_, context.asked, context.notices);
}

Result<bool> Preparation::await_site_setup(RequestContext& context, protocol::Submit& submit) {
    const auto& target = context.target;
    if (!context.hooks || target.engine == nullptr) return true;
    const auto& settings = config_->settings().of(target.cluster);
    if (TRY(site_setups_.furnish(
            submit, {&engines_->threads(), target.engine, &settings, *context.hooks, context.asked}, context.notices)))
        context.hooks.reset();
    return !context.hooks;
}

Result<bool> Preparation::pass(RequestContext& context, protocol::Request& request) {
    if (!context.transfer && !context.software_transfer &&
        (!TRY(await_own_cluster(context, request)) || !await_named_jobs(context, request) || !await_host(context)))
        return false;
    if (const auto* fetch = std::get_if<protocol::Fetch>(&request)) return await_results(context, *fetch);
    auto* const submit = std::get_if<protocol::Submit>(&request);
    return submit == nullptr || (TRY(await_site_setup(context, *submit)) && TRY(await_folder(context, *submit)));
}

} // namespace stint::controller
