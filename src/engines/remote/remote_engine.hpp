// Runs one identity's jobs on one cluster elsewhere: signs in, keeps its catalog, and has a driver for each of its
// backends. No call waits for the network.
#pragma once

#include "engines/remote/foreign_watch.hpp"

namespace stint::engines::remote {

// How new an answer a command needs; absent where any will do.
struct Freshness {
    std::optional<os::Tick> catalog;
    std::optional<os::Tick> reports;
    std::optional<os::Tick> statuses;
    std::optional<Instant> history_from; // others' jobs from then on, finished or not
};

class RemoteEngine final : public Engine {
public:
    RemoteEngine(os::ThreadPool& threads, protocol::Site site, Host& host, Opener open);

    // From the ledger.
    void restore(protocol::AllocationRecord allocation);
    void restore(protocol::OfferRecord offer);

    [[nodiscard]] std::vector<Partition> layout() const override { return site_.partitions; }
    // A node has limits of its own.
    [[nodiscard]] bool can_give(const Inheritance& /*inheritance*/) override { return true; }
    [[nodiscard]] Result<> check(const JobSpec& spec) const override;
    [[nodiscard]] std::unique_ptr<Planner> plan(const ActiveJobs& active, Instant now) const override;
    void adopt(const Job& job) override { direct(job); }
    std::vector<Report> collect() override;
    void take(const Job& job) override;
    void save() override;
    void prepare() override {}
    void conclude(bool committed) override;
    void direct(const Job& job) override;
    void signal(const Job& job, const protocol::Signal& signal) override;
    void forget(RunId /*run*/) override {}
    void watch(os::Poller& poller) override;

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
    [[nodiscard]] const Partition* partition(std::string_view name) const;
    // As of the last catalog. Null if there is no such compute instance.
    [[nodiscard]] const compute::Compute* instance(std::string_view name) const;
    // Null until it has signed in.
    [[nodiscard]] const std::shared_ptr<Connection>& connection() const { return connection_; }
    // Why it cannot open the cluster, if it has tried.
    [[nodiscard]] Result<> health() const { return connection_ ? Result<>() : login_health_; }
    // When the service last told it of jobs.
    [[nodiscard]] std::optional<Instant> last_heard() const;
    [[nodiscard]] std::size_t offer_count() const;
    [[nodiscard]] bool has_work() const;
    // Why the service has the job waiting, or why it is not sent.
    [[nodiscard]] Error delay_of(const Job& job) const;
    // That of the service's job which has run it, or is to. Empty if there is none.
    [[nodiscard]] std::string web_page_of(const Job& job) const;
    // Null unless the job is queued here.
    [[nodiscard]] const LiveOffer* offer_of(const Job& job) const;
    [[nodiscard]] const LiveOffer* offer_named(Service service, std::string_view name) const;
    // Will it run even if this machine is switched off now?
    bool is_secured(const Job& job);
    // True once the job's agent socket leads to its agent.
    bool open_tunnel(const Job& job);

    [[nodiscard]] std::vector<protocol::WorkerUse> workers() const;
    // It takes no more jobs.
    void stop(const protocol::WorkerUse& worker);

    std::vector<JobRequest> collect_requests();
    void answer(const JobRequest& request, std::optional<std::string> reply) {
        driver(request.service).answer(request, std::move(reply));
    }
    // As `take`, for a job that a node has submitted, whether or not it has offered it too.
    void take_submitted(const Job& job, const protocol::Offer& offer);

private:
    class Offering;

    static constexpr Duration interest_span = std::chrono::minutes(2);

    struct SignIn {
        Credentials credentials;
        Refresh progress;
        std::shared_ptr<Connection> connection; // once it has succeeded
    };

    // What has been collected from a driver, and is not yet on disk.
    struct Unsaved {
        std::set<std::string> offers;
        std::set<std::string> allocations;
        std::vector<protocol::WorkerUse> workers;
    };

    Driver& driver(Service service);
    [[nodiscard]] const Driver* find_driver(Service service) const;
    // That of the cluster's own service, as against one that is attached to it.
    [[nodiscard]] const Driver& main_driver() const { return drivers_.at(site_.address.service); }
    [[nodiscard]] bool has_workspace() const { return traits_of(site_.address.service).has_workspace; }
    [[nodiscard]] bool is_followed() const { return os::tick() < interest_until_; }
    [[nodiscard]] Driver::Interest interest_in(Service service) const;
    [[nodiscard]] std::optional<Duration> login_period() const;
    [[nodiscard]] std::optional<Duration> catalog_period() const;
    protocol::SubmissionTerms terms_of(const JobSpec& spec);
    Result<bool> freshen_foreign(const Freshness& wanted, os::Tick asked);
    SignIn& attempt_with(const Credentials& credentials);
    void open(SignIn& attempt);
    void use(const SignIn& attempt);
    void read_catalog();
    void act();

    os::ThreadPool* threads_;
    protocol::Site site_;
    Host* host_;
    Opener open_;
    Owner owner_;
    std::string name_prefix_;
    std::vector<compute::Compute> instances_;
    std::map<Service, Driver> drivers_;
    ForeignWatch foreign_;
    std::map<Environment, SignIn> attempts_;
    std::shared_ptr<Connection> connection_;
    Result<> login_health_;
    Refresh catalog_;
    os::Tick interest_until_;
    mutable Instant last_offer_;
    std::vector<protocol::OfferRecord> taken_;
    std::map<Service, Unsaved> unsaved_;
    bool has_new_layout_ = false;
    bool is_site_unsaved_ = false;
};

} // namespace stint::engines::remote
