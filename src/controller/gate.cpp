#include "controller/gate.hpp"

#include "azure/workspace.hpp"
#include "compute/power_warnings.hpp"
#include "controller/admission.hpp"
#include "controller/cloud_admission.hpp"
#include "controller/cluster_choice.hpp"
#include "controller/power_advice.hpp"
#include "engines/remote/mounts.hpp"
#include "engines/slurm/connection.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

using engines::remote::Freshness;
using std::chrono::milliseconds;

constexpr auto listing_patience = Seconds(15);
constexpr auto submission_patience = Seconds(60);
constexpr auto news_age = Seconds(4);
constexpr auto status_age = Seconds(10);
constexpr auto sinfo_age = Seconds(5);
constexpr auto catalog_age = std::chrono::minutes(10);
// A warning is not worth holding a submission up for long, or often.
constexpr auto host_patience = Seconds(3);
constexpr auto host_age = Seconds(30);
// A job's effects can be seen, on a share, a moment before the news of its start.
constexpr auto news_lag = milliseconds(120);
// With more, commands take what the regular rounds have found.
constexpr std::size_t few_flights = 50;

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
           !std::holds_alternative<GetScript>(request) && !std::holds_alternative<AwaitStart>(request) &&
           !std::holds_alternative<AwaitEnd>(request) && !std::holds_alternative<AwaitHandover>(request) &&
           !std::holds_alternative<Control>(request) && !std::holds_alternative<GetProfiles>(request) &&
           !std::holds_alternative<AwaitCondition>(request);
}

bool asks_for_the_present(const protocol::Request& request) {
    const auto* history = std::get_if<protocol::History>(&request);
    return history != nullptr && history->since > os::now() - listing_patience;
}

engines::remote::Credentials credentials_of(const azure::Identity& identity) {
    return {std::string(azure::sign_in_name(identity.method)), identity.variables, identity.has_secret()};
}

std::string_view service_of(const RemoteEngine* engine) {
    return name_of(engine != nullptr ? engine->site().address.service : Service::AzureMl);
}

Error too_slow(const RemoteEngine* engine) {
    return {Fault::Unreachable, fmt("{} is slow to answer", service_of(engine))};
}

void warn_of_age(Passage& passage, const RemoteEngine* engine, const Error& error) {
    const auto heard = engine != nullptr ? engine->last_heard() : std::nullopt;
    const auto text =
        fmt("what is known of {}'s jobs may be old{}, and changes to them wait here: {}", service_of(engine),
            heard ? fmt(" (from {})", os::local_time_text(*heard, "%FT%T")) : "", error.what);
    if (passage.notices.empty()) passage.notices.push_back({text});
}

} // namespace

Result<Passage> Gate::enter(const protocol::Shell& shell, const protocol::Request& request) {
    Passage passage;
    // While the config is broken it is not known which cluster is meant.
    if (std::holds_alternative<protocol::Submit>(request)) TRY(config_->health());
    const auto chosen = choose_cluster(shell, config_->settings());
    if (!chosen && (concerns_cluster(request) || !shell.clusters.empty())) return std::unexpected(chosen.error());
    if (!chosen) return passage;
    passage.target = {.cluster = chosen->name, .all = chosen->all};
    const auto& address = chosen->address;
    if (const auto* submit = std::get_if<protocol::Submit>(&request);
        submit != nullptr &&
        (!address || compute::waits_to_be_sent(submit->spec, submit->hold, compute::to_moment(os::now()))))
        note_host(passage, shell);
    if (!address) return passage;
    if (address->service == Service::AzureMl) passage.hooks = HookPlace::of(shell.variables);

    auto& target = passage.target;
    const auto& settings = config_->settings().of(target.cluster);
    if (address->service == Service::Slurm) {
        target.workspace = "slurm-" + target.cluster;
        const auto folder = settings.folder_in(state_folder_, target.cluster);
        passage.credentials = engines::slurm::credentials_for({settings.slurm_commands, settings.slurm_conf}, folder);
        target.engine = &clouds_->engine({*address, target.workspace, "slurm", target.cluster});
        return passage;
    }
    target.workspace = azure::workspace_key(*address, shell.variables);
    target.declared_mounts = lookup(shell.variables, engines::remote::mounts_variable).value_or("");
    target.home_folder = lookup(shell.variables, "HOME").value_or("");
    const auto identity = azure::choose_identity(shell.variables, settings.sign_in);
    passage.credentials = identity.transform(credentials_of);
    if (identity) target.engine = &clouds_->engine({*address, target.workspace, identity->name, target.cluster});
    return passage;
}

