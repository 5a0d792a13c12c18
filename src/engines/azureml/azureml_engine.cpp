#include "engines/azureml/azureml_engine.hpp"

#include "azure/computes.hpp"
#include "azure/json.hpp"
#include "engines/azureml/packing.hpp"
#include "os/log.hpp"

#include <algorithm>

namespace stint::engines::azureml {
namespace {

using std::chrono::milliseconds;

// Together these keep a thousand live jobs under five requests a second.
constexpr Duration news_cost_per_flight = milliseconds(2);
constexpr Duration status_cost_per_run = milliseconds(6);
constexpr Duration output_cost = milliseconds(1500); // each piece is read, then removed
constexpr int output_burst = 100;

constexpr auto catalog_period = Seconds(20);
// Clocks differ, and a run reaches history a little after it is created.
constexpr auto history_overlap = std::chrono::minutes(10);

// Shells that differ only in that have the same credentials.
Environment without_path(Environment variables) {
    variables.erase("PATH");
    return variables;
}

struct Catalog {
    std::string region;
    std::vector<Partition> partitions;
    std::vector<compute::Compute> instances;
    std::vector<Datastore> datastores;

    Result<> read_computes(azure::Workspace& workspace) {
        const auto records = TRY(azure::Computes(workspace).list());
        partitions = TRY(workspace.partitions(records));
        for (const auto& record : records) {
            if (auto one = compute::parse_record(record); one.kind == compute::Kind::Instance)
                instances.push_back(std::move(one));
        }
        return {};
    }
};

template <class T> Result<> outcome_of(const Result<T>& result) {
    if (result) return {};
    os::log(result.error().what);
    return std::unexpected(result.error());
}

} // namespace

AzureMlEngine::AzureMlEngine(Workers& workers, protocol::Site site, const std::string& ledger, Flights::Loader load)
    : workers_(&workers), site_(std::move(site)), name_prefix_(fmt("stint-{}-", ledger)),
      flights_(workers, {fmt("stint/mail/{}-{}", ledger, azure::sha256(site_.identity).substr(0, 8))},
               std::move(load)) {
    flights_.note_partitions(site_.partitions);
    if (const auto method = azure::parse_sign_in(site_.sign_in))
        attempts_[without_path(site_.variables)].identity = {*method, site_.identity, site_.variables};
}

const compute::Compute* AzureMlEngine::instance(std::string_view name) const {
    const auto found =
        std::ranges::find_if(instances_, [&](const auto& one) { return same_ignoring_case(one.name, name); });
    return found == instances_.end() ? nullptr : &*found;
}

Error AzureMlEngine::delay_of(const Job& job) const {
    auto delay = health().error_or(flights_.delay_of(job.handover.name));
    const auto* const target = instance(job.spec.partition);
    // An older catalog may be from before the job started the instance.
    if (delay.fault == Fault::Input && target != nullptr && target->is_in("Stopped") &&
        catalog_.is_as_new_as(flights_.last_activity()))
        delay.what = fmt("{0} {1}; run 'stint compute start {0}'", target->name,
                         target->last_operation_failed ? "failed to start" : "has been stopped");
    return delay;
}

std::string AzureMlEngine::new_flight_name(JobId job) const {
    return fmt("{}{}-{:x}", name_prefix_, to_string(job), os::now().time_since_epoch().count());
}

Result<bool> AzureMlEngine::sign_in(const azure::Identity& identity, os::Tick asked) {
    auto& attempt = attempts_[without_path(identity.variables)];
    attempt.identity = identity;
    if (attempt.uploads) use(attempt); // the last ones may have lapsed
    return attempt.progress.demand(os::Tick{}, asked);
}

bool AzureMlEngine::has_login() const {
    const auto is_turned_away = [](const Result<>& health) {
        return !health && health.error().fault == Fault::NeedsLogin;
    };
    if (uploads_) return !is_turned_away(statuses_.health());
    return std::ranges::any_of(attempts_,
                               [&](const auto& attempt) { return !is_turned_away(attempt.second.progress.health()); });
}

Result<bool> AzureMlEngine::freshen(const Freshness& wanted, os::Tick asked) {
    if (!uploads_)
        return has_login() && login_health_
                   ? Result<bool>(false)
                   : std::unexpected(login_health_.error_or(
                         Error{Fault::NeedsLogin,
                               fmt("no shell has signed in as '{}' since the controller started", site_.identity)}));
    bool fresh = true;
    if (const auto since = site_.partitions.empty() ? wanted.catalog.value_or(os::Tick{}) : wanted.catalog)
        fresh = TRY(catalog_.demand(*since, asked));
    if (wanted.news && flights_.size() != 0) fresh = TRY(news_.demand(*wanted.news, asked)) && fresh;
    if (!wanted.statuses) return fresh;
    note_interest();
    if (!TRY(catalog_.demand(asked - (catalog_period * 3), asked))) return false; // the survey goes by compute
    const bool lacks_history =
        wanted.history_from &&
        (wanted.history_from < site_.history_from.value_or(Instant::max()) || surveyed_history_ < *wanted.statuses);
    if (lacks_history) history_wanted_ = std::min(history_wanted_.value_or(Instant::max()), *wanted.history_from);
    // A survey may have covered only our own computes.
    if (lacks_history || surveyed_all_ < *wanted.statuses) {
        TRY(statuses_.demand(std::max(asked, statuses_.answered().value_or(asked) + Duration(1)), asked));
        return false;
    }
    return fresh;
}

std::optional<Instant> AzureMlEngine::last_heard() const {
    return statuses_.answered().transform(
        [](os::Tick then) { return os::now() - std::chrono::floor<Duration>(os::tick() - then); });
}

void AzureMlEngine::follow(const std::string& name, bool cancel) {
    auto& stranger = strangers_[name];
    stranger = {cancel, cancel && stranger.asked};
}

std::optional<Duration> AzureMlEngine::login_period() const {
    return !uploads_ && flights_.size() != 0 ? std::optional(Duration{}) : std::nullopt;
}

// Often just after something has happened, since more usually follows.
std::optional<Duration> AzureMlEngine::news_period() const {
    if (flights_.size() == 0) return std::nullopt;
    const auto quiet = std::chrono::floor<Duration>(os::tick() - flights_.last_activity());
    const auto by_activity = std::clamp<Duration>(quiet / 8, milliseconds(100), Seconds(is_followed() ? 2 : 10));
    return std::max<Duration>(by_activity, std::min<Duration>(news_cost_per_flight * flights_.size(), Seconds(5)));
}

std::optional<Duration> AzureMlEngine::status_period() const {
    if (flights_.size() == 0 && (!is_followed() || !catalog_.answered())) return std::nullopt;
    const auto quiet = std::chrono::floor<Duration>(os::tick() - flights_.last_activity());
    const auto by_activity =
        std::clamp<Duration>(quiet / 4, Seconds(flights_.size() == 0 ? 5 : 2), Seconds(is_followed() ? 5 : 30));
    return std::max<Duration>(by_activity, status_cost_per_run * runs_seen_);
}

void AzureMlEngine::use(const Attempt& attempt) {
    if (std::exchange(uploads_, attempt.uploads) == attempt.uploads) return;
    const auto& identity = attempt.identity;
    site_.sign_in = identity.has_secret() ? "" : azure::sign_in_name(identity.method);
    site_.variables = identity.has_secret() ? Environment{} : identity.variables;
    site_changed_ = true;
    for (auto* question : {&catalog_, &news_, &statuses_}) question->forget_failure();
    flights_.forget_failures();
}

void AzureMlEngine::open(Attempt& attempt) {
    workers_->run(
        [address = site_.address, identity = attempt.identity] { return azure::Workspace::open(address, identity); },
        [this, &attempt](Result<std::shared_ptr<azure::Workspace>> workspace) {
            attempt.progress.end(login_health_ = outcome_of(workspace));
            if (!workspace) return;
            attempt.uploads = std::make_shared<Uploads>(std::move(*workspace));
            use(attempt);
        });
}

void AzureMlEngine::read_catalog() {
    workers_->run(
        [uploads = uploads_]() -> Result<Catalog> {
            Catalog found{.region = uploads->workspace().location()};
            TRY(in_parallel(2, [&](std::size_t part) -> Result<> {
                if (part == 0) return found.read_computes(uploads->workspace());
                found.datastores = TRY(uploads->workspace().datastores());
                return {};
            }));
            return found;
        },
        [this](Result<Catalog> found) {
            catalog_.end(outcome_of(found));
            if (!found) return;
            site_.partitions = std::move(found->partitions);
            instances_ = std::move(found->instances);
            flights_.note_partitions(site_.partitions);
            site_.datastores = std::move(found->datastores);
            site_.region = std::move(found->region);
            site_changed_ = true;
        });
}

void AzureMlEngine::read_news() {
    const auto asked = os::tick();
    output_clock_ = std::max(output_clock_, asked - (output_cost * output_burst));
    const auto budget = static_cast<std::size_t>(std::max<std::int64_t>(0, (asked - output_clock_) / output_cost));
    workers_->run([uploads = uploads_, mailbox = flights_.mailbox(), cursors = flights_.cursors(),
                   budget] { return gather_news(uploads->workspace(), mailbox, cursors, budget); },
                  [this, asked](Result<Post> post) {
                      news_.end(outcome_of(post));
                      if (!post) return;
                      const auto output =
                          std::ranges::count_if(post->letters, [](const auto& letter) { return !letter.name.urgent; });
                      output_clock_ = std::min(os::tick(), output_clock_ + (output_cost * output));
                      flights_.take(std::move(*post), asked);
                  });
}

void AzureMlEngine::read_statuses() {
    const bool all = is_followed() && catalog_.is_as_new_as(os::tick() - (catalog_period * 4));
    Survey survey;
    if (all) {
        for (const auto& partition : site_.partitions) survey.computes.push_back(partition.name);
        for (const auto& [name, stranger] : strangers_) survey.others.push_back(name);
    }
    flights_.add_to(survey);
    const auto from = all ? std::exchange(history_wanted_, std::nullopt) : std::nullopt;
    if (from)
        survey.since = from >= site_.history_from.value_or(Instant::max()) ? site_.history_to - history_overlap
                                                                           : *from - longest_job;
    workers_->run([uploads = uploads_, survey] { return survey_runs(uploads->workspace(), survey); },
                  [this, all, from, began = os::tick(), date = os::now()](Result<std::vector<azure::Run>> runs) {
                      statuses_.end(outcome_of(runs));
                      if (!runs) return;
                      if (all) surveyed_all_ = began;
                      if (from) {
                          site_.history_from = std::min(site_.history_from.value_or(*from), *from);
                          site_.history_to = date;
                          surveyed_history_ = began;
                          site_changed_ = true;
                      }
                      runs_seen_ = static_cast<std::size_t>(
                          std::ranges::count_if(*runs, [](const auto& run) { return !is_final(run.phase); }));
                      flights_.take(*runs, began);
                      std::erase_if(*runs, [&](const azure::Run& run) {
                          const bool is_too_old =
                              is_final(run.phase) && run.ended < site_.history_from && !strangers_.contains(run.name);
                          return is_too_old || run.is_container || run.name.starts_with(name_prefix_) ||
                                 run.parent.starts_with(name_prefix_);
                      });
                      std::ranges::stable_sort(*runs, {}, &azure::Run::created);
                      std::ranges::move(*runs, std::back_inserter(sightings_));
                  });
}

void AzureMlEngine::cancel_strangers() {
    for (auto& [name, stranger] : strangers_) {
        if (!stranger.cancel || std::exchange(stranger.asked, true)) continue;
        workers_->run([uploads = uploads_, job = name] { return uploads->workspace().cancel_job(job); },
                      [this, job = name](const Result<>& cancelled) {
                          if (!cancelled) refusals_[job] = cancelled.error();
                          note_interest();
                          (void)statuses_.demand(os::tick(), os::tick());
                      });
    }
}

void AzureMlEngine::act() {
    for (auto& [variables, attempt] : attempts_) {
        if (attempt.progress.begin(login_period())) open(attempt);
    }
    if (!uploads_) return;
    flights_.act(uploads_, news_, statuses_);
    cancel_strangers();
    if (catalog_.begin(is_followed() ? std::optional(catalog_period) : std::nullopt)) read_catalog();
    if (news_.begin(news_period())) read_news();
    if (statuses_.begin(status_period())) read_statuses();
}

void AzureMlEngine::watch(os::Poller& poller) const {
    for (const auto& [variables, attempt] : attempts_) poller.wake_at(attempt.progress.due(login_period()));
    if (!uploads_) return;
    poller.wake_at(flights_.next_retry());
    poller.wake_at(catalog_.due(is_followed() ? std::optional(catalog_period) : std::nullopt));
    poller.wake_at(news_.due(news_period()));
    poller.wake_at(statuses_.due(status_period()));
}

} // namespace stint::engines::azureml
