#include "agent/agent.hpp"

#include "agent/launcher.hpp"
#include "agent/logical_nodes.hpp"
#include "agent/supervisor.hpp"
#include "core/overloaded.hpp"
#include "os/files.hpp"
#include "os/log.hpp"
#include "os/socket.hpp"
#include "protocol/channel.hpp"
#include "protocol/run_journal.hpp"

#include "agent/step_shrinking.hpp"
#include "protocol/waiters.hpp"
#include <algorithm>
#include <csignal>
#include <unistd.h>

namespace stint::agent {
namespace {

constexpr Duration retry_period = Seconds(1);

// Steps that are alike in this can start, or not, alike: the node, and the CPUs and GPUs that they need to themselves.
using StepShape = std::tuple<std::string, std::uint32_t, std::uint32_t>;

StepShape shape_of(const protocol::StartStep& step) {
    const auto& wanted = step.resources;
    const auto cpus = step.exact && !wanted.overcommit ? wanted.cpu_count() : std::numeric_limits<std::uint32_t>::max();
    return {step.part ? step.part->hosts.at(step.part->index) : "", step.overlap ? 0 : cpus, wanted.gpus};
}

class Agent {
public:
    Agent(protocol::Launch launch, os::Fd journal, os::Fd listener, protocol::Channel link, os::Signals signals)
        : launch_(std::move(launch)), journal_(std::move(journal)), listener_(std::move(listener)),
          signals_(std::move(signals)),
          supervisor_(
              launch_, [this](const auto& entry) { record(entry); }, std::bind_front(&Agent::record_step, this),
              std::bind_front(&Agent::tell, this)) {
        if (!launch_.logical_nodes.empty())
            logical_.emplace(launch_.job, [this](os::Fd part) {
                peers_.push_back({.channel = protocol::Channel(std::move(part)), .is_router = true});
            });
        peers_.push_back({.channel = std::move(link), .is_controller = true});
    }

    Result<> run() {
        // Otherwise the start was not recorded, or the controller died first and the next one launches the job again.
        const auto order = peers_.front().channel.receive<protocol::ToAgent>();
        if (!order || !std::holds_alternative<protocol::Begin>(*order)) return {};
        auto began = supervisor_.prepare();
        if (began) began = protocol::append_entries(journal_, journal_end_, {protocol::RunBegan{}});
        if (!began) { // the journal is empty, so the controller will launch the job again
            supervisor_.withdraw();
            return began;
        }
        supervisor_.begin();
        while (true) {
            for (auto& peer : peers_) serve(peer);
            if (logical_) logical_->serve();
            watch_owner();
            const auto outcome = supervisor_.advance();
            announce_revocation();
            if (outcome) return conclude(*outcome);
            if (start_queued_steps()) continue;
            peers_.remove_if([](const Peer& peer) { return peer.gone; });
            write_journal();
            wait();
        }
    }

private:
    struct Peer {
        protocol::Channel channel;
        bool is_controller = false;
        bool is_router = false;
        bool is_owner = false;
        bool gone = false;
        std::optional<protocol::StartStep> queued;
        bool told_queued = false;
        std::optional<PartId> step; // whose streams it has
        bool started_step = false;  // and which ends when it hangs up
        bool wants_stop = false;
        std::optional<ExitStatus> aborted;

        [[nodiscard]] bool follows(PartId part) const { return step && step->covers(part); }
    };

    static void send(Peer& peer, const protocol::FromAgent& message) { peer.channel.send(message); }

    void tell(PartId step, const protocol::FromAgent& message) {
        for (auto& peer : peers_) {
            if (peer.follows(step)) send(peer, message);
        }
    }

    void record(const protocol::RunEntry& entry) { unwritten_.push_back(entry); }

    void record_step(std::uint32_t node, const Step& part) {
        if (!logical_) record(part);
        else if (const auto whole = logical_->router().take_step(node, part)) record(*whole);
    }

    // True if some is left for the router to take.
    bool flush_parts() {
        for (auto& peer : peers_) {
            if (peer.is_router) peer.channel.flush({});
        }
        return std::ranges::any_of(peers_,
                                   [](const Peer& peer) { return peer.is_router && peer.channel.unsent() != 0; });
    }

    // On a full disk the entries wait here, and the job runs on.
    void write_journal() {
        if (unwritten_.empty()) return;
        if (const auto written = protocol::append_entries(journal_, journal_end_, unwritten_); !written)
            return os::log(written.error().what);
        unwritten_.clear();
        for (auto& peer : peers_) {
            if (peer.is_controller) send(peer, protocol::Progress{});
        }
    }

