#pragma once

#include "controller/job_requests.hpp"
#include "controller/queries.hpp"
#include "controller/state_lock.hpp"
#include "engines/local/local_engine.hpp"

#include "controller/notifier.hpp"
#include "protocol/waiters.hpp"
#include <list>

namespace stint::controller {

// The controller's loop. Each turn takes the engine's reports and every request that is waiting,
// commits what they change in one transaction, and then replies. So a reply is a promise, a busy
// controller shares one disk sync among many commands, and a lone command waits for no timer.
class Server {
public:
    Server(const protocol::Home& home, ledger::Ledger ledger, os::Signals signals);

    // Catches up with the jobs, then listens.
    Result<> open();
    // Returns when told to stop, when idle, or when the state folder is gone.
    void serve(const StateLock& state_lock);
    [[nodiscard]] bool has_running_jobs() const { return !jobs_.queue().placed().empty(); }

private:
    struct Client {
        protocol::Channel channel;
        std::optional<protocol::Request> request; // not yet answered
        std::optional<protocol::Reply> reply;     // to be sent if the turn commits
        RequestContext context;
        bool passed = false; // its preparation
        bool answered = false;
    };

    void wait_for_work();
    void turn();
    void read_request(Client& client);
    void let_through(Client& client);
    void decide(Client& client, Instant now);
    protocol::Reply submit(Client& client, const protocol::Submit& request, Instant now);
    protocol::Reply drain(const protocol::DrainNodes& request, const Target& target, Instant now);
    Result<> load_drains();
    void answer(Client& client, const Result<>& committed);
    void set_waiting_aside();
    void keep_house(const StateLock& state_lock);
    void prune();
    [[nodiscard]] bool has_work_ahead() const;

    protocol::Home home_;
    os::Signals signals_;
    ConfigFile config_;
    engines::local::LocalEngine engine_;
    JobTable jobs_;
    Spool spool_;
    Engines engines_;
    Dispatcher dispatcher_;
    JobRequests job_requests_;
    Preparation preparation_;
    Queries::Sources sources_;
    Notifier notifier_{sources_};
    os::Fd listener_;
    std::list<Client> clients_;
    protocol::Waiters<JobId, Client> waiters_{clients_};
    // Further commands stay in the listener's queue meanwhile.
    std::size_t most_clients_ = os::descriptor_limit() / 3;
    os::Tick last_busy_ = os::tick();
    os::Tick next_housekeeping_;
    os::Tick next_sweep_;
    os::Tick next_pruning_;
    JobId pruned_up_to_{};
    bool commit_failed_ = false;
    bool stopping_ = false;
};

} // namespace stint::controller
