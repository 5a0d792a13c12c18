// Answers sbatch, squeue, scancel and the rest inside a job. What concerns the runner's own tasks is settled here; the
// rest goes to the controller, and while that is away the store says what it can.
#pragma once

#include "node/children.hpp"
#include "node/command_server.hpp"
#include "node/controller_link.hpp"
#include "node/submission.hpp"

namespace stint::node {

class JobCommands {
public:
    // What they need of the runner.
    struct Own {
        std::function<std::vector<Job>(const JobRef&)> find;
        std::function<Result<>(const Job&, const protocol::Action&)> act;
        // Gives the journal, whose last changes the controller is told to bring home before any later ones.
        std::function<protocol::ShareJournal()> build_on;
        std::function<void(const SavedChanges&)> on_results;
    };

    struct Parts {
        const NodeSetup* setup = nullptr;
        os::ThreadPool* threads = nullptr;
        ShareLink* link = nullptr;
        FolderSync* files = nullptr;
    };

    JobCommands(Parts parts, Own own, os::Fd listener);

    void serve();
    void watch(os::Poller& poller);
    // Its last job has ended.
    void stop() { children_.stop(); }

private:
    using Replies = ControllerLink::Replies;

    // Only the work in `queue_` uses it.
    struct Knowledge {
        ClusterView view;
        JobId next_id{};
    };

    struct Awaited {
        JobId id{};
        Caller caller;
        os::Tick next_look;
    };

    void take(protocol::Request request, const protocol::Shell& shell, const Caller& caller);
    [[nodiscard]] std::optional<protocol::Reply> answer_here(const protocol::Request& request) const;
    void submit(const protocol::Submit& request, const Caller& caller);
    void publish(protocol::Offer offer, const Caller& caller);
    void ask(const protocol::Request& request, const ControllerLink::Handler& done);
    void look_for_end(const Awaited& awaited, protocol::History query, protocol::Verdict verdict);
    void take_result(const protocol::ChildResult& result);

    Parts parts_;
    const Context* context_;
    Own own_;
    CommandServer server_;
    ControllerLink controller_;
    Children children_;
    RetryQueue queue_;
    std::shared_ptr<Knowledge> knowledge_;
    std::vector<Awaited> awaited_;
};

} // namespace stint::node
