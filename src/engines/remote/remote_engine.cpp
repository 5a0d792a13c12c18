#include "engines/remote/remote_engine.hpp"

#include "azure/digest.hpp"
#include "engines/remote/packing.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

constexpr auto catalog_age = Seconds(20);
// Clocks differ, and a run reaches history a little after it is created.
constexpr auto history_overlap = std::chrono::minutes(10);

// Shells that differ only in that have the same credentials.
Environment without_path(Environment variables) {
    variables.erase("PATH");
    return variables;
}

} // namespace

RemoteEngine::RemoteEngine(os::ThreadPool& threads, protocol::Site site, const Base& base, Opener open)
    : threads_(&threads), site_(std::move(site)), base_(&base), open_(open),
      mailbox_{fmt("{}-{}", base.ledger, azure::sha256(site_.identity).substr(0, 8)), site_.workspace, base.index},
      name_prefix_(fmt("stint-{}-", base.ledger)) {
    flights(site_.address.service).note_partitions(site_.partitions);
    for (const auto& partition : site_.partitions) lane(partition.service); // so that its store is pruned
    if (!site_.sign_in.empty()) attempts_[without_path(site_.variables)].credentials = {site_.sign_in, site_.variables};
}

Lane& RemoteEngine::lane(Service service) {
    return lanes_.try_emplace(service, *threads_, base_->sender).first->second;
}

const protocol::Flight* RemoteEngine::find_flight(const std::string& name) const {
    for (const auto& [service, lane] : lanes_) {
        if (const auto* flight = lane.flights().find(name)) return flight;
    }
    return nullptr;
}

std::size_t RemoteEngine::flight_count() const {
    std::size_t count = 0;
    for (const auto& [service, lane] : lanes_) count += lane.flights().size();
    return count;
}

std::vector<FlightReport> RemoteEngine::collect_reports() {
    std::vector<FlightReport> reports;
    for (auto& [service, lane] : lanes_) std::ranges::move(lane.flights().collect(), std::back_inserter(reports));
    return reports;
}

std::set<std::string> RemoteEngine::collect_changes() {
    std::set<std::string> names;
    for (auto& [service, lane] : lanes_) names.merge(lane.flights().collect_changes());
    return names;
}

const compute::Compute* RemoteEngine::instance(std::string_view name) const {
    const auto found =
        std::ranges::find_if(instances_, [&](const auto& one) { return same_ignoring_case(one.name, name); });
    return found == instances_.end() ? nullptr : &*found;
}

Error RemoteEngine::delay_of(const Job& job) const {
    const auto lane = lanes_.find(job.spec.cloud.service);
    auto delay = health().error_or(lane == lanes_.end() ? Error{} : lane->second.flights().delay_of(job.handover.name));
    const auto* const target = instance(job.spec.partition);
    // An older catalog may be from before the job started the instance.
    if (delay.fault == Fault::Input && target != nullptr && target->is_in("Stopped") &&
        catalog_.is_as_new_as(main_lane().flights().last_activity()))
        delay.what = fmt("{0} {1}; run 'stint compute start {0}'", target->name,
                         target->last_operation_failed ? "failed to start" : "has been stopped");
    return delay;
}

std::string RemoteEngine::new_flight_name(JobId job) const {
    return fmt("{}{}-{:x}", name_prefix_, to_string(job), os::now().time_since_epoch().count());
}

Result<bool> RemoteEngine::sign_in(const Credentials& credentials, os::Tick asked) {
    auto& attempt = attempts_[without_path(credentials.variables)];
    attempt.credentials = credentials;
    if (attempt.connection) use(attempt); // the last ones may have lapsed
    return attempt.progress.demand(os::Tick{}, asked);
}

bool RemoteEngine::has_login() const {
    const auto is_turned_away = [](const Result<>& health) {
        return !health && health.error().fault == Fault::NeedsLogin;
    };
    if (connection_) return !is_turned_away(main_lane().statuses().health());
    return std::ranges::any_of(attempts_,
                               [&](const auto& attempt) { return !is_turned_away(attempt.second.progress.health()); });
}