void Gate::note_host(Passage& passage, const protocol::Shell& shell) {
    const auto host = find_host(shell, config_->settings());
    if (!host) return;
    const auto identity = azure::choose_identity(shell.variables, config_->settings().of(host->cluster).sign_in);
    if (!identity) return;
    passage.host_credentials = credentials_of(*identity);
    passage.target.host = host->instance;
    passage.target.host_engine = &clouds_->engine(
        {host->address, azure::workspace_key(host->address, shell.variables), identity->name, host->cluster});
}

// A job that stays on this machine needs nothing of Azure, so no failure holds it back.
bool Gate::await_host(const Passage& passage) {
    auto* const engine = passage.target.host_engine;
    if (engine == nullptr || os::tick() > passage.asked + host_patience) return true;
    auto ready = engine->sign_in(passage.host_credentials, passage.asked);
    if (ready.value_or(false)) ready = engine->freshen({.catalog = passage.asked - host_age}, passage.asked);
    if (ready.value_or(true)) return true;
    // Only one command waits for a slow answer.
    auto& since = host_asked_.try_emplace(engine, passage.asked).first->second;
    if (passage.asked > since + host_age) since = passage.asked;
    return os::tick() > since + host_patience;
}

Freshness Gate::needs_of(const Passage& passage, const protocol::Request& request) const {
    const auto asked = passage.asked;
    if (const auto* submit = std::get_if<protocol::Submit>(&request)) {
        const auto& settings = config_->settings().of(passage.target.cluster);
        const auto& known = passage.target.engine->site().partitions;
        const auto partition = std::ranges::find(known, submit->spec.partition, &Partition::name);
        // It may have been made, started or enlarged a moment ago.
        const bool in_doubt = partition == known.end()
                                  ? !submit->spec.partition.empty() && settings.aliases.empty()
                                  : !partition->is_up || submit->spec.resources.nodes > partition->nodes.size();
        // An instance's schedules may have changed too.
        const auto partitions = partitions_of(passage.target.engine->site(), settings);
        const auto meant = resolve_partition(submit->spec.partition, settings, partitions);
        return {.catalog = in_doubt || (meant && (*meant)->is_instance) ? asked : asked - catalog_age};
    }
    if (std::holds_alternative<protocol::Describe>(request)) return {.catalog = asked - sinfo_age};

    Freshness needs{.news = asked - news_age, .statuses = asked - status_age};
    if (const auto* history = std::get_if<protocol::History>(&request))
        needs.history_from = history->after || asks_for_the_present(request) ? std::nullopt : history->since;
    if (std::holds_alternative<protocol::Locate>(request)) needs.statuses = asked;
    return needs;
}

Result<bool> Gate::await_own_cluster(Passage& passage, const protocol::Request& request) {
    if (!passage.credentials) return true;
    auto* const engine = passage.target.engine;
    auto ready = passage.credentials->and_then(
        [&](const auto& credentials) { return engine->sign_in(credentials, passage.asked); });
    // Any command brings its credentials, so jobs that lacked them can go on.
    if (!concerns_cluster(request) || std::holds_alternative<protocol::ListAccounts>(request)) return true;
    if (ready.value_or(false)) ready = engine->freshen(needs_of(passage, request), passage.asked);
    const bool submits = std::holds_alternative<protocol::Submit>(request);
    if (ready && !*ready && os::tick() > passage.asked + (submits ? submission_patience : listing_patience))
        ready = std::unexpected(too_slow(engine));
    if (ready) return ready;
    const bool is_known = submits ? engine != nullptr && !engine->site().partitions.empty()
                                  : clouds_->site(passage.target.workspace) != nullptr;
    if (!is_known || (submits && ready.error().fault != Fault::Unreachable))
        return fail(Fault::System, ready.error().what,
                    ready.error().advice.empty() ? "'stint doctor' checks each step" : ready.error().advice);
    if (!submits) warn_of_age(passage, engine, ready.error());
    return true;
}

