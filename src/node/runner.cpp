#include "node/runner.hpp"

#include "os/socket.hpp"

namespace stint::node {
namespace {

// If a node was preempted, the service ends the others too, and that is no failure of the job.
constexpr auto lost_node_grace = Seconds(30);
constexpr auto cancel_grace = Seconds(20);
// With no job left to run, the node is paid for only so that its results are not lost.
constexpr auto storage_patience = std::chrono::hours(2);
// Files that take longer than this to go up make the job show as completing.
constexpr auto quick_upload = Seconds(2);

} // namespace

Runner::Runner(NodeSetup& setup, os::Fd listener)
    : setup_(&setup), context_(&setup.context()), offer_(&setup.offer()), threads_(context_->threads),
      link_(*context_, threads_), files_(*context_, threads_, std::bind_front(&Runner::take_saved, this)),
      reporter_(setup, link_, files_),
      commands_({setup_, &threads_, &link_, &files_}, for_commands(), std::move(listener)),
      orders_{.wanted = protocol::tasks_of(offer_->job)}, journal_(context_->journal), unreported_(journal_.inherited) {
    for (std::uint32_t slot = 0; slot < offer_->packing.slots; ++slot) free_slots_.insert(slot);
}

Result<int> Runner::run() {
    // The job that submitted it may have ended before it could tell the controller.
    if (offer_->is_from_node) link_.post({.submitted = *offer_, .is_offered = true}, [] {});
    for (const auto task : tasks_of_share(offer_->job, offer_->packing, context_->assignment.share).indices())
        take_up(task);
    take_orders();
    if (!waiting_.empty()) TRY(setup_->fill_work_dir(journal_));
    if (!waiting_.empty() && offer_->job.spec.resources.nodes > 1) peers_ = TRY(gather_peers(*setup_));
    // Those may have taken long, and a task that was cancelled meanwhile must not start.
    if (os::tick() > context_->began + Seconds(2)) TRY(link_.await_orders());
    report_changes(journal_.has_submitted);
    if (context_->backend().has_own_steps) TRY(termination_.catch_it());
    if (!waiting_.empty()) files_.begin();
    for (; !has_said_all_ || !link_.outgoing().is_idle(); wait()) {
        if (link_.outgoing().is_idle()) TRY(launch_announced());
        take_orders();
        look_around();
        commands_.serve();
        take_reports();
        if (link_.outgoing().is_idle() && !has_said_all_) report();
        link_.act();
        files_.act();
        if (std::ranges::any_of(running_, [](const auto& entry) { return entry.second.is_at_work(); })) continue;
        TRY(link_.outgoing().check(storage_patience));
        TRY(files_.queue().check(storage_patience));
    }
    if (lingers()) termination_.await(cancel_grace);
    if (left_unsaid_) return fail(Fault::System, "the service ended the job", {}, 128 + SIGTERM);
    return status_;
}

// Nothing else is on its way.
void Runner::report() {
    // Once the journal has a task's end, a next life would report that, and without the output.
    if (!reporter_.publish_last_output()) return;
    choose_tasks();
    const bool done = waiting_.empty() && running_.empty();
    // What is on record before it starts cannot be run twice unawares.
    if (std::exchange(is_journal_unsaved_, false) || done || reporter_.has_urgent_reports()) link_.save(journal_);
    const auto mail = context_->mail();
    const auto share = context_->assignment.share;
    if (const auto& parent = offer_->job.spec.cloud.parent; parent && for_parent_) {
        report_changes(true);
        const auto streams = std::exchange(for_parent_, std::nullopt).value_or(Environment{});
        link_.put(fmt("{}{:016x}.{}.{}", mail.children(parent->changes.offer, parent->changes.share),
                      os::now().time_since_epoch().count(), offer_->key.name, share),
                  protocol::encode(result_for_parent(offer_->job, journal_, streams)));
    }
    if (!reporter_.publish(done, done && !lingers() && !left_unsaid_)) return;
    // After the report, so that a job which waits for this one is never heard of first.
    if (done && context_->manifest.keep_warm && !left_unsaid_)
        link_.put(mail.end(offer_->key, share), protocol::encode(journal_));
    has_said_all_ = done;
    for (auto& [task, running] : running_) {
        if (running.stage == Chosen) running.stage = Announced;
    }
}

void Runner::report_changes(bool is_built_on) {
    const auto& changes = journal_.changes;
    if (!changes.list.empty())
        reporter_.add_changes({changes.list, changes.serial, std::exchange(unreported_, {}), is_built_on});
}

void Runner::take_saved(const FolderSync::Saved& saved) {
    if (!running_.empty()) reporter_.add_warnings(running_.begin()->first, saved.warnings);
    if (saved.changes.empty() || std::exchange(journal_.changes.list, saved.changes) == saved.changes) return;
    journal_.changes.serial = saved.serial;
    is_journal_unsaved_ = true;
    report_changes(false);
}

// Carries on from what the journal says of an earlier life.
void Runner::take_up(TaskIndex task) {
    const auto entry = journal_.tasks[task];
    const bool was_cut_off = entry.starts > 0 && !entry.outcome && !entry.returned;
    if (entry.outcome || entry.returned) {
        reporter_.add({.task = task, .outcome = entry.outcome, .returned = entry.returned});
        if (entry.outcome) for_parent_.emplace();
    } else if (was_cut_off && offer_->job.spec.requeue == Requeue::Never) {
        end(task, {.cause = StopCause::Preempted, .ended = os::now()});
    } else {
        if (was_cut_off) reporter_.add({.task = task, .preempted = true});
        waiting_.push_back(task);
    }
}

void Runner::end(TaskIndex task, const Outcome& outcome) {
    journal_.tasks[task].outcome = outcome;
    reporter_.add({.task = task, .outcome = outcome});
    if (!for_parent_) for_parent_.emplace();
    // An array's tasks are judged one by one, and a failed worker might make the service give up on the rest.
    if (offer_->job.folded.empty() || context_->backend().has_own_steps)
        status_ = outcome.cause ? 1 : outcome.exit.shell_code();
}

void Runner::look_around() {
    for (auto& [task, running] : running_) {
        if (running.is_at_work()) take_steps(task, setup_->measure(running.job));
        serve_tunnel(task, running);
        if (running.outcome && running.quiet_until.value_or(os::Tick::max()) < os::tick()) {
            running.quiet_until.reset();
            reporter_.add({.task = task, .ending = running.outcome});
        }
    }
    if (const auto lost = first_node_ ? first_node_->lost_since() : std::nullopt;
        lost && os::tick() > *lost + lost_node_grace) {
        for (auto& [task, running] : running_) direct(running, {.stop = StopCause::NodeFailure});
    }
}

void Runner::take_steps(TaskIndex task, std::vector<Step> steps) {
    for (auto& step : steps) {
        if (first_node_) first_node_->take_step(std::move(step));
        else reporter_.add_step(task, std::move(step));
    }
}

void Runner::choose_tasks() {
    for (; !waiting_.empty() && !free_slots_.empty(); waiting_.pop_front()) {
        const auto task = waiting_.front();
        const auto slot = free_slots_.extract(free_slots_.begin()).value();
        auto job = protocol::task_of(offer_->job, task);
        auto& entry = journal_.tasks[task];
        const auto reruns = entry.starts++;
        job.restarts += reruns;
        auto placement = setup_->placement(slot);
        placement.hosts = peers_.hosts;
        if (!peers_.hosts.empty()) placement.node = peers_.hosts[0];
        const auto dependencies = job.spec.dependencies; // for its variables
        job = advance(job, event::Start{std::move(placement)}, os::now()).value_or(job);
        job.spec.dependencies = dependencies;
        entry.start = protocol::TaskStart{as_a_whole(job).placement, os::now()};
        reporter_.add({.task = task, .start = entry.start, .warnings = opening_warnings(), .reruns = reruns});
        auto& running = running_[task] = {.job = job, .slot = slot, .own_limit = job.spec.time_limit};
        if (job.spec.owner.value_or(ProcessId{}).pid != 0)
            running.claim_due = os::tick() + offers::StoreChannel::longest_silence;
    }
}

Words Runner::opening_warnings() const {
    auto warnings = context_->work_dir ? context_->work_dir->warnings() : Words{};
    if (const auto& withheld = offer_->job.spec.cloud.withheld; !withheld.empty() && offer_->job.spec.is_batch())
        warnings.push_back(protocol::withheld_warning(withheld));
    return warnings;
}

Result<> Runner::launch_announced() {
    for (auto& [task, running] : running_) {
        if (running.stage != Announced) continue;
        running.stage = Launched;
        TRY(launch(running.job));
        // Orders may have come since it was chosen.
        if (running.job.state != State::Running) direct(running, protocol::Directive::of(running.job));
        for (const auto& signal : std::exchange(running.early_signals, {})) TRY(act(running.job, signal));
    }
    return {};
}

Result<> Runner::launch(const Job& job) {
    Environment extra;
    if (!peers_.hosts.empty()) {
        const auto socket = extra[protocol::router_variable] = FirstNode::socket(*setup_);
        first_node_.emplace(*setup_, std::exchange(peers_, {}), TRY(os::listen_at(socket)), job, files_);
    }
    setup_->launch(job, extra);
    reporter_.follow(job);
    return {};
}

void Runner::take_changes(FirstNode::Changes changes) {
    if (running_.empty()) return;
    const auto task = running_.begin()->first;
    for (auto& step : changes.steps) {
        if (step.id != StepId::Batch) worst_step_ = worse(worst_step_, step.exit);
        reporter_.add_step(task, std::move(step));
    }
    for (auto& profile : changes.profiles) reporter_.add_profile(task, std::move(profile));
    reporter_.add_warnings(task, changes.warnings);
}

void Runner::take_reports() {
    for (auto& report : setup_->engine().collect_runs()) {
        auto& [task, running] =
            *std::ranges::find(running_, report.run.job, [](const auto& entry) { return entry.second.job.id; });
        take_steps(task, std::move(report.steps));
        for (auto& profile : report.profiles) reporter_.add_profile(task, std::move(profile));
        running.outcome = report.never_began
                              ? Outcome{.exit = {.code = 1}, .ended = os::now(), .note = "its agent could not start"}
                              : report.outcome;
        if (!running.outcome) continue;
        if (files_.has_files()) running.quiet_until = os::tick() + quick_upload;
        if (context_->backend().has_own_steps) weigh(running);
        setup_->engine().forget(report.run);
        if (first_node_)
            first_node_->tell_all(protocol::Directive{.stop = running.outcome->cause.value_or(StopCause::Cancelled)});
    }
    if (first_node_) take_changes(first_node_->serve());
    if (first_node_ && !first_node_->is_alone()) return;
    std::vector<TaskIndex> ended;
    for (auto& [task, running] : running_) {
        const bool is_over = running.outcome && (!running.tunnel || running.tunnel->has_said_all());
        if (is_over && std::exchange(running.stage, Saving) != Saving) ended.push_back(task);
    }
    if (ended.empty()) return;
    const bool is_last = waiting_.empty() &&
                         std::ranges::all_of(running_, [](const auto& entry) { return entry.second.stage == Saving; });
    if (is_last) commands_.stop();
    files_.save(is_last ? WorkDir::Moment::Last : WorkDir::Moment::JobEnded,
                [this, ended](const FolderSync::Saved& saved) {
                    for (const auto task : ended) finish(task, saved.at_end);
                });
}

// Its files are in the store.
void Runner::finish(TaskIndex task, const Words& warnings) {
    const auto running = std::move(running_.extract(task).mapped());
    auto outcome = running.outcome.value_or(Outcome{});
    outcome.worst_step = worse(outcome.worst_step, worst_step_);
    if (worst_step_ == out_of_memory && outcome.cause.value_or(StopCause::NodeFailure) == StopCause::NodeFailure)
        std::tie(outcome.cause, outcome.exit) = std::pair(StopCause::OutOfMemory, out_of_memory);
    if (!outcome.cause && first_node_ && !first_node_->has_all_files()) {
        outcome.cause = StopCause::NodeFailure;
        reporter_.add_warnings(task, {outcome.note = "the files of one of its nodes did not arrive"});
    }
    reporter_.add_warnings(task, warnings);
    // It may have failed for want of them.
    if (!outcome.cause && !outcome.exit.ok() && running.job.spec.is_batch())
        reporter_.add_warnings(task, offer_->stayed);
    if (running.is_for_service_to_say) left_unsaid_ = true;
    else end(task, outcome);
    if (for_parent_) for_parent_->merge(setup_->stand_ins(running.job));
    free_slots_.insert(running.slot);
}

// Slurm ends a job by SIGTERM to every process, in no order, and only it knows why.
void Runner::weigh(Running& running) {
    using std::chrono::milliseconds;
    if (running.job.stop || !running.outcome || running.outcome->cause == StopCause::TimeLimit) return;
    const bool is_ok = !running.outcome->cause && running.outcome->exit.ok();
    termination_.await(is_ok ? Duration{} : first_node_ ? milliseconds(1000) : milliseconds(200));
    running.is_for_service_to_say = termination_.has_come();
}

void Runner::wait() {
    os::Poller poller;
    termination_.watch(poller);
    threads_.watch(poller);
    link_.watch(poller);
    files_.watch(poller);
    reporter_.watch(poller);
    setup_->engine().watch(poller);
    commands_.watch(poller);
    if (first_node_) first_node_->watch(poller);
    for (auto& [task, running] : running_) {
        if (running.tunnel) running.tunnel->watch(poller);
    }
    poller.wake_after(Seconds(1));
    poller.wait();
}

Result<int> run_tasks(NodeSetup& setup) {
    return Runner(setup, TRY(os::listen_at(setup.home().controller_socket()))).run();
}

} // namespace stint::node
