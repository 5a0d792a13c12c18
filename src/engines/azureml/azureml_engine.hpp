#pragma once

#include "compute/record.hpp"
#include "engines/azureml/flights.hpp"

namespace stint::engines::azureml {

// How new an answer a command needs; absent where any will do.
struct Freshness {
    std::optional<os::Tick> catalog;
    std::optional<os::Tick> news;
    std::optional<os::Tick> statuses;
    std::optional<Instant> history_from; // others' jobs from then on, finished or not
};

// Runs one identity's jobs in one Azure ML workspace, and keeps track of the other jobs there.
// No call waits for the network.
class AzureMlEngine {
public:
    // `ledger` is a word that no other ledger has.
    AzureMlEngine(Workers& workers, protocol::Site site, const std::string& ledger, Flights::Loader load);

    // True once these very credentials have opened the workspace. Until then they replace no others.
    Result<bool> sign_in(const azure::Identity& identity, os::Tick asked);
    [[nodiscard]] bool has_login() const;
    // True once it knows enough.
    Result<bool> freshen(const Freshness& wanted, os::Tick asked);
    // Someone follows the workspace's jobs, so they are kept fresh for a while.
    void note_interest() { interest_until_ = os::tick() + interest_span; }

    [[nodiscard]] const protocol::Site& site() const { return site_; }
    // As of the last catalog. Null if there is no such compute instance.
    [[nodiscard]] const compute::Compute* instance(std::string_view name) const;
    // Why Azure has the job waiting, or why it is not sent.
    [[nodiscard]] Error delay_of(const Job& job) const;
    [[nodiscard]] std::string new_flight_name(JobId job) const;
    [[nodiscard]] Flights& flights() { return flights_; }
    [[nodiscard]] const Flights& flights() const { return flights_; }
    [[nodiscard]] const std::shared_ptr<Uploads>& uploads() const { return uploads_; }
    // Why it cannot open the workspace, if it has tried.
    [[nodiscard]] Result<> health() const { return uploads_ ? Result<>() : login_health_; }
    // When Azure last told it of jobs.
    [[nodiscard]] std::optional<Instant> last_heard() const;

    // An unfinished job that was submitted by other means.
    void follow(const std::string& name, bool cancel);
    void unfollow(const std::string& name) { strangers_.erase(name); }

    // Call it only when all that was collected is on disk.
    void act();
    void watch(os::Poller& poller) const;
    std::vector<azure::Run> collect_strangers() { return std::exchange(sightings_, {}); }
    // Those that Azure would not cancel, with why.
    std::map<std::string, Error> collect_refusals() { return std::exchange(refusals_, {}); }
    bool collect_site_change() { return std::exchange(site_changed_, false); }

private:
    static constexpr Duration interest_span = std::chrono::minutes(2);

    struct Attempt {
        azure::Identity identity;
        Refresh progress;
        std::shared_ptr<Uploads> uploads; // once it has succeeded
    };
    struct Stranger {
        bool cancel = false;
        bool asked = false;
    };

    [[nodiscard]] bool is_followed() const { return os::tick() < interest_until_; }
    [[nodiscard]] std::optional<Duration> login_period() const;
    [[nodiscard]] std::optional<Duration> news_period() const;
    [[nodiscard]] std::optional<Duration> status_period() const;
    void open(Attempt& attempt);
    void use(const Attempt& attempt);
    void read_catalog();
    void read_news();
    void read_statuses();
    void cancel_strangers();

    Workers* workers_;
    protocol::Site site_;
    std::vector<compute::Compute> instances_;
    std::string name_prefix_;
    Flights flights_;
    std::map<Environment, Attempt> attempts_;
    std::shared_ptr<Uploads> uploads_; // and through it the workspace
    Result<> login_health_;
    Refresh catalog_;
    Refresh news_;
    Refresh statuses_;
    os::Tick interest_until_;
    os::Tick surveyed_all_;
    os::Tick surveyed_history_;
    std::optional<Instant> history_wanted_;
    std::size_t runs_seen_ = 0;
    os::Tick output_clock_; // when the reading of mere output will be paid for
    std::map<std::string, Stranger> strangers_;
    std::vector<azure::Run> sightings_;
    std::map<std::string, Error> refusals_;
    bool site_changed_ = false;
};

} // namespace stint::engines::azureml
