#include "node/steward.hpp"

#include "core/host_list.hpp"
#include "node/conductor.hpp"
#include "node/front_desk.hpp"
#include "node/newsroom.hpp"
#include "node/slurm_allocation.hpp"
#include "node/termination.hpp"
#include "os/socket.hpp"

#include <algorithm>
#include <deque>

namespace stint::node {
namespace {

using std::chrono::milliseconds;

// If a node was preempted, the engine ends the others too, and that is no failure of the job.
constexpr auto lost_node_grace = Seconds(30);
// So that the engine shows a cancelled job as cancelled, which only the controller can ask of it.
constexpr auto cancel_grace = Seconds(20);
// With no job left to run, the node is paid for only so that its results are not lost.
constexpr auto storage_patience = std::chrono::hours(2);
// Files that take longer than this to go up make the job show as completing.
constexpr auto quick_upload = Seconds(2);

class Steward {
public:
    Steward(Station& station, os::Fd listener)
        : station_(&station), manifest_(&station.manifest()), threads_(station.venue().threads),
          box_(station.venue(), threads_, !station.is_in_slurm()),
          files_(station.venue(), threads_, std::bind_front(&Steward::take_saved, this)),
          newsroom_(station, box_, files_),
          desk_(std::move(listener), {[this](const JobRef& ref) { return find(ref); },
                                      [this](const Job& job, const auto& action) { return act(job, action); }}),
          orders_{.wanted = protocol::members_of(manifest_->job)} {
        for (std::uint32_t slot = 0; slot < manifest_->packing.slots; ++slot) free_slots_.insert(slot);
    }

    Result<int> run() {
        logbook_ = TRY(box_.begin_life());
        TRY(station_->fill_work_dir(logbook_.changes));
        newsroom_.add_changes(logbook_.changes);
        if (manifest_->job.spec.resources.nodes > 1) crew_ = TRY(gather_crew(*station_));
        for (const auto member :
             members_of_trial(manifest_->job, manifest_->packing, station_->venue().trial).indices())
            take_up(member);
        if (station_->is_in_slurm()) TRY(termination_.catch_it());
        // A member that was cancelled while it waited must not start for want of an answer.
        TRY(box_.read_first_orders());
        files_.begin();
        for (; !has_said_all_ || !box_.outgoing().is_idle(); wait()) {
            if (box_.outgoing().is_idle()) TRY(launch_announced());
            look_around();
            desk_.serve();
            take_reports();
            if (box_.outgoing().is_idle()) report();
            box_.act();
            files_.act();
            if (std::ranges::any_of(running_, [](const auto& entry) { return entry.second.is_at_work(); })) continue;
            TRY(box_.outgoing().check(storage_patience));
            TRY(files_.queue().check(storage_patience));
        }
        if (lingers()) termination_.await(cancel_grace);
        return status_;
    }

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
        bool is_for_slurm_to_say = false;

        [[nodiscard]] bool is_at_work() const { return stage == Stage::Launched && !outcome; }
    };
    using enum Running::Stage;

    [[nodiscard]] bool lingers() const { return was_cancelled() && !termination_.has_come(); }

    // The box is free.
    void report() {
        choose_members();
        const bool done = waiting_.empty() && running_.empty();
        // What is on record before it starts cannot be run twice unawares.
        if (std::exchange(has_new_changes_, false) || done || newsroom_.has_urgent_news()) box_.save(logbook_);
        if (!newsroom_.publish(done, done && !lingers() && !left_unsaid_)) return;
        has_said_all_ = done;
        for (auto& [member, running] : running_) running.stage = std::max(running.stage, Announced);
    }

    void take_saved(const FolderSync::Saved& saved) {
        if (!running_.empty()) newsroom_.add_warnings(running_.begin()->first, saved.warnings);
        if (std::exchange(logbook_.changes, saved.changes) == saved.changes) return;
        has_new_changes_ = true;
        newsroom_.add_changes(saved.changes);
    }

