#include "node/node.hpp"

#include "node/other_node.hpp"
#include "node/retry_queue.hpp"
#include "node/runner.hpp"
#include "node/runner_processes.hpp"
#include "node/slurm_allocation.hpp"
#include "os/files.hpp"

#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace stint::node {
namespace {

// An idle worker ends even if a request never returns.
constexpr Seconds watchdog_margin = std::chrono::hours(1);
// As long as the first node waits for the others.
constexpr auto first_node_patience = std::chrono::minutes(15);

// Waits for that time, or for a signal. False once the service is ending the allocation and no runner is left.
bool await_turn(const os::Signals& signals, RunnerProcesses& runners, os::Tick until) {
    bool is_terminated = false;
    for (bool is_first = true; is_first || (is_terminated && runners.has_any()); is_first = false) {
        os::Poller poller;
        signals.watch(poller, [&](int number) { is_terminated = is_terminated || number == SIGTERM; });
        if (!is_terminated) poller.wake_at(until);
        poller.wait();
        if (is_terminated && is_first) runners.signal_all(SIGTERM);
        if (is_terminated) runners.collect();
    }
    return !is_terminated;
}

// On an allocation's other nodes, a worker runs whatever the first node does.
Result<int> follow_first_node(const Context& context, RunnerProcesses& runners, const os::Signals& signals) {
    Assignment current;
    for (auto heard = os::tick(), next = heard; await_turn(signals, runners, next);) {
        const auto ends = runners.collect();
        if (!ends.empty() && !ends[0].failure.empty()) return fail(Fault::System, ends[0].failure);
        if (!ends.empty() && !context.manifest.keep_warm) return 0;
        next = os::tick() + std::chrono::milliseconds(runners.has_any() ? 2000 : 300);
        auto found = read_mail<Assignment>(*context.store, context.current_assignment());
        if (runners.has_any() || (found && *found)) heard = os::tick();
        if (os::tick() > heard + first_node_patience)
            return fail(Fault::System, "the allocation's first node says nothing");
        if (!found) continue;
        // Its mail is cleared away once it has left.
        if (*found ? !(*found)->offer
                   : !current.word.empty() ||
                         !context.store->has(context.mail().manifest(context.manifest.allocation)).value_or(true)) {
            runners.signal_all(SIGKILL);
            return 0;
        }
        auto assigned = std::move(*found);
        if (!assigned || assigned->word == current.word) continue;
        // One that waits for a first node which has been preempted can join its next life.
        if (runners.has_any() && assigned->id() != current.id()) {
            runners.signal_all(SIGKILL);
            while (runners.collect().empty()) os::pause_for(std::chrono::milliseconds(10));
        }
        current = std::move(assigned).value_or(current);
        if (!runners.has_any()) runners.start(current);
    }
    return 128 + SIGTERM;
}

Result<int> run_share(Context& context, const WorkDirMaker& make_work_dir) {
    if (context.assignment.offer) context.offer = *context.assignment.offer;
    else if (!TRY(open_share(context))) return 0;
    if (context.backend().has_own_steps) take_node_count(context.offer.job.spec.resources);
    umask(context.offer.inheritance.umask);
    context.work_dir = TRY(make_work_dir(context));
    os::lift_soft_limits();
    const auto setup = TRY(NodeSetup::set_up(context));
    const auto status = context.rank() == 0 ? run_tasks(*setup) : run_other_node(*setup).transform([] { return 0; });
    if (context.work_dir) context.work_dir->clear_away(status && context.manifest.keep_warm > Seconds{});
    return status;
}

} // namespace

Result<int> run_worker(const Context& context, Words command, bool shares_node) {
    const auto signals = TRY(os::Signals::catch_these({SIGCHLD, SIGTERM}));
    RunnerProcesses runners(context, std::move(command));
    if (context.rank() != 0) return follow_first_node(context, runners, signals);
    Worker worker(*context.store, runners, context.manifest,
                  {context.worker, context.run, own_node_name(), shares_node});
    do {
        alarm(worker.is_busy() ? 0 : static_cast<unsigned>(watchdog_margin.count()));
        worker.act();
        alarm(0);
        if (const auto end = worker.end()) {
            if (context.manifest.nodes > 1 && context.backend().is_rented)
                (void)context.store->put(context.current_assignment(), protocol::encode(Assignment{}));
            return *end;
        }
    } while (await_turn(signals, runners, worker.next_turn()));
    return 128 + SIGTERM;
}

Result<int> run_assignment(Context& context, const WorkDirMaker& make_work_dir) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    if (context.given.at("assignment") != "-") return run_share(context, make_work_dir);
    fcntl(end_descriptor, F_SETFD, FD_CLOEXEC);
    const auto status = run_share(context, make_work_dir);
    const RunnerEnd end{.status = status ? *status : status.error().status,
                        .failure = status ? "" : status.error().what};
    return os::write_all(end_descriptor, protocol::encode(end)).transform([] { return 0; });
}

Result<int> run_node(const Words& words) {
    Context context(words);
    if (!context.given.contains("store")) return fail(Fault::Usage, "this is started by the engine");
    os::FolderStore store(context.given.at("store"));
    context.store = &store;
    // One that the service had twice may start after the other's mail has been cleared away.
    if (const auto loaded = context.load([&](const std::string& name) { return store.get(name); }); !loaded)
        return loaded.error().fault == Fault::Missing ? Result<int>(0) : std::unexpected(loaded.error());
    if (!context.is_runner()) return run_worker(context, {os::own_program(), "node"}, true);
    return run_assignment(context, [](Context&) { return std::unique_ptr<WorkDir>(); });
}

} // namespace stint::node