bool Gate::await_named_jobs(Passage& passage, const protocol::Request& request) {
    const auto* const refs = named_jobs(request);
    if (refs == nullptr) return true;
    std::map<RemoteEngine*, Freshness> needs;
    for (const auto& ref : *refs) {
        for (const auto id : book_->queue().find(ref)) {
            const auto& job = *book_->queue().find(id);
            auto* const engine = job.is_sent() ? clouds_->engine_of(job.spec.cloud) : nullptr;
            if (engine == nullptr) continue;
            auto& need = needs[engine];
            if (job.is_stranger()) need.statuses = passage.asked - status_age;
            // The job, or a step that is asked for.
            const bool may_have_begun = (job.state == State::Pending || asks_for_the_present(request)) &&
                                        !job.is_stranger() && engine->flight_count() <= few_flights;
            need.news = std::max(need.news,
                                 std::optional(may_have_begun ? passage.asked + news_lag : passage.asked - news_age));
        }
    }
    bool all_ready = true;
    for (const auto& [engine, need] : needs) {
        engine->note_interest();
        auto ready = engine->freshen(need, passage.asked);
        if (ready && !*ready && os::tick() > passage.asked + listing_patience)
            ready = std::unexpected(too_slow(engine));
        if (!ready) warn_of_age(passage, engine, ready.error());
        all_ready = all_ready && ready.value_or(true);
    }
    return all_ready;
}

// Nothing goes up for a job that is about to be refused.
Result<bool> Gate::await_folder(Passage& passage, const protocol::Submit& submit) {
    auto& target = passage.target;
    if (target.engine == nullptr || submit.dry_run) return true;
    const auto& settings = config_->settings().of(target.cluster);
    auto spec = submit.spec;
    if (!partition_for(spec, target, settings) || !tie_to_cloud(spec, submit, target, settings) ||
        spec.copied_folder().empty())
        return true;
    return await_upload(passage.transfer, spec, *clouds_, target, passage.notices);
}

Result<bool> Gate::await_results(Passage& passage, const protocol::Fetch& fetch) {
    const auto jobs = fetch.jobs.size() == 1 ? TRY(book_->ledger().find(fetch.jobs.front())) : std::vector<Job>{};
    if (jobs.empty()) return fail(Fault::Input, "there is no such job");
    return await_fetch(passage.transfer, fetch, jobs.front(), *clouds_, passage.asked, passage.notices);
}

Result<bool> Gate::await_site_setup(Passage& passage, protocol::Submit& submit) {
    const auto& target = passage.target;
    if (!passage.hooks || target.engine == nullptr) return true;
    const auto& settings = config_->settings().of(target.cluster);
    if (TRY(site_setups_.furnish(submit, {&clouds_->threads(), target.engine, &settings, *passage.hooks, passage.asked},
                                 passage.notices)))
        passage.hooks.reset();
    return !passage.hooks;
}

Result<bool> Gate::pass(Passage& passage, protocol::Request& request) {
    if (!passage.transfer &&
        (!TRY(await_own_cluster(passage, request)) || !await_named_jobs(passage, request) || !await_host(passage)))
        return false;
    if (const auto* fetch = std::get_if<protocol::Fetch>(&request)) return await_results(passage, *fetch);
    auto* const submit = std::get_if<protocol::Submit>(&request);
    return submit == nullptr || (TRY(await_site_setup(passage, *submit)) && TRY(await_folder(passage, *submit)));
}

} // namespace stint::controller
