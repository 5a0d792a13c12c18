#pragma once

#include "engines/remote/deliveries.hpp"
#include "engines/remote/folders.hpp"
#include "engines/remote/gathering.hpp"
#include "engines/remote/refresh.hpp"
#include "projects/pruning.hpp"

namespace stint::engines::remote {

// The service's word on the members whose node has not said how they ended, and never will.
struct Ending {
    enum class Kind : std::uint8_t {
        Preempted, // and the service will run them again
        Cancelled,
        Failed,
        Refused,
        TimedOut,
        Evicted, // preempted for good
        OutOfMemory,
    };
    Kind kind = Kind::Failed;
    std::optional<TaskSet> members; // absent for all
    std::string note;
};

struct FlightReport {
    std::string flight;
    protocol::News news;
    std::optional<Ending> ending;
    std::optional<std::uint32_t> delivered; // a trial whose files have come further, or cannot
};

// What flights need of the controller.
struct Sender {
    // Adds the script, the environment and the hooks.
    std::function<Result<>(protocol::Manifest&)> load;
    StreamLocator locate = nullptr;
};

// Brings each flight in line with what the ledger wants of it: sends it, gives it orders, cancels it, and
// clears up after it. Every step is safe to repeat, so a new controller just begins again.
class Flights {
public:
    Flights(os::ThreadPool& threads, Sender sender);

    void note_partitions(const std::vector<Partition>& partitions);
    // It is in the ledger. `adopted` if an earlier controller put it there.
    void add(protocol::Flight flight, bool adopted);
    struct Wishes {
        bool is_awaited = true;    // some of its jobs are unfinished
        bool is_uploading = false; // a job's script has ended, and its files are going up
    };
    void direct(const std::string& name, protocol::Orders orders, Wishes wishes);
    void signal(const std::string& name, const protocol::SignalOrder& signal);

    // Call it only when all that `collect` gave is on disk.
    void act(const std::shared_ptr<Carrier>& carrier, Refresh& news, Refresh& statuses);
    [[nodiscard]] std::optional<os::Tick> next_retry() const;

    [[nodiscard]] Cursors cursors() const;
    // `asked` is when the news was listed.
    void take(Post post, os::Tick asked);
    void add_to(Survey& survey) const;
    void take(Findings& findings, os::Tick asked);
    // There are new credentials.
    void forget_failures();

    std::vector<FlightReport> collect() { return std::exchange(reports_, {}); }
    // The names of those whose record has changed, or that are gone.
    std::set<std::string> collect_changes() { return std::exchange(changed_, {}); }

    [[nodiscard]] std::size_t size() const { return flights_.size(); }
    [[nodiscard]] os::Tick last_activity() const { return last_activity_; }
    [[nodiscard]] const protocol::Flight* find(const std::string& name) const;
    [[nodiscard]] os::Tick last_output() const { return last_output_; }
    [[nodiscard]] const Deliveries& deliveries() const { return deliveries_; }
    void add_to(projects::InUse& in_use) const;
    // Why it is not sent, or else why the service has it waiting.
    [[nodiscard]] Error delay_of(const std::string& name) const;

private:
    // It waits for news that is newer than it, since the node's own word comes first.
    struct Verdict {
        Ending ending;
        os::Tick heard;
        std::optional<std::uint32_t> trial; // for a preemption
        std::uint32_t life = 0;
    };
    struct Life {
        os::Tick heard; // its first news
        bool seen_running = false;
        bool cut_off = false;
    };
    struct Live {
        protocol::Flight flight;
        protocol::Orders desired;
        Wishes wishes;
        bool orders_due = false;
        os::Tick ordered;
        bool maybe_sent = false;
        bool cancelled = false;
        bool over = false; // at the service
        bool busy = false;
        os::Backoff backoff;
        Error delay;
        std::map<std::uint32_t, Life> lives; // each trial's latest
        std::vector<Verdict> verdicts;
    };

    void advance(Live& live, const std::shared_ptr<Carrier>& carrier, Refresh& news);
    [[nodiscard]] static bool needs_cancel(const Live& live, Refresh& news);
    void start(Live& live, std::move_only_function<Result<>()> work, std::function<void(Live&, const Result<>&)> done);
    void send(Live& live, const std::shared_ptr<Carrier>& carrier);
    void renew(Live& live, const std::shared_ptr<Carrier>& carrier);
    void watch_folders(const std::shared_ptr<Carrier>& carrier);
    void fail_unsent(Live& live, const Error& error);
    void refuse(Live& live, const Error& error);
    void take_letter(Live& live, Letter& letter);
    void take_status(Live& live, const Sighting& run, std::optional<std::uint32_t> trial, os::Tick asked) const;
    void take_trials(Live& live, const Sighting& sighting);
    void tell(Live& live, const std::shared_ptr<Carrier>& carrier);
    [[nodiscard]] Verdict verdict_of(const Sighting& run, std::optional<TaskSet> members) const;
    void pass_verdicts(Live& live, os::Tick heard_before);
    void sweep(const std::shared_ptr<Carrier>& carrier);

    os::ThreadPool* threads_;
    Carrier::Habits habits_;
    Sender sender_;
    Deliveries deliveries_;
    FolderWatch watch_;
    std::map<std::string, Live> flights_;
    std::set<std::string> instances_; // the partitions that may need starting
    std::vector<FlightReport> reports_;
    std::set<std::string> changed_;
    std::set<std::string> spent_; // blobs to remove
    std::size_t under_way_ = 0;
    bool sweeping_ = false;
    bool wants_statuses_ = false;
    os::Tick last_activity_ = os::tick();
    os::Tick last_output_;
};

} // namespace stint::engines::remote
