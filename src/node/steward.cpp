#include "node/steward.hpp"

#include "core/host_list.hpp"
#include "node/conductor.hpp"
#include "node/front_desk.hpp"
#include "node/newsroom.hpp"
#include "node/slurm_allocation.hpp"
#include "os/socket.hpp"

#include <algorithm>
#include <csignal>
#include <deque>

namespace stint::node {
namespace {

using std::chrono::milliseconds;

// If a node was preempted, the engine ends the others too, and that is no failure of the job.
constexpr auto lost_node_grace = Seconds(30);
// So that the engine shows a cancelled job as cancelled, which only the controller can ask of it.
constexpr auto cancel_grace = Seconds(20);

class Steward {
public:
    Steward(Station& station, os::Fd listener)
        : station_(&station), manifest_(&station.manifest()), box_(station.venue(), !station.is_in_slurm()),
          newsroom_(station, box_),
          desk_(std::move(listener), {[this](const JobRef& ref) { return find(ref); },
                                      [this](const Job& job, const auto& action) { return act(job, action); }}),
          orders_{.wanted = protocol::members_of(manifest_->job)} {
        for (std::uint32_t slot = 0; slot < manifest_->packing.slots; ++slot) free_slots_.insert(slot);
    }

    Result<int> run() {
        logbook_ = TRY(box_.begin_life());
        if (manifest_->job.spec.resources.nodes > 1) crew_ = TRY(gather_crew(*station_));
        for (const auto member :
             members_of_trial(manifest_->job, manifest_->packing, station_->venue().trial).indices())
            take_up(member);
        if (station_->is_in_slurm()) signals_ = TRY(os::Signals::catch_these({SIGTERM}));
        // A member that was cancelled while it waited must not start for want of an answer.
        look_around(TRY(persist([this] { return box_.new_orders(); })));
        while (true) {
            if (os::tick() >= next_look_) look_around(box_.new_orders().value_or(std::vector<protocol::Orders>{}));
            desk_.serve();
            take_reports();
            const auto starting = choose_members();
            const bool done = waiting_.empty() && running_.empty();
            const bool lingers = done && was_cancelled() && !is_terminated_;
            // What is on record before it starts cannot be run twice unawares.
            if (done || newsroom_.has_urgent_news()) TRY(box_.save(logbook_));
            TRY(newsroom_.publish(done, done && !lingers && !left_unsaid_));
            for (const auto member : starting) TRY(launch(running_.at(member).job));
            if (lingers) await_termination(cancel_grace);
            if (done) return status_;
            wait();
        }
    }

private:
    struct Running {
        Job job;
        std::uint32_t slot = 0;
        std::optional<Seconds> own_limit;
        std::optional<Outcome> outcome; // while the other nodes finish
        bool is_for_slurm_to_say = false;
    };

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

    void look_around(std::vector<protocol::Orders> new_orders) {
        const auto age = std::chrono::floor<Duration>(os::tick() - began_);
        next_look_ = os::tick() + std::clamp<Duration>(age / 100, station_->venue().shortest_poll, Seconds(2));
        for (auto& orders : new_orders) {
            for (const auto& [member, signal] : orders.signals) {
                if (const auto found = running_.find(member); found != running_.end())
                    (void)act(found->second.job, signal);
            }
            if (orders.number < orders_.number) continue;
            orders_ = std::move(orders);
            std::erase_if(waiting_, [this](TaskIndex member) { return withdraw(member); });
            for (auto& [member, running] : running_) direct(running, directive_for(member, running));
        }
        for (auto& [member, running] : running_) take_steps(member, station_->measure(running.job));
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

    std::vector<TaskIndex> choose_members() {
        std::vector<TaskIndex> chosen;
        for (; !waiting_.empty() && !free_slots_.empty(); waiting_.pop_front()) {
            const auto member = chosen.emplace_back(waiting_.front());
            const auto slot = free_slots_.extract(free_slots_.begin()).value();
            auto job = manifest_->job;
            if (!std::exchange(job.folded, {}).empty()) {
                job.id = job.handover.id_of(member);
                job.task = member;
            }
            job.handover.tasks = {};
            job.restarts += logbook_.members[member].starts++;
            auto placement = station_->placement(slot);
            placement.hosts = crew_.hosts;
            if (!crew_.hosts.empty()) placement.node = crew_.hosts[0];
            job = advance(job, event::Start{std::move(placement)}, os::now()).value_or(job);
            newsroom_.add({.member = member, .start = protocol::Departure{as_a_whole(job).placement, os::now()}});
            running_[member] = {.job = job, .slot = slot, .own_limit = job.spec.time_limit};
        }
        return chosen;
    }

    Result<> launch(const Job& job) {
        Environment extra;
        if (!crew_.hosts.empty()) {
            const auto socket = extra[protocol::conductor_variable] = Conductor::socket(*station_);
            conductor_.emplace(*station_, std::exchange(crew_, {}), TRY(os::listen_at(socket)), job);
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
        for (auto& piece : changes.files) newsroom_.add_file(std::move(piece));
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
            if (station_->is_in_slurm()) weigh(running);
            station_->engine().forget(report.run);
            if (conductor_)
                conductor_->tell_all(
                    protocol::Directive{.stop = running.outcome->cause.value_or(StopCause::Cancelled)});
        }
        if (conductor_) take_changes(conductor_->serve());
        std::erase_if(running_, [this](auto& entry) {
            auto& [member, running] = entry;
            if (!running.outcome || (conductor_ && !conductor_->is_alone())) return false;
            auto outcome = *running.outcome;
            outcome.worst_step = worse(outcome.worst_step, worst_step_);
            if (running.is_for_slurm_to_say) left_unsaid_ = true;
            else end(member, outcome);
            free_slots_.insert(running.slot);
            return true;
        });
    }

    // Slurm ends a job by SIGTERM to every process, in no order, and only it knows why.
    void weigh(Running& running) {
        if (running.job.stop || !running.outcome || running.outcome->cause == StopCause::TimeLimit) return;
        const bool is_ok = !running.outcome->cause && running.outcome->exit.ok();
        await_termination(is_ok ? Duration{} : conductor_ ? milliseconds(1000) : milliseconds(200));
        running.is_for_slurm_to_say = is_terminated_;
    }

    void await_termination(Duration patience) {
        if (is_terminated_) return;
        os::Poller poller;
        watch_signals(poller);
        poller.wake_after(patience);
        poller.wait();
    }

    void watch_signals(os::Poller& poller) {
        if (signals_) signals_->watch(poller, [this](int) { is_terminated_ = true; });
    }

    void wait() {
        os::Poller poller;
        watch_signals(poller);
        station_->engine().watch(poller);
        desk_.watch(poller);
        if (conductor_) conductor_->watch(poller);
        poller.wake_at(next_look_);
        poller.wait();
    }

    Station* station_;
    const protocol::Manifest* manifest_;
    PostBox box_;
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
    os::Tick began_ = os::tick();
    os::Tick next_look_;
    std::optional<os::Signals> signals_;
    bool is_terminated_ = false;
    bool left_unsaid_ = false; // how a member ended
    int status_ = 0;
};

} // namespace

Result<int> run_steward(Station& station) {
    return Steward(station, TRY(os::listen_at(station.home().controller_socket()))).run();
}

} // namespace stint::node