    Result<> conclude(const Outcome& outcome) {
        record(outcome);
        for (write_journal(); !unwritten_.empty(); write_journal()) os::pause_for(retry_period);
        listener_.close();
        // A controller puts this on disk at once. Without one, it must survive a power cut by itself.
        if (std::ranges::none_of(peers_,
                                 [](const Peer& peer) { return peer.is_controller && peer.channel.is_open(); })) {
            fdatasync(journal_.get());
        }
        constexpr auto patience = std::chrono::minutes(10);
        if (logical_) logical_->wind_up([this] { return flush_parts(); }, patience);
        for (auto& peer : peers_) peer.channel.flush(patience);
        return {};
    }

    void wait() {
        os::Poller poller;
        signals_.watch(poller, [this](int number) {
            // The machine is shutting down, unless it is how a real Slurm ends the job.
            if (number == SIGTERM)
                supervisor_.stop(launch_.job.spec.backend().has_own_steps ? StopCause::Cancelled
                                                                          : StopCause::NodeFailure);
        });
        waiting_.watch(poller);
        poller.on_readable(listener_.get(), [this] {
            // A few at a time, so that those who must ask later have gone before descriptors run out.
            constexpr int most_at_once = 16;
            os::Fd socket;
            for (int count = 0; count < most_at_once && (socket = os::accept_from(listener_)); ++count)

                peers_.push_back({.channel = protocol::Channel(std::exchange(socket, {}))});
        });
        for (auto& peer : peers_) peer.channel.watch(poller);
        if (logical_) logical_->watch(poller);
        supervisor_.watch(poller, [this](PartId step) {
            return std::ranges::any_of(
                peers_, [&](const Peer& peer) { return peer.follows(step) && peer.channel.is_congested(); });
        });
        poller.wait();
        if (os::tick() < next_socket_check_) return;
        next_socket_check_ = os::tick() + retry_period;
        if (!os::exists(launch_.socket) &&
            os::make_directories(os::parent_directory(launch_.socket), 0700)) { // sites clean /tmp
            if (auto listener = os::listen_at(launch_.socket)) listener_ = std::move(*listener);
        }
    }

    void watch_owner() {
        const auto& owner = launch_.job.spec.owner;
        if (owner && owner->pid != 0 && !claimed_ && !os::is_alive(*owner)) supervisor_.stop(StopCause::Cancelled);
    }

    void announce_revocation() {
        const auto cause = supervisor_.stop_cause();
        for (auto& peer : peers_) {
            if (cause && std::exchange(peer.is_owner, false)) send(peer, protocol::Revoked{*cause});
        }
    }

    // True if any started, or was refused.
    bool start_queued_steps() {
        for (const auto number : waiting_.firsts()) {
            auto& peer = waiting_.at(number);
            const auto id = reserve_step(peer);
            if (id && !*id) continue;
            if (id) waiting_.wake(number);
            else waiting_.wake_all(); // the job is ending, most likely
            start_step(peer, id);
            return true;
        }
        bool any = false;
        for (auto next = peers_.begin(); next != peers_.end();) {
            const auto peer = next++;
            if (!peer->queued || peer->gone) continue;
            if (const auto id = reserve_step(*peer); id && !*id) {
                keep_waiting(peer, shape_of(*peer->queued));
            } else {
                start_step(*peer, id);
                any = true;
            }
        }
        return any;
    }

    void keep_waiting(std::list<Peer>::iterator peer, StepShape shape) {
        // A router cannot ask again for one part of a step.
        if (waiting_.is_full() && peer->queued && !peer->queued->part) {
            send(*peer, protocol::StepQueued{true});
            peer->gone = true;
            return;
        }
        if (!std::exchange(peer->told_queued, true)) send(*peer, protocol::StepQueued{});
        if (!peer->is_owner) waiting_.add(peer, {std::move(shape)});
    }

    // None if it must wait.
    Result<std::optional<PartId>> reserve_step(const Peer& peer) {
        if (!peer.queued) return std::nullopt;
        auto id = supervisor_.reserve_step(*peer.queued);
        if (id && !*id && peer.queued->immediate) return fail(Fault::Busy, "the job's other steps hold its CPUs");
        return id;
    }

    void start_step(Peer& peer, const Result<std::optional<PartId>>& id) {
        peer.queued.reset();
        if (!id) return send(peer, id.error());
        const auto step = id->value_or(PartId{});
        attach(peer, step);
        peer.started_step = true;
        write_journal();
        for (auto* part : supervisor_.find(step)) {
            (void)part->start(); // its srun has been told of any failure
            if (const auto exit = peer.aborted) part->abort(*exit);
        }
        if (peer.wants_stop) supervisor_.stop_step(step, StopCause::Cancelled);
    }

    void attach(Peer& peer, PartId id) {
        const auto parts = supervisor_.find(id);
        if (parts.empty()) return send(peer, Error{Fault::UnknownJob, "no such step is running"});
        peer.step = id;
        send(peer, protocol::StepStarted{parts[0]->record(), launch_.job.placement.node});
    }