    // Carries on from what the logbook says of an earlier life.
    void take_up(TaskIndex member) {
        const auto entry = logbook_.members[member];
        const bool was_cut_off = entry.starts > 0 && !entry.outcome && !entry.returned;
        if (entry.outcome || entry.returned) {
            newsroom_.add({.member = member, .outcome = entry.outcome, .returned = entry.returned});
        } else if (was_cut_off && manifest_->job.spec.requeue == Requeue::Never) {
            end(member, {.cause = StopCause::Preempted, .ended = os::now()});
        } else {
            if (was_cut_off) newsroom_.add({.member = member, .preempted = true});
            waiting_.push_back(member);
        }
    }

    void end(TaskIndex member, const Outcome& outcome) {
        logbook_.members[member].outcome = outcome;
        newsroom_.add({.member = member, .outcome = outcome});
        // An array's tasks are judged one by one, and a failed trial might make the engine give up on the rest.
        if (manifest_->job.folded.empty() || station_->is_in_slurm())
            status_ = outcome.cause ? 1 : outcome.exit.shell_code();
    }

    [[nodiscard]] bool was_cancelled() const {
        return manifest_->job.folded.empty() && std::ranges::any_of(orders_.directives, [](const auto& entry) {
                   return entry.second.stop == StopCause::Cancelled;
               });
    }

    void look_around() {
        for (auto& orders : box_.take_orders()) {
            for (const auto& [member, signal] : orders.signals) {
                if (const auto found = running_.find(member); found != running_.end())
                    (void)act(found->second.job, signal);
            }
            if (orders.number < orders_.number) continue;
            orders_ = std::move(orders);
            std::erase_if(waiting_, [this](TaskIndex member) { return withdraw(member); });
            for (auto& [member, running] : running_) direct(running, directive_for(member, running));
        }
        for (auto& [member, running] : running_) {
            if (running.is_at_work()) take_steps(member, station_->measure(running.job));
            if (running.outcome && running.quiet_until.value_or(os::Tick::max()) < os::tick()) {
                running.quiet_until.reset();
                newsroom_.add({.member = member, .ending = running.outcome});
            }
        }
        if (const auto lost = conductor_ ? conductor_->lost_since() : std::nullopt;
            lost && os::tick() > *lost + lost_node_grace) {
            for (auto& [member, running] : running_) direct(running, {.stop = StopCause::NodeFailure});
        }
    }

    // True if the orders keep a waiting member from starting.
    bool withdraw(TaskIndex member) {
        const auto directive = orders_.directives.find(member);
        if (orders_.recalled.contains(member)) {
            logbook_.members[member].returned = true;
            newsroom_.add({.member = member, .returned = true});
        } else if (directive != orders_.directives.end() && directive->second.stop) {
            end(member, {.cause = directive->second.stop, .ended = os::now()});
        } else {
            return !orders_.wanted.contains(member);
        }
        return true;
    }

    [[nodiscard]] protocol::Directive directive_for(TaskIndex member, const Running& running) const {
        if (const auto given = orders_.directives.find(member); given != orders_.directives.end()) return given->second;
        return {running.own_limit, false,
                orders_.wanted.contains(member) ? std::nullopt : std::optional(StopCause::Cancelled)};
    }

    void direct(Running& running, const protocol::Directive& directive) {
        directive.apply_to(running.job);
        station_->engine().direct(running.job);
        if (conductor_) conductor_->tell_all(protocol::Directive::of(running.job));
    }

    void take_steps(TaskIndex member, std::vector<Step> steps) {
        for (auto& step : steps) {
            if (conductor_) conductor_->take_step(std::move(step));
            else newsroom_.add_step(member, std::move(step));
        }
    }

    [[nodiscard]] std::vector<Job> find(const JobRef& ref) const {
        // The array's own id would take in tasks that this node knows nothing of.
        const bool is_exact = ref.tasks.empty() && (manifest_->packing.trials > 1 || !waiting_.empty());
        std::vector<Job> jobs;
        for (const auto& [member, running] : running_) {
            if (is_exact ? running.job.id == ref.id : ref.covers(running.job)) jobs.push_back(as_a_whole(running.job));
        }
        return jobs;
    }