Result<bool> RemoteEngine::connect(os::Tick asked) {
    if (connection_) return true;
    Result<bool> ready =
        fail(Fault::NeedsLogin, fmt("no shell has signed in as '{}' since the controller started", site_.identity));
    for (auto& [variables, attempt] : attempts_) {
        if (auto tried = attempt.progress.demand(os::Tick{}, asked); !ready) ready = std::move(tried);
    }
    return ready;
}

Result<bool> RemoteEngine::freshen(const Freshness& wanted, os::Tick asked) {
    if (!connection_)
        return has_login() && login_health_
                   ? Result<bool>(false)
                   : std::unexpected(login_health_.error_or(
                         Error{Fault::NeedsLogin,
                               fmt("no shell has signed in as '{}' since the controller started", site_.identity)}));
    bool fresh = true;
    if (const auto since = site_.partitions.empty() ? wanted.catalog.value_or(os::Tick{}) : wanted.catalog)
        fresh = TRY(catalog_.demand(*since, asked));
    if (wanted.statuses) note_interest();
    for (auto& [service, lane] : lanes_) {
        if (lane.flights().size() == 0) continue;
        if (wanted.news) fresh = TRY(lane.news().demand(*wanted.news, asked)) && fresh;
        if (wanted.statuses && service != Service::AzureMl)
            fresh = TRY(lane.statuses().demand(*wanted.statuses, asked)) && fresh;
    }
    return site_.address.service == Service::AzureMl ? TRY(freshen_strangers(wanted, asked)) && fresh : fresh;
}

Result<bool> RemoteEngine::freshen_strangers(const Freshness& wanted, os::Tick asked) {
    if (!wanted.statuses) return true;
    if (!TRY(catalog_.demand(asked - (catalog_age * 3), asked))) return false; // the survey goes by compute
    const bool lacks_history =
        wanted.history_from &&
        (wanted.history_from < site_.history_from.value_or(Instant::max()) || surveyed_history_ < *wanted.statuses);
    if (lacks_history) history_wanted_ = std::min(history_wanted_.value_or(Instant::max()), *wanted.history_from);
    // A survey may have covered only our own computes.
    if (!lacks_history && surveyed_all_ >= *wanted.statuses) return true;
    auto& statuses = lane(Service::AzureMl).statuses();
    TRY(statuses.demand(std::max(asked, statuses.answered().value_or(asked) + Duration(1)), asked));
    return false;
}

std::optional<Instant> RemoteEngine::last_heard() const {
    return main_lane().statuses().answered().transform(
        [](os::Tick then) { return os::now() - std::chrono::floor<Duration>(os::tick() - then); });
}

void RemoteEngine::follow(const std::string& name, bool cancel) {
    auto& stranger = strangers_[name];
    stranger = {cancel, cancel && stranger.asked};
}

Lane::Interest RemoteEngine::interest_in(Service service) const {
    return {is_followed(), service == Service::AzureMl && is_followed() && catalog_.answered()};
}

std::optional<Duration> RemoteEngine::login_period() const {
    return !connection_ && flight_count() != 0 ? std::optional(Duration{}) : std::nullopt;
}

// Only a workspace's survey needs it.
std::optional<Duration> RemoteEngine::catalog_period() const {
    return is_followed() && site_.address.service == Service::AzureMl ? std::optional(catalog_age) : std::nullopt;
}

void RemoteEngine::use(const Attempt& attempt) {
    if (std::exchange(connection_, attempt.connection) == attempt.connection) return;
    const auto& credentials = attempt.credentials;
    site_.sign_in = credentials.has_secret ? "" : credentials.method;
    site_.variables = credentials.has_secret ? Environment{} : credentials.variables;
    site_changed_ = true;
    catalog_.forget_failure();
    for (auto& [service, lane] : lanes_) lane.forget_failures();
}

