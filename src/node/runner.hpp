// Runs one share's tasks, obeys the controller's orders and sends it reports. It needs no controller to finish.
#pragma once

#include "node/first_node.hpp"
#include "node/job_commands.hpp"
#include "node/reporter.hpp"
#include "node/termination.hpp"
#include "node/tunnel_end.hpp"

namespace stint::node {

// Gives the status that the service should see.
Result<int> run_tasks(NodeSetup& setup);

class Runner {
public:
    Runner(NodeSetup& setup, os::Fd listener);
    Result<int> run();

private:
    struct Running {
        enum class Stage : std::uint8_t { Chosen, Announced, Launched, Saving };

        Job job;
        std::uint32_t slot = 0;
        std::optional<Seconds> own_limit;
        Stage stage = Stage::Chosen;
        std::vector<protocol::Signal> early_signals;
        std::optional<Outcome> outcome;      // while the other nodes finish, and its files go up
        std::optional<os::Tick> quiet_until; // about that
        bool is_for_service_to_say = false;
        std::unique_ptr<TunnelEnd> tunnel;
        std::optional<os::Tick> claim_due; // by the owner of an interactive job

        [[nodiscard]] bool is_at_work() const { return stage == Stage::Launched && !outcome; }
    };
    using enum Running::Stage;

    void take_up(TaskIndex task);
    void choose_tasks();
    [[nodiscard]] Words opening_warnings() const;
    Result<> launch_announced();
    Result<> launch(const Job& job);
    void look_around();
    void take_steps(TaskIndex task, std::vector<Step> steps);
    void take_changes(FirstNode::Changes changes);
    void take_reports();
    void weigh(Running& running);
    void finish(TaskIndex task, const Words& warnings);
    void end(TaskIndex task, const Outcome& outcome);
    void take_saved(const FolderSync::Saved& saved);
    void report_changes(bool is_built_on);
    void report();
    void wait();

    // In runner_orders.cpp.
    void take_orders();
    bool withdraw(TaskIndex task);
    [[nodiscard]] std::optional<protocol::Directive> ordered(TaskIndex task) const;
    void direct(Running& running, const protocol::Directive& directive);
    [[nodiscard]] bool lingers() const;
    void serve_tunnel(TaskIndex task, Running& running);
    JobCommands::Own for_commands();
    [[nodiscard]] std::vector<Job> find(const JobRef& ref) const;
    Result<> act(const Job& job, const protocol::Action& action);
    static Job as_a_whole(Job job);

    NodeSetup* setup_;
    const Context* context_;
    const protocol::Offer* offer_;
    os::ThreadPool threads_;
    ShareLink link_;
    FolderSync files_;
    Reporter reporter_;
    JobCommands commands_;
    protocol::Orders orders_;
    std::map<TaskIndex, protocol::Directive> stops_; // by other jobs
    protocol::ShareJournal journal_;
    std::vector<SavedChanges> unreported_; // of those that it builds on
    Peers peers_;
    std::optional<FirstNode> first_node_;
    ExitStatus worst_step_; // on any node
    std::deque<TaskIndex> waiting_;
    std::map<TaskIndex, Running> running_;
    std::set<std::uint32_t> free_slots_;
    std::optional<Environment> for_parent_; // the streams of the tasks that have ended since it was last told

    Termination termination_;
    bool is_journal_unsaved_ = false;
    bool has_said_all_ = false;
    bool left_unsaid_ = false; // how a task ended
    int status_ = 0;
};

} // namespace stint::node
