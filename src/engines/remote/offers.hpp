// Brings each offer in the store in line with what the ledger wants of its jobs: publishes it, gives it orders, takes
// it back, and clears up after it. Every step is safe to repeat, so a new controller just begins again.
//
// A worker claims a share and then reads its orders; the controller writes orders and then looks for claims. So a
// share that has no claim by then will never start a task that the orders keep back.
#pragma once

#include "engines/remote/deliveries.hpp"
#include "engines/remote/folders.hpp"
#include "engines/remote/operation.hpp"
#include "engines/remote/report_reading.hpp"
#include "projects/pruning.hpp"

namespace stint::engines::remote {

// A worker will say nothing more in this life.
struct WorkerEnd {
    protocol::WorkerId worker;
    protocol::OfferKey first;
    bool is_reserved = false;
    bool was_heard = false;
    bool may_hold_others = false; // than its own share
    Loss loss;
};

struct LiveOffer {
    // It waits for a reading that is newer than it, since the node's own word comes first.
    struct PendingLoss {
        std::uint32_t share = 0;
        std::uint32_t life = 0;
        Loss loss;
        os::Tick heard;
    };

    protocol::OfferRecord record;
    protocol::Orders desired;
    bool is_awaited = true;    // some of its jobs are unfinished
    bool is_uploading = false; // a job's script has ended, and its files are going up
    bool is_ready = false;     // it has tasks that wait for nothing but a node, and none that wait for more
    bool is_stale = false;     // a job that it waits for has been offered anew
    bool orders_due = false;
    os::Tick ordered;
    bool maybe_published = false;
    os::Tick published;
    os::Tick kept_until; // while a request of an earlier controller may still arrive
    bool wants_claims = false;
    std::optional<std::uint64_t> claims_seen_after; // those orders
    std::map<TaskIndex, std::string> tunnels;
    TaskSet withdrawn; // these go unless a worker has claimed them,
    Loss withdrawal;   // for this reason
    std::vector<PendingLoss> losses;
    Operation operation;

    [[nodiscard]] bool has_work() const { return desired.wanted.size() > desired.recalled.size(); }
    // Any worker of its queue may claim it, and none is known to have.
    [[nodiscard]] bool is_open() const;
    // The store refuses us, so neither the offer nor any orders can be there.
    [[nodiscard]] bool is_refused() const;
    // All its tasks were told to stop so long ago that their node cannot be reading its orders.
    [[nodiscard]] bool is_overdue() const;
};

class Offers {
public:
    struct Listener {
        std::function<bool(const protocol::WorkerId&)> is_alive;
        std::function<void(const std::string& queue)> on_listed;
        // Nothing is wanted of those shares, and no worker is known to have them.
        std::function<void(const std::string& offer, const TaskSet& shares)> on_dropped;
        std::function<protocol::SubmissionTerms(const JobSpec&)> terms_of;
    };

    Offers(os::ThreadPool& threads, Host& host, Listener listener);

    // It is in the ledger. `adopted` if this controller did not make it.
    void add(protocol::OfferRecord record, bool adopted);
    // The records of its jobs have changed.
    void direct(const std::string& name);
    void signal(const std::string& name, const protocol::SignalOrder& signal);
    // An empty word closes it.
    void set_tunnel(const std::string& name, TaskIndex task, const std::string& word);
    void mark_rented(const std::string& name);
    // A worker that was expected to take it may have done so.
    void look_for_claims(const std::string& name);
    // Call it only when all that `collect` gave is on disk.
    void act(const SharedBackend& backend);
    void watch(os::Poller& poller) const;
    void forget_failures();

    [[nodiscard]] Cursors cursors() const;
    void take(Received<protocol::Report> report);
    void take_claim(const protocol::ShareId& share, const std::string& worker);
    // Of a reading that began at `asked`.
    void pass_losses(os::Tick asked, const std::set<std::string>& behind);
    // A reading that begins after this is needed.
    [[nodiscard]] std::optional<os::Tick> awaited_reading() const;
    void lose(const WorkerEnd& end);
    void lose(const protocol::ShareId& share, const Loss& loss);
    // Its tasks end so, unless a worker turns out to have them.
    void withdraw(const std::string& name, const TaskSet& tasks, const Loss& loss);

    std::vector<RunReport> collect();
    // The names of those whose record has changed, or that are gone.
    std::set<std::string> collect_changes() { return std::exchange(changed_, {}); }
    Words collect_spent() { return std::exchange(spent_, {}); }

    [[nodiscard]] const std::map<std::string, LiveOffer, std::less<>>& all() const { return offers_; }
    [[nodiscard]] const LiveOffer* find(std::string_view name) const;
    // Has that list come home, or is there no hope that it will?
    [[nodiscard]] bool is_delivered(const SavedChanges& changes) const;
    [[nodiscard]] bool needs(const std::string& blob) const { return deliveries_.needs(blob); }
    [[nodiscard]] os::Tick last_activity() const { return last_activity_; }
    [[nodiscard]] os::Tick last_output() const { return last_output_; }
    void add_to(projects::InUse& in_use) const;

private:
    using Stage = protocol::OfferRecord::Stage;

    struct ClaimSearch {
        Operation operation;
        std::set<std::string> strays; // that the last one found
    };

    void direct(LiveOffer& live);
    void advance(LiveOffer& live, const SharedBackend& backend);
    void wind_up(LiveOffer& live, const SharedBackend& backend);
    void publish(LiveOffer& live, Stage stage, const SharedBackend& backend);
    void tell(LiveOffer& live, const SharedBackend& backend);
    void close(LiveOffer& live, const SharedBackend& backend);
    void search_claims(const SharedBackend& backend);
    void take_claims_of(const std::string& name, std::uint64_t orders, bool are_known);
    void take_back_unclaimed(LiveOffer& live);
    void watch_folders(const SharedBackend& backend);
    void count_waits(const protocol::OfferRecord& record, int more);
    RunReport& report_on(const LiveOffer& live, TaskSet tasks);
    void note_change(const LiveOffer& live);

    os::ThreadPool* threads_;
    Host* host_;
    Listener listener_;
    Deliveries deliveries_;
    FolderWatch watch_;
    std::map<std::string, LiveOffer, std::less<>> offers_;
    std::map<std::string, int, std::less<>> awaited_; // by how many offers on standby
    std::map<std::string, ClaimSearch> searches_;     // by prefix
    std::vector<RunReport> reports_;
    std::set<std::string> changed_;
    Words spent_; // blobs
    Duration store_lag_{};
    std::size_t under_way_ = 0;
    os::Tick last_activity_ = os::tick();
    os::Tick last_output_;
};

} // namespace stint::engines::remote