    Result<> act(const Job& job, const protocol::Action& action) {
        auto& running = running_.at(job.task.value_or(0));
        if (const auto* signal = std::get_if<protocol::Signal>(&action)) {
            if (running.stage < Launched) running.early_signals.push_back(*signal);
            station_->engine().signal(job, *signal);
            if (conductor_) conductor_->tell_all(*signal);
        } else {
            direct(running, protocol::Directive::of(TRY(advance(job, std::get<Event>(action), os::now()))));
        }
        return {};
    }

    // An agent is told of its own node; everyone else, of all.
    static Job as_a_whole(Job job) {
        auto& placement = job.placement;
        const auto one = placement;
        for (std::size_t more = 1; more < one.hosts.size(); ++more) {
            placement.cpus.insert(placement.cpus.end(), one.cpus.begin(), one.cpus.end());
            placement.gpus.insert(placement.gpus.end(), one.gpus.begin(), one.gpus.end());
            placement.memory.count += one.memory.count;
        }
        if (job.spec.cloud.service == Service::Slurm)
            placement.cpus.resize(allocated_cpus().value_or(placement.cpus.size()));
        if (!one.hosts.empty()) placement.node = fold_hosts(one.hosts);
        return job;
    }

    void choose_members() {
        for (; !waiting_.empty() && !free_slots_.empty(); waiting_.pop_front()) {
            const auto member = waiting_.front();
            const auto slot = free_slots_.extract(free_slots_.begin()).value();
            auto job = protocol::member_of(manifest_->job, member);
            const auto reruns = logbook_.members[member].starts++;
            job.restarts += reruns;
            auto placement = station_->placement(slot);
            placement.hosts = crew_.hosts;
            if (!crew_.hosts.empty()) placement.node = crew_.hosts[0];
            job = advance(job, event::Start{std::move(placement)}, os::now()).value_or(job);
            newsroom_.add({.member = member,
                           .start = protocol::Departure{as_a_whole(job).placement, os::now()},
                           .warnings = opening_warnings(),
                           .reruns = reruns});
            running_[member] = {.job = job, .slot = slot, .own_limit = job.spec.time_limit};
        }
    }

    [[nodiscard]] Words opening_warnings() const {
        const auto& files = station_->venue().work_dir;
        auto warnings = files ? files->warnings() : Words{};
        if (const auto& withheld = manifest_->job.spec.cloud.withheld; !withheld.empty())
            warnings.push_back(protocol::withheld_warning(withheld));
        return warnings;
    }

    Result<> launch_announced() {
        for (auto& [member, running] : running_) {
            if (running.stage != Announced) continue;
            running.stage = Launched;
            TRY(launch(running.job));
            // Orders may have come since it was chosen.
            if (running.job.state != State::Running) direct(running, protocol::Directive::of(running.job));
            for (const auto& signal : std::exchange(running.early_signals, {})) TRY(act(running.job, signal));
        }
        return {};
    }

    Result<> launch(const Job& job) {
        Environment extra;
        if (!crew_.hosts.empty()) {
            const auto socket = extra[protocol::conductor_variable] = Conductor::socket(*station_);
            conductor_.emplace(*station_, std::exchange(crew_, {}), TRY(os::listen_at(socket)), job, files_);
        }
        station_->launch(job, extra);
        newsroom_.follow(job);
        return {};
    }

    void take_changes(Conductor::Changes changes) {
        if (running_.empty()) return;
        const auto member = running_.begin()->first;
        for (auto& step : changes.steps) {
            if (step.id != StepId::Batch) worst_step_ = worse(worst_step_, step.exit);
            newsroom_.add_step(member, std::move(step));
        }
        for (auto& profile : changes.profiles) newsroom_.add_profile(member, std::move(profile));
        newsroom_.add_warnings(member, changes.warnings);
    }

