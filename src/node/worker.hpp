// What runs in an allocation: claims shares, has a runner started for each, and leaves when there is no more to do.
// It needs no controller. It waits for the store, which holds up no job, since each runner has its own way there.
#pragma once

#include "node/assignment.hpp"
#include "node/queue_view.hpp"
#include "offers/packing.hpp"
#include "os/backoff.hpp"

#include <deque>
#include <random>

namespace stint::node {

class Runners {
public:
    Runners() = default;
    Runners(const Runners&) = delete;
    Runners& operator=(const Runners&) = delete;
    virtual ~Runners() = default;

    // If it cannot, `collect` says why.
    virtual void start(const Assignment& assignment) = 0;
    virtual void kill(const protocol::ShareId& share) = 0;
    virtual std::vector<RunnerEnd> collect() = 0;
    [[nodiscard]] virtual Bytes free_disk() const = 0;
};

class Worker {
public:
    struct Host {
        std::uint32_t index = 0; // among the allocation's workers
        std::string run;
        std::string node;
        bool shares_node = true; // each runner can have its own copy of a folder at the same path
    };

    Worker(os::Store& store, Runners& runners, protocol::Manifest manifest, const Host& host);

    // Does all that is due. Call it also when a runner has ended.
    void act();
    [[nodiscard]] os::Tick next_turn() const;
    [[nodiscard]] bool is_busy() const { return !held_.empty(); }
    // Once it has left: the status that the service should see.
    [[nodiscard]] const std::optional<Result<int>>& end() const { return end_; }

private:
    struct Wanted {
        Assignment assignment;
        std::optional<protocol::Demand> demand; // absent until the offer has been read
    };

    struct Held {
        protocol::Demand demand;
        std::vector<std::uint32_t> cpus;
        std::vector<std::uint32_t> gpus;
        std::optional<os::Tick> backstop;
    };

    Result<> advance();
    Result<> begin();
    Result<> renew();
    Result<> report();
    Result<> note_ends();
    void take_end(const RunnerEnd& end);
    [[nodiscard]] bool is_stopped() const;
    [[nodiscard]] bool is_done() const;
    [[nodiscard]] std::optional<os::Tick> idle_until() const;

    // In worker_claims.cpp.
    Result<> find_earlier_claims();
    Result<> take_work();
    Result<> take_wanted();
    Result<bool> read_offer(Wanted& wanted);
    Result<bool> claim(const QueueView::Entry& entry, std::uint32_t share, std::optional<offers::Inherited> inherited);
    Result<> choose_open();
    Result<> choose_standby();
    Result<> choose_shares(QueueView::Entry& entry);
    void start(Assignment assignment, const protocol::Demand& demand);
    [[nodiscard]] offers::Room room() const;
    [[nodiscard]] bool has_time_for(const protocol::Demand& demand) const;
    [[nodiscard]] bool fits(const protocol::Demand& demand) const;

    os::Store* store_;
    Runners* runners_;
    protocol::Manifest manifest_;
    protocol::MailPaths mail_;
    protocol::WorkerId id_;
    std::string word_ = os::random_word();
    QueueView queue_;

    protocol::WorkerReport report_;
    protocol::ReportName next_report_;
    bool has_begun_ = false;
    bool is_unreported_ = true;
    bool owes_last_look_ = false; // it has said that it takes more

    std::deque<Wanted> wanted_; // its own, or chosen; a claim on the first may have got through unheard
    std::map<protocol::ShareId, Held> held_;
    std::set<protocol::ShareId> taken_; // in this life, and still in the queue
    std::uint64_t runs_ = 0;
    int status_ = 0;
    bool has_new_ends_ = false;
    bool siblings_wait_ = false;
    os::Tick last_activity_ = os::tick();

    bool must_choose_ = false;
    std::map<std::string, os::Tick> ready_since_; // of offers on standby
    std::optional<os::Tick> grace_until_;
    std::optional<os::Tick> controller_away_since_;
    std::minstd_rand chance_;

    os::Tick next_turn_;
    os::Tick next_renewal_;
    os::Tick quiet_until_;
    os::Backoff backoff_{Seconds(5)};
    std::optional<os::Tick> failing_since_;
    std::optional<Result<int>> end_;
};

} // namespace stint::node