    void serve(Peer& peer) {
        while (auto message = peer.channel.take<protocol::ToAgent>()) obey(peer, *message);
        if (peer.channel.is_open() || std::exchange(peer.gone, true)) return;
        peer.queued.reset();
        if (peer.started_step && peer.step)
            supervisor_.signal({.number = SIGKILL, .step = peer.step->step}, peer.step->node);
        if (peer.is_owner) supervisor_.stop(StopCause::Cancelled);
    }

    void accept_step(Peer& peer, protocol::StartStep request) {
        const auto change = launch_.job.spec.rehearsal && !peer.is_router ? shrink_step(request, launch_.job) : "";
        if (!change.empty()) send(peer, protocol::Output{.is_error = true, .bytes = change});
        if (!logical_ || peer.is_router) peer.queued = std::move(request);
        else logical_->router().accept(std::exchange(peer.channel, {}), std::move(request));
    }

    void obey(Peer& peer, protocol::ToAgent& message) {
        const auto parts = peer.step ? supervisor_.find(*peer.step) : std::vector<RunningStep*>{};
        auto* const step = parts.empty() ? nullptr : parts[0];
        std::visit(Overloaded{[](const protocol::Launch&) {}, [](protocol::Begin) {},
                              [&](const protocol::Directive& directive) {
                                  peer.is_controller = true;
                                  send(peer, protocol::Progress{}); // what it missed while it connected
                                  launch_.job.spec.time_limit = directive.time_limit;
                                  supervisor_.direct(directive);
                              },
                              [&](const protocol::Signal& signal) {
                                  supervisor_.signal(signal, peer.step.value_or(PartId{}).node);
                              },
                              [&](protocol::StartStep& request) { accept_step(peer, std::move(request)); },
                              [&](const protocol::Gathered& gathered) {
                                  if (step != nullptr) step->take_gathered(gathered);
                              },
                              [&](const protocol::Abort& failure) {
                                  peer.aborted = failure.exit;
                                  if (step != nullptr) step->abort(failure.exit);
                              },
                              [&](const protocol::Attach& request) { attach(peer, {request.step}); },
                              [&](const protocol::Input& input) {
                                  if (step != nullptr) step->feed(input.bytes);
                              },
                              [&](const protocol::Resize& resize) {
                                  if (step != nullptr) step->resize(resize.size);
                              },
                              [&](protocol::StopStep) {
                                  peer.wants_stop = true; // another node's part may fail before ours has begun
                                  if (peer.step) supervisor_.stop_step(*peer.step, StopCause::Cancelled);
                              },
                              [&](protocol::Measure) { send(peer, supervisor_.measure()); },
                              [&](protocol::Claim) {
                                  claimed_ = peer.is_owner = true;
                                  auto variables = supervisor_.variables();
                                  for (const auto* name : {"PATH", "BASH_ENV"}) {
                                      if (auto value = lookup(launch_.inheritance.environment, name))
                                          variables[name] = std::move(*value);
                                  }
                                  add_agent_variables(variables, launch_, launch_.job.placement.gpus);
                                  send(peer, protocol::Granted{std::move(variables)});
                              },
                              [&](const protocol::Relinquish& farewell) { supervisor_.relinquish(farewell.exit); },
                              [&](protocol::WakeController) {
                                  if (getppid() == launcher_ && kill(launcher_, wake_controller_signal) == 0)
                                      send(peer, protocol::Done{});
                                  else send(peer, Error{Fault::System, "the launcher has gone"});
                              }},
                   message);
    }

    protocol::Launch launch_;
    os::Fd journal_;
    std::size_t journal_end_ = 0;
    std::vector<protocol::RunEntry> unwritten_;
    os::Fd listener_;
    os::Tick next_socket_check_ = os::tick() + retry_period;
    os::Signals signals_;
    std::list<Peer> peers_;
    protocol::Waiters<StepShape, Peer> waiting_{peers_};
    Supervisor supervisor_;
    std::optional<LogicalNodes> logical_;
    bool claimed_ = false;
    pid_t launcher_ = getsid(0);
};

} // namespace

Result<> run_agent(os::Fd journal, os::Fd listener, os::Fd link) {
    os::set_process_name("stint-agent");
    os::adopt_orphans();
    os::take_over(listener);
    auto signals = TRY(os::Signals::catch_these({SIGCHLD, SIGTERM}));
    protocol::Channel controller(std::move(link));
    auto message = controller.receive<protocol::ToAgent>();
    auto* launch = message ? std::get_if<protocol::Launch>(&*message) : nullptr;
    if (launch == nullptr) return {}; // the controller died first; the next one launches the job again
    umask(launch->inheritance.umask);
    return Agent(std::move(*launch), std::move(journal), std::move(listener), std::move(controller), std::move(signals))
        .run();
}

} // namespace stint::agent