void RemoteEngine::open(Attempt& attempt) {
    threads_->run([open = open_, site = site_, credentials = attempt.credentials,
                   mailbox = mailbox_] { return open(site, credentials, mailbox); },
                  [this, &attempt](Result<std::shared_ptr<Connection>> connection) {
                      attempt.progress.end(login_health_ = logged(connection));
                      if (!connection) return;
                      attempt.connection = std::move(*connection);
                      use(attempt);
                  });
}

void RemoteEngine::read_catalog() {
    threads_->run([connection = connection_] { return connection->catalog(); },
                  [this](Result<Catalog> found) {
                      catalog_.end(logged(found));
                      if (!found) return;
                      site_.partitions = std::move(found->partitions);
                      instances_ = std::move(found->instances);
                      flights(site_.address.service).note_partitions(site_.partitions);
                      site_.datastores = std::move(found->datastores);
                      site_.region = std::move(found->region);
                      site_changed_ = true;
                  });
}

void RemoteEngine::survey_workspace() {
    const bool all = is_followed() && catalog_.is_as_new_as(os::tick() - (catalog_age * 4));
    Survey survey;
    if (all) {
        for (const auto& partition : site_.partitions) {
            if (partition.service == Service::AzureMl) survey.computes.push_back(partition.name);
        }
        for (const auto& [name, stranger] : strangers_) survey.others.push_back(name);
    }
    const auto from = all ? std::exchange(history_wanted_, std::nullopt) : std::nullopt;
    if (from)
        survey.since = from >= site_.history_from.value_or(Instant::max()) ? site_.history_to - history_overlap
                                                                           : *from - longest_job;
    const auto take = [this, all, from, began = os::tick(), date = os::now()](std::vector<Sighting> runs) {
        if (all) surveyed_all_ = began;
        if (from) {
            site_.history_from = std::min(site_.history_from.value_or(*from), *from);
            site_.history_to = date;
            surveyed_history_ = began;
            site_changed_ = true;
        }
        std::erase_if(runs, [&](const Sighting& run) {
            const bool is_too_old =
                is_final(run.phase) && run.ended < site_.history_from && !strangers_.contains(run.name);
            return is_too_old || run.is_container || run.name.starts_with(name_prefix_) ||
                   run.parent.starts_with(name_prefix_);
        });
        std::ranges::stable_sort(runs, {}, &Sighting::created);
        std::ranges::move(runs, std::back_inserter(sightings_));
    };
    lane(Service::AzureMl).survey(connection_->carrier(Service::AzureMl), std::move(survey), take);
}

void RemoteEngine::cancel_strangers() {
    for (auto& [name, stranger] : strangers_) {
        if (!stranger.cancel || std::exchange(stranger.asked, true)) continue;
        threads_->run([carrier = connection_->carrier(Service::AzureMl),
                       job = name] { return carrier->cancel({.job = {.handover = {.name = job}}}); },
                      [this, job = name](const Result<>& cancelled) {
                          if (!cancelled) refusals_[job] = cancelled.error();
                          note_interest();
                          (void)lane(Service::AzureMl).statuses().demand(os::tick(), os::tick());
                      });
    }
}

void RemoteEngine::act() {
    for (auto& [variables, attempt] : attempts_) {
        if (attempt.progress.begin(login_period())) open(attempt);
    }
    if (!connection_) return;
    cancel_strangers();
    if (catalog_.begin(catalog_period())) read_catalog();
    for (auto& [service, lane] : lanes_) {
        const auto carrier = connection_->carrier(service);
        lane.prune(carrier, base_->waiting_listings);
        if (!lane.act(carrier, interest_in(service))) continue;
        if (service == Service::AzureMl) survey_workspace();
        else lane.survey(carrier, {}, {});
    }
}

void RemoteEngine::watch(os::Poller& poller) const {
    for (const auto& [variables, attempt] : attempts_) poller.wake_at(attempt.progress.due(login_period()));
    if (!connection_) return;
    poller.wake_at(catalog_.due(catalog_period()));
    for (const auto& [service, lane] : lanes_) lane.watch(poller, interest_in(service));
}

} // namespace stint::engines::remote