    void take_reports() {
        for (auto& report : station_->engine().collect()) {
            auto& [member, running] =
                *std::ranges::find(running_, report.run.job, [](const auto& entry) { return entry.second.job.id; });
            take_steps(member, std::move(report.steps));
            if (report.profile) newsroom_.add_profile(member, std::move(*report.profile));
            running.outcome =
                report.never_began
                    ? Outcome{.exit = {.code = 1}, .ended = os::now(), .note = "its agent could not start"}
                    : report.outcome;
            if (!running.outcome) continue;
            if (files_.has_files()) running.quiet_until = os::tick() + quick_upload;
            if (station_->is_in_slurm()) weigh(running);
            station_->engine().forget(report.run);
            if (conductor_)
                conductor_->tell_all(
                    protocol::Directive{.stop = running.outcome->cause.value_or(StopCause::Cancelled)});
        }
        if (conductor_) take_changes(conductor_->serve());
        if (conductor_ && !conductor_->is_alone()) return;
        std::vector<TaskIndex> ended;
        for (auto& [member, running] : running_) {
            if (running.outcome && std::exchange(running.stage, Saving) != Saving) ended.push_back(member);
        }
        if (ended.empty()) return;
        const bool is_last = waiting_.empty() && std::ranges::all_of(running_, [](const auto& entry) {
                                 return entry.second.stage == Saving;
                             });
        files_.save(is_last ? WorkDir::Moment::Last : WorkDir::Moment::JobEnded,
                    [this, ended](const FolderSync::Saved& saved) {
                        for (const auto member : ended) finish(member, saved.at_end);
                    });
    }

    // Its files are in the store.
    void finish(TaskIndex member, const Words& warnings) {
        const auto running = std::move(running_.extract(member).mapped());
        auto outcome = running.outcome.value_or(Outcome{});
        outcome.worst_step = worse(outcome.worst_step, worst_step_);
        if (worst_step_ == out_of_memory && outcome.cause.value_or(StopCause::NodeFailure) == StopCause::NodeFailure)
            std::tie(outcome.cause, outcome.exit) = std::pair(StopCause::OutOfMemory, out_of_memory);
        if (!outcome.cause && conductor_ && !conductor_->has_all_files()) {
            outcome.cause = StopCause::NodeFailure;
            newsroom_.add_warnings(member, {outcome.note = "the files of one of its nodes did not arrive"});
        }
        newsroom_.add_warnings(member, warnings);
        // It may have failed for want of them.
        if (!outcome.cause && !outcome.exit.ok()) newsroom_.add_warnings(member, manifest_->stayed);
        if (running.is_for_slurm_to_say) left_unsaid_ = true;
        else end(member, outcome);
        free_slots_.insert(running.slot);
    }

    // Slurm ends a job by SIGTERM to every process, in no order, and only it knows why.
    void weigh(Running& running) {
        if (running.job.stop || !running.outcome || running.outcome->cause == StopCause::TimeLimit) return;
        const bool is_ok = !running.outcome->cause && running.outcome->exit.ok();
        termination_.await(is_ok ? Duration{} : conductor_ ? milliseconds(1000) : milliseconds(200));
        running.is_for_slurm_to_say = termination_.has_come();
    }

    void wait() {
        os::Poller poller;
        termination_.watch(poller);
        threads_.watch(poller);
        box_.watch(poller);
        files_.watch(poller);
        newsroom_.watch(poller);
        station_->engine().watch(poller);
        desk_.watch(poller);
        if (conductor_) conductor_->watch(poller);
        poller.wake_after(Seconds(1));
        poller.wait();
    }

    Station* station_;
    const protocol::Manifest* manifest_;
    os::ThreadPool threads_;
    PostBox box_;
    FolderSync files_;
    Newsroom newsroom_;
    FrontDesk desk_;
    protocol::Orders orders_;
    protocol::Logbook logbook_;
    Crew crew_;
    std::optional<Conductor> conductor_;
    ExitStatus worst_step_; // on any node
    std::deque<TaskIndex> waiting_;
    std::map<TaskIndex, Running> running_;
    std::set<std::uint32_t> free_slots_;
    Termination termination_;
    bool has_new_changes_ = false; // that the logbook in the store lacks
    bool has_said_all_ = false;
    bool left_unsaid_ = false; // how a member ended
    int status_ = 0;
};

} // namespace

Result<int> run_steward(Station& station) {
    return Steward(station, TRY(os::listen_at(station.home().controller_socket()))).run();
}

} // namespace stint::node
