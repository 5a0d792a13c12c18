// All dealings with one backend, and the pace at which it and its store are asked.
#pragma once

#include "engines/remote/provisioner.hpp"
#include "engines/remote/tunnels.hpp"

namespace stint::engines::remote {

// From a command in one of our jobs.
struct JobRequest {
    Service service{};
    std::string blob;
    std::string offer; // of the job that asks
    protocol::NodeRequest content;
};

class Driver {
public:
    struct Interest {
        bool is_followed = false;  // someone is looking
        bool lists_others = false; // so the service is asked even with no allocation
    };

    struct Cluster {
        Provisioner::PartitionFinder partition;
        std::function<protocol::SubmissionTerms(const JobSpec&)> terms_of;
    };

    using Sequel = std::function<void(std::vector<ServiceJob>)>;

    Driver(os::ThreadPool& threads, Host& host, Cluster cluster);

    [[nodiscard]] Offers& offers() { return offers_; }
    [[nodiscard]] const Offers& offers() const { return offers_; }
    [[nodiscard]] Allocations& allocations() { return allocations_; }
    [[nodiscard]] const Allocations& allocations() const { return allocations_; }
    [[nodiscard]] const Provisioner& provisioner() const { return provisioner_; }
    [[nodiscard]] Tunnels& tunnels() { return tunnels_; }
    [[nodiscard]] Refresh& readings() { return readings_; }
    [[nodiscard]] const Result<>& readings_health() const { return readings_.health(); }
    // When a reading last had a job that a node has submitted.
    [[nodiscard]] os::Tick last_submission() const { return last_submission_; }
    [[nodiscard]] Refresh& polls() { return polls_; }
    [[nodiscard]] const Refresh& polls() const { return polls_; }
    [[nodiscard]] bool is_idle() const { return offers_.all().empty() && allocations_.all().empty(); }
    [[nodiscard]] bool has_work() const { return !is_idle() || needs_clearing_ || !spent_.empty(); }
    [[nodiscard]] os::Tick last_activity() const {
        return std::max({offers_.last_activity(), allocations_.last_activity(), last_request_});
    }

    std::vector<JobRequest> collect_requests() { return std::exchange(requests_, {}); }
    // What it has changed is on disk. With no reply it is asked again.
    void answer(const JobRequest& request, std::optional<std::string> reply);

    // Does all that is due but the poll. True if that is due too, and then `poll` must follow.
    bool act(const SharedBackend& backend, Interest interest);
    // Adds its own allocations to the poll. `sequel` gets all that was found, if it succeeds.
    void poll(const SharedBackend& backend, Poll poll, Sequel sequel);
    void watch(os::Poller& poller, Interest interest);
    // There are new credentials.
    void forget_failures();

private:
    [[nodiscard]] std::optional<Duration> reading_period(Interest interest) const;
    [[nodiscard]] std::optional<Duration> poll_period(Interest interest) const;
    void read(const SharedBackend& backend);
    void take(Reading reading, os::Tick asked);
    void take(Received<protocol::Report> report);
    void send_replies(const SharedBackend& backend);
    void sweep(const SharedBackend& backend);
    void clear_up(const SharedBackend& backend);
    void prune(const SharedBackend& backend);

    os::ThreadPool* threads_;
    Host* host_;
    Offers offers_;
    Allocations allocations_;
    Provisioner provisioner_;
    Tunnels tunnels_;
    Refresh readings_;
    Refresh polls_;
    std::vector<JobRequest> requests_;
    std::vector<std::pair<JobRequest, std::string>> replies_;
    std::set<std::string> in_hand_; // requests, until they are removed
    std::set<std::string> unknown_; // in the last reading
    std::set<std::string> spent_;   // blobs to remove
    Operation sweeping_;
    Operation clearing_;
    bool needs_clearing_ = false;
    bool is_up_to_date_ = false; // every job that nodes have submitted is in the ledger
    os::Tick last_request_;
    os::Tick last_submission_;
    os::Tick next_pruning_;
    Duration poll_cost_{};
    os::Tick output_clock_; // when the reading of mere output will be paid for
};

} // namespace stint::engines::remote
