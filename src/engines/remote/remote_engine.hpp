#pragma once

#include "engines/remote/lane.hpp"

namespace stint::engines::remote {

// How new an answer a command needs; absent where any will do.
struct Freshness {
    std::optional<os::Tick> catalog;
    std::optional<os::Tick> news;
    std::optional<os::Tick> statuses;
    std::optional<Instant> history_from; // others' jobs from then on, finished or not
};

// What all of a controller's engines have in common.
struct Base {
    std::string ledger; // a word that no other ledger has
    Sender sender;
    std::shared_ptr<projects::Index> index;
    std::function<Words()> waiting_listings; // of the jobs that are not yet sent
};

// Runs one identity's jobs on one cluster elsewhere. In an Azure ML workspace it keeps track of the other jobs too.
// No call waits for the network.
class RemoteEngine {
public:
    RemoteEngine(os::ThreadPool& threads, protocol::Site site, const Base& base, Opener open);

    // True once these very credentials have opened the cluster. Until then they replace no others.
    Result<bool> sign_in(const Credentials& credentials, os::Tick asked);
    [[nodiscard]] bool has_login() const;
    // True once it has signed in, with any credentials that it has been given.
    Result<bool> connect(os::Tick asked);
    // True once it knows enough.
    Result<bool> freshen(const Freshness& wanted, os::Tick asked);
    // Someone follows the cluster's jobs, so they are kept fresh for a while.
    void note_interest() { interest_until_ = os::tick() + interest_span; }

    [[nodiscard]] const protocol::Site& site() const { return site_; }
    // As of the last catalog. Null if there is no such compute instance.
    [[nodiscard]] const compute::Compute* instance(std::string_view name) const;
    // Why the service has the job waiting, or why it is not sent.
    [[nodiscard]] Error delay_of(const Job& job) const;
    [[nodiscard]] std::string new_flight_name(JobId job) const;
    [[nodiscard]] Flights& flights(Service service) { return lane(service).flights(); }
    [[nodiscard]] const protocol::Flight* find_flight(const std::string& name) const;
    [[nodiscard]] std::size_t flight_count() const;
    // Null until it has signed in.
    [[nodiscard]] const std::shared_ptr<Connection>& connection() const { return connection_; }
    // Why it cannot open the cluster, if it has tried.
    [[nodiscard]] Result<> health() const { return connection_ ? Result<>() : login_health_; }
    // When the service last told it of jobs.
    [[nodiscard]] std::optional<Instant> last_heard() const;

    // An unfinished job that was submitted by other means.
    void follow(const std::string& name, bool cancel);
    void unfollow(const std::string& name) { strangers_.erase(name); }

    // Call it only when all that was collected is on disk.
    void act();
    void watch(os::Poller& poller) const;
    std::vector<FlightReport> collect_reports();
    // The names of the flights whose record has changed, or that are gone.
    std::set<std::string> collect_changes();
    std::vector<Sighting> collect_strangers() { return std::exchange(sightings_, {}); }
    // Those that Azure would not cancel, with why.
    std::map<std::string, Error> collect_refusals() { return std::exchange(refusals_, {}); }
    bool collect_site_change() { return std::exchange(site_changed_, false); }

private:
    static constexpr Duration interest_span = std::chrono::minutes(2);

    struct Attempt {
        Credentials credentials;
        Refresh progress;
        std::shared_ptr<Connection> connection; // once it has succeeded
    };
    struct Stranger {
        bool cancel = false;
        bool asked = false;
    };

    Lane& lane(Service service);
    // That of the cluster's own service, as against one that is attached to it.
    [[nodiscard]] const Lane& main_lane() const { return lanes_.at(site_.address.service); }
    [[nodiscard]] bool is_followed() const { return os::tick() < interest_until_; }
    [[nodiscard]] Lane::Interest interest_in(Service service) const;
    [[nodiscard]] std::optional<Duration> login_period() const;
    [[nodiscard]] std::optional<Duration> catalog_period() const;
    Result<bool> freshen_strangers(const Freshness& wanted, os::Tick asked);
    void open(Attempt& attempt);
    void use(const Attempt& attempt);
    void read_catalog();
    void survey_workspace();
    void cancel_strangers();

    os::ThreadPool* threads_;
    protocol::Site site_;
    const Base* base_;
    Opener open_;
    Mailbox mailbox_;
    std::vector<compute::Compute> instances_;
    std::string name_prefix_;
    std::map<Service, Lane> lanes_;
    std::map<Environment, Attempt> attempts_;
    std::shared_ptr<Connection> connection_;
    Result<> login_health_;
    Refresh catalog_;
    os::Tick interest_until_;
    os::Tick surveyed_all_;
    os::Tick surveyed_history_;
    std::optional<Instant> history_wanted_;
    std::map<std::string, Stranger> strangers_;
    std::vector<Sighting> sightings_;
    std::map<std::string, Error> refusals_;
    bool site_changed_ = false;
};

} // namespace stint::engines::remote
