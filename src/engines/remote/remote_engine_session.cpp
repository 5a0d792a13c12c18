// Signing in, and keeping what the engine knows of its cluster fresh.
#include "engines/remote/remote_engine.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

constexpr auto catalog_age = Seconds(20);

Error not_signed_in(const protocol::Site& site) {
    return {Fault::NeedsLogin, fmt("no shell has signed in as '{}' since the controller started", site.identity)};
}

} // namespace

RemoteEngine::SignIn& RemoteEngine::attempt_with(const Credentials& credentials) {
    auto variables = credentials.variables;
    variables.erase("PATH"); // shells that differ only in that have the same credentials
    auto& attempt = attempts_[variables];
    attempt.credentials = credentials;
    return attempt;
}

const compute::Compute* RemoteEngine::instance(std::string_view name) const {
    const auto found =
        std::ranges::find_if(instances_, [&](const auto& one) { return same_ignoring_case(one.name, name); });
    return found == instances_.end() ? nullptr : &*found;
}

Result<bool> RemoteEngine::sign_in(const Credentials& credentials, os::Tick asked) {
    auto& attempt = attempt_with(credentials);
    if (attempt.connection) use(attempt); // the last ones may have lapsed
    return attempt.progress.demand(os::Tick{}, asked);
}

bool RemoteEngine::has_login() const {
    const auto is_turned_away = [](const Result<>& health) {
        return !health && health.error().fault == Fault::NeedsLogin;
    };
    if (connection_) return !is_turned_away(main_driver().polls().health());
    return std::ranges::any_of(attempts_,
                               [&](const auto& attempt) { return !is_turned_away(attempt.second.progress.health()); });
}

Result<bool> RemoteEngine::connect(os::Tick asked) {
    if (connection_) return true;
    Result<bool> ready = std::unexpected(not_signed_in(site_));
    for (auto& [variables, attempt] : attempts_) {
        if (auto tried = attempt.progress.demand(os::Tick{}, asked); !ready) ready = std::move(tried);
    }
    return ready;
}

Result<bool> RemoteEngine::freshen(const Freshness& wanted, os::Tick asked) {
    if (!connection_)
        return has_login() && login_health_ ? Result<bool>(false)
                                            : std::unexpected(login_health_.error_or(not_signed_in(site_)));
    bool fresh = true;
    if (const auto since = site_.partitions.empty() ? wanted.catalog.value_or(os::Tick{}) : wanted.catalog)
        fresh = TRY(catalog_.demand(*since, asked));
    if (wanted.statuses) note_interest();
    for (auto& [service, own] : drivers_) {
        if (own.is_idle()) continue;
        // The jobs that it has found are in the ledger only a turn later, and their reports are in the next.
        if (wanted.reports)
            fresh = TRY(own.readings().demand(std::max(*wanted.reports, own.last_submission()), asked)) && fresh;
        if (wanted.statuses && !traits_of(service).has_workspace)
            fresh = TRY(own.polls().demand(*wanted.statuses, asked)) && fresh;
    }
    return has_workspace() ? TRY(freshen_foreign(wanted, asked)) && fresh : fresh;
}

Result<bool> RemoteEngine::freshen_foreign(const Freshness& wanted, os::Tick asked) {
    if (!wanted.statuses) return true;
    if (!TRY(catalog_.demand(asked - (catalog_age * 3), asked))) return false; // the poll goes by compute
    // A poll may have covered only our own computes.
    if (foreign_.knows(*wanted.statuses, wanted.history_from)) return true;
    auto& polls = driver(site_.address.service).polls();
    TRY(polls.demand(std::max(asked, polls.answered().value_or(asked) + Duration(1)), asked));
    return false;
}

std::optional<Instant> RemoteEngine::last_heard() const {
    return main_driver().polls().answered().transform(
        [](os::Tick then) { return os::now() - std::chrono::floor<Duration>(os::tick() - then); });
}

Driver::Interest RemoteEngine::interest_in(Service service) const {
    return {is_followed(), traits_of(service).has_workspace && is_followed() && catalog_.answered()};
}

std::optional<Duration> RemoteEngine::login_period() const {
    return !connection_ && has_work() ? std::optional(Duration{}) : std::nullopt;
}

// A workspace's poll needs it. So do jobs that wait for nodes, since anyone may give a cluster more.
std::optional<Duration> RemoteEngine::catalog_period() const {
    if (is_followed() && has_workspace()) return catalog_age;
    const bool lacks_nodes =
        std::ranges::any_of(drivers_, [](const auto& entry) { return entry.second.provisioner().lacks_nodes(); });
    return lacks_nodes ? std::optional(catalog_age * 3) : std::nullopt;
}

void RemoteEngine::use(const SignIn& attempt) {
    if (std::exchange(connection_, attempt.connection) == attempt.connection) return;
    const auto& credentials = attempt.credentials;
    site_.sign_in = credentials.has_secret ? "" : credentials.method;
    site_.variables = credentials.has_secret ? Environment{} : credentials.variables;
    has_new_layout_ = is_site_unsaved_ = true;
    catalog_.forget_failure();
    for (auto& [service, own] : drivers_) own.forget_failures();
}

void RemoteEngine::open(SignIn& attempt) {
    threads_->run([open = open_, site = site_, credentials = attempt.credentials,
                   owner = owner_] { return open(site, credentials, owner); },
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
                      for (const auto& partition : site_.partitions) driver(partition.service);
                      driver(site_.address.service).allocations().note_partitions(site_.partitions);
                      site_.datastores = std::move(found->datastores);
                      site_.region = std::move(found->region);
                      site_.sizes = std::move(found->sizes);
                      site_.studio = std::move(found->studio);
                      has_new_layout_ = is_site_unsaved_ = true;
                  });
}

void RemoteEngine::act() {
    for (auto& [variables, attempt] : attempts_) {
        if (attempt.progress.begin(login_period())) open(attempt);
    }
    if (!connection_) return;
    foreign_.cancel_wanted(connection_->backend(site_.address.service), [this] {
        note_interest();
        (void)driver(site_.address.service).polls().demand(os::tick(), os::tick());
    });
    if (catalog_.begin(catalog_period())) read_catalog();
    for (auto& [service, own] : drivers_) {
        const auto backend = connection_->backend(service);
        if (!own.act(backend, interest_in(service))) continue;
        if (traits_of(service).has_workspace)
            foreign_.poll(own, backend, is_followed() && catalog_.is_as_new_as(os::tick() - (catalog_age * 4)));
        else own.poll(backend, {}, {});
    }
}

void RemoteEngine::watch(os::Poller& poller) {
    for (const auto& [variables, attempt] : attempts_) poller.wake_at(attempt.progress.due(login_period()));
    if (!connection_) return;
    poller.wake_at(catalog_.due(catalog_period()));
    for (auto& [service, own] : drivers_) own.watch(poller, interest_in(service));
}

} // namespace stint::engines::remote
