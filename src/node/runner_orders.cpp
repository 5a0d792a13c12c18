// What a runner is asked to do: by the controller, by commands in its jobs, and through tunnels.
#include "core/host_list.hpp"
#include "node/runner.hpp"
#include "node/slurm_allocation.hpp"

namespace stint::node {

void Runner::take_orders() {
    for (auto& orders : link_.take_orders()) {
        for (const auto& [task, signal] : orders.signals) {
            if (const auto found = running_.find(task); found != running_.end()) (void)act(found->second.job, signal);
        }
        if (orders.is_from_node) stops_.merge(orders.directives);
        else orders_ = std::move(orders);
        for (auto& [task, running] : running_) {
            const auto stop = orders_.wanted.contains(task) ? std::nullopt : std::optional(StopCause::Cancelled);
            direct(running, ordered(task).value_or(protocol::Directive{running.own_limit, false, stop}));
        }
        std::erase_if(waiting_, [this](TaskIndex task) { return withdraw(task); });
    }
}

std::optional<protocol::Directive> Runner::ordered(TaskIndex task) const {
    for (const auto* directives : {&stops_, &orders_.directives}) {
        if (const auto given = directives->find(task); given != directives->end()) return given->second;
    }
    return std::nullopt;
}

// True if the orders keep a waiting task from starting.
bool Runner::withdraw(TaskIndex task) {
    if (orders_.recalled.contains(task)) {
        journal_.tasks[task].returned = true;
        reporter_.add({.task = task, .returned = true});
    } else if (const auto stop = ordered(task).value_or(protocol::Directive{}).stop) {
        end(task, {.cause = stop, .ended = os::now()});
    } else {
        return !orders_.wanted.contains(task);
    }
    return true;
}

void Runner::direct(Running& running, const protocol::Directive& directive) {
    directive.apply_to(running.job);
    setup_->engine().direct(running.job);
    if (first_node_) first_node_->tell_all(protocol::Directive::of(running.job));
}

// So that the service shows a job of its own as cancelled, which only the controller can ask of it.
bool Runner::lingers() const {
    return !context_->manifest.keep_warm && offer_->job.folded.empty() && !termination_.has_come() &&
           std::ranges::any_of(orders_.directives,
                               [](const auto& entry) { return entry.second.stop == StopCause::Cancelled; });
}

void Runner::serve_tunnel(TaskIndex task, Running& running) {
    auto& tunnel = running.tunnel;
    const auto given = orders_.tunnels.find(task);
    const auto word = given == orders_.tunnels.end() ? "" : given->second;
    if (tunnel && (tunnel->word() != word || tunnel->is_dead())) {
        if (tunnel->word() == word) orders_.tunnels.erase(task);
        tunnel.reset();
    } else if (!tunnel && !word.empty() && running.is_at_work()) {
        const TunnelEnd::Parts parts{setup_, &threads_, &files_, [this, task] { reporter_.add({.task = task}); }};
        tunnel = std::make_unique<TunnelEnd>(parts, running.job, word, first_node_ ? FirstNode::socket(*setup_) : "");
    }
    if (tunnel) tunnel->serve();
    if (tunnel && tunnel->is_claimed()) running.claim_due.reset();
    if (running.claim_due.value_or(os::Tick::max()) > os::tick()) return;
    running.claim_due.reset();
    direct(running, {running.job.spec.time_limit, false, StopCause::Cancelled});
}

JobCommands::Own Runner::for_commands() {
    return {.find = std::bind_front(&Runner::find, this),
            .act = std::bind_front(&Runner::act, this),
            .build_on =
                [this] {
                    is_journal_unsaved_ = journal_.has_submitted = true;
                    report_changes(true);
                    return journal_;
                },
            .on_results =
                [this](const SavedChanges& changes) {
                    if (offer_->job.spec.cloud.mover != DataMover::Sync || changes.list.empty()) return;
                    offers::add_changes(journal_.inherited, changes);
                    unreported_.push_back(changes);
                    is_journal_unsaved_ = true;
                }};
}

std::vector<Job> Runner::find(const JobRef& ref) const {
    // The array's own id would take in tasks that this node knows nothing of.
    const bool is_exact = ref.tasks.empty() && (offer_->packing.shares > 1 || !waiting_.empty());
    std::vector<Job> jobs;
    for (const auto& [task, running] : running_) {
        if (is_exact ? running.job.id == ref.id : ref.covers(running.job)) jobs.push_back(as_a_whole(running.job));
    }
    return jobs;
}

Result<> Runner::act(const Job& job, const protocol::Action& action) {
    auto& running = running_.at(job.task.value_or(0));
    if (const auto* signal = std::get_if<protocol::Signal>(&action)) {
        if (running.stage == Chosen || running.stage == Announced) running.early_signals.push_back(*signal);
        setup_->engine().signal(job, *signal);
        if (first_node_) first_node_->tell_all(*signal);
    } else {
        direct(running, protocol::Directive::of(TRY(advance(job, std::get<Event>(action), os::now()))));
    }
    return {};
}

// An agent is told of its own node; everyone else, of all.
Job Runner::as_a_whole(Job job) {
    auto& placement = job.placement;
    const auto one = placement;
    for (std::size_t more = 1; more < one.hosts.size(); ++more) {
        add_all(placement.cpus, one.cpus);
        add_all(placement.gpus, one.gpus);
        placement.memory.count += one.memory.count;
    }
    if (job.spec.backend().has_own_steps) placement.cpus.resize(allocated_cpus().value_or(placement.cpus.size()));
    if (!one.hosts.empty()) placement.node = fold_hosts(one.hosts);
    return job;
}

} // namespace stint::node
