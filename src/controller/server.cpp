#include "controller/server.hpp"

#include "controller/foreign_jobs.hpp"
#include "core/overloaded.hpp"
#include "offers/packing.hpp"
#include "os/files.hpp"
#include "os/log.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/spooled.hpp"

#include <csignal>

namespace stint::controller {
namespace {

constexpr auto idle_limit = std::chrono::minutes(10);
// Also how soon a failed commit is tried again, and a mended config noticed.
constexpr auto housekeeping_period = Seconds(2);
constexpr auto sweep_period = Seconds(30);
constexpr auto pruning_period = std::chrono::hours(1);

// The jobs whose changes alone can end the request's wait. Empty if it is no such wait.
std::vector<JobId> awaited_by(const protocol::Request& request) {
    if (const auto* end = std::get_if<protocol::AwaitEnd>(&request)) return {end->id};
    if (const auto* start = std::get_if<protocol::AwaitStart>(&request)) return {start->id};
    std::vector<JobId> ids;
    if (const auto* await = std::get_if<protocol::AwaitCondition>(&request))
        std::ranges::transform(await->condition.terms, std::back_inserter(ids), &Dependency::job);
    return ids;
}

} // namespace

Server::Server(const protocol::Home& home, ledger::Ledger ledger, os::Signals signals)
    : home_(home), signals_(std::move(signals)), config_(home.config()), engine_(home),
      jobs_(std::move(ledger),
            [this](const JobSpec& spec) { return engines_.of(spec) != nullptr && engines_.of(spec)->check(spec); }),
      spool_(protocol::spool_folder(home)), engines_(home, {&engine_, &jobs_, &spool_, &config_}),
      dispatcher_(jobs_, engines_, spool_, config_),
      job_requests_(engines_, dispatcher_, config_,
                    [this](os::Fd socket, protocol::Request request, Target target) {
                        clients_.push_back({.channel = protocol::Channel(std::move(socket)),
                                            .request = std::move(request),
                                            .context = {.target = std::move(target)}});
                    }),
      preparation_(jobs_, engines_, config_, home.state()), sources_{&jobs_, &engine_, &engines_, &config_} {
    engine_.load_payloads_by([this](const Job& job) { return engines_.payload_of(job); });
    jobs_.observe_by(std::bind_front(&Notifier::observe, &notifier_));
}

Result<> Server::open() {
    config_.refresh();
    engine_.configure(config_.settings().of(local_cluster).machine);
    TRY(dispatcher_.resume());
    TRY(load_drains());
    notifier_.resume();

    engine_.sweep();
    TRY(home_.prepare_sockets());
    listener_ = TRY(os::listen_at(home_.controller_socket()));
    return {};
}

void Server::serve(const StateLock& state_lock) {
    while (true) {
        turn();
        keep_house(state_lock);
        if (!stopping_) wait_for_work();
        if (stopping_) break;
    }
    // A command that was not answered sees the connection close, and starts the next controller.
    if (state_lock.holds()) {
        notifier_.wind_up();
        dispatcher_.take_reports(os::now());

        (void)dispatcher_.commit();
    }
    os::remove_file(home_.controller_socket());
    for (auto& client : clients_) client.channel.flush(Seconds(1));
}

void Server::wait_for_work() {
    os::Poller poller;
    signals_.watch(poller, [this](int number) {
        if (number != SIGCHLD) stopping_ = true;
        while (os::reap()) {}
    });
    waiters_.watch(poller);
    poller.on_readable(clients_.size() < most_clients_ ? listener_.get() : -1, [this] {
        while (auto socket = clients_.size() < most_clients_ ? os::accept_from(listener_) : os::Fd()) {
            clients_.push_back({.channel = protocol::Channel(std::move(socket))});
            clients_.back().channel.read(); // the request is usually there already
        }
    });
    for (auto& client : clients_) {
        client.channel.watch(poller);
        if (client.context.transfer && !client.passed && !client.answered)
            poller.wake_after(Seconds(1)); // for its progress
    }
    engine_.watch(poller);
    poller.wake_at(next_housekeeping_);
    engines_.threads().watch(poller);
    if (!commit_failed_) {
        for (auto* engine : engines_.remotes()) engine->watch(poller);
        job_requests_.watch(poller);
        notifier_.watch(poller);
        if (const auto alarm = jobs_.queue().next_alarm())
            poller.wake_after(std::min<Duration>(*alarm - os::now(), idle_limit));
    }
    poller.wait();
}

void Server::turn() {
    if (config_.refresh()) {
        engine_.configure(config_.settings().of(local_cluster).machine);
        jobs_.review_all();
    }
    const auto now = os::now();
    dispatcher_.follow_clock(os::clock_mark(), now);
    job_requests_.take(now);
    dispatcher_.take_reports(now);
    for (auto& client : clients_) {
        read_request(client);
        let_through(client);
        decide(client, now);
    }
    dispatcher_.schedule(now);
    notifier_.check_time_limits(now);

    const auto committed = dispatcher_.commit();

    commit_failed_ = !committed;
    if (committed) {
        notifier_.send();
    } else {
        os::log(committed.error().what);
        (void)load_drains();
    }
    for (const auto id : jobs_.collect_changed()) waiters_.wake_those_of(id);
    for (auto& client : clients_) answer(client, committed);
    set_waiting_aside();
    jobs_.pack();
    std::erase_if(clients_, [](const Client& client) {
        return !client.channel.is_open() || (client.answered && client.channel.unsent() == 0);
    });
    job_requests_.conclude(committed.has_value());
}

void Server::read_request(Client& client) {
    const auto envelope = client.request || client.answered ? std::nullopt : client.channel.take<protocol::Envelope>();
    if (!envelope) return;
    last_busy_ = os::tick();
    if (envelope->build == protocol::build) client.request = protocol::decode<protocol::Request>(envelope->request);
    if (client.request) {
        notifier_.note_shell(envelope->shell, *client.request);
        if (auto context = preparation_.enter(envelope->shell, *client.request)) client.context = std::move(*context);
        else client.reply = context.error();
        return;
    }
    client.channel.send(
        protocol::Reply(Error{Fault::System,
                              fmt("the running controller is stint {}, and this command is from another build, {}",
                                  protocol::build, envelope->build),
                              "run 'stint controller stop' and try again; no job is lost, and running jobs carry on"}));
    client.answered = true;
}

void Server::let_through(Client& client) {
    if (!client.request || client.reply || client.passed) return;
    const auto passed = preparation_.pass(client.context, *client.request);
    if (!passed) client.reply = passed.error();
    client.passed = passed.value_or(false);
    for (const auto& notice : std::exchange(client.context.notices, {})) client.channel.send(protocol::Reply(notice));
}

protocol::Reply Server::submit(Client& client, const protocol::Submit& request, Instant now) {
    std::vector<protocol::Notice> notices;
    auto accepted = dispatcher_.submit(request, client.context.target, now, notices);
    const auto* const job = accepted && !request.spec.mail_events.empty() ? jobs_.queue().find(accepted->id) : nullptr;
    if (auto obstacle = job != nullptr ? notifier_.obstacle(job->spec) : std::nullopt)
        notices.push_back({std::move(*obstacle), true});
    for (const auto& notice : notices) client.channel.send(protocol::Reply(notice));
    return accepted ? protocol::Reply(std::move(*accepted)) : accepted.error();
}

Result<> Server::load_drains() {
    engine_.drain(TRY(jobs_.ledger().drains()));
    return {};
}

protocol::Reply Server::drain(const protocol::DrainNodes& request, const Target& target, Instant now) {
    if (target.cluster != local_cluster)
        return Error{Fault::Refused, "only this machine's nodes can be drained",
                     "see 'stint workers' and 'stint compute'"};
    const auto nodes = engine_.machine().nodes();
    Words chosen;
    for (const auto& name : request.names) {
        if (same_ignoring_case(name, "all") || name == "localhost")
            chosen.insert(chosen.end(), nodes.begin(), nodes.end());
        else if (std::ranges::contains(nodes, name)) chosen.push_back(name);
        else return Error{Fault::UnknownNode, name};
    }
    for (const auto& name : chosen)
        jobs_.ledger().save_drain(
            name, request.reason.transform([&](const std::string& reason) { return Drain{reason, now}; }));
    const auto loaded = load_drains();
    return loaded ? protocol::Reply(protocol::Refusals{}) : loaded.error();
}

void Server::decide(Client& client, Instant now) {
    if (!client.request || !client.passed) return;
    std::visit(Overloaded{[&](const protocol::Submit& request) { client.reply = submit(client, request, now); },
                          [&](const protocol::DrainNodes& request) {
                              client.reply = drain(request, client.context.target, now);
                          },
                          [&](const protocol::Control& control) {
                              client.reply = dispatcher_.control(control, client.context.target, now);
                          },
                          [&](const protocol::StopWorkers& stop) {
                              auto stopped = dispatcher_.stop_workers(stop, client.context.target, now);
                              client.reply = stopped ? protocol::Reply(std::move(*stopped)) : stopped.error();
                          },
                          [&](const protocol::AwaitStart& await) {
                              // Nobody is left to use the allocation.
                              if (await.patient && !client.channel.is_open()) {
                                  dispatcher_.control({{{.id = await.id}}, Event(event::Cancel{})}, {}, now);
                              }
                          },
                          [](const auto&) {}},
               *client.request);
}

void Server::answer(Client& client, const Result<>& committed) {
    if (!client.request) return;
    if (client.reply && !committed) client.reply = committed.error();
    if (!client.reply && client.passed) {
        const Queries queries(sources_, client.context, client.channel);
        auto answer = std::visit(
            [&](auto& request) -> Queries::Answer {
                if constexpr (std::is_invocable_v<Queries, decltype(request)>) return queries(request);
                return std::nullopt;
            },
            *client.request);
        client.reply = answer ? std::move(*answer) : answer.error();
    }
    if (!client.reply) return;
    client.channel.send(*client.reply);
    client.request.reset();
    client.reply.reset();
    client.answered = true;
}

void Server::set_waiting_aside() {
    for (auto next = clients_.begin(); next != clients_.end();) {
        const auto client = next++;
        if (!client->request || !client->passed || !client->channel.is_open()) continue;
        auto awaited = awaited_by(*client->request);
        if (awaited.empty()) continue;
        if (waiters_.is_full()) {
            client->reply = protocol::AskLater{};
            answer(*client, {});
        } else {
            waiters_.add(client, std::move(awaited));
        }
    }
}

// Held jobs can do without a controller until someone releases them.
bool Server::has_work_ahead() const {
    const auto& queue = jobs_.queue();
    return !clients_.empty() || !waiters_.empty() || has_running_jobs() || !queue.ready({}).empty() ||
           queue.next_alarm() || commit_failed_ || engines_.has_work() || notifier_.has_work();
}

void Server::keep_house(const StateLock& state_lock) {
    const auto now = os::tick();
    if (now < next_housekeeping_) return;
    next_housekeeping_ = now + housekeeping_period;
    if (follow_awaited(jobs_, engines_) || has_work_ahead()) last_busy_ = now;
    if (!state_lock.holds() || now - last_busy_ > idle_limit) {
        stopping_ = true;
        return;
    }
    // Sites clean /tmp.
    if (!os::exists(home_.controller_socket()) && home_.prepare_sockets()) {
        if (auto listener = os::listen_at(home_.controller_socket())) listener_ = std::move(*listener);
    }
    if (now >= next_sweep_ && !commit_failed_) {
        next_sweep_ = now + sweep_period;
        jobs_.queue().visit([this](const Job& job) { spool_.touch(job.inheritance); });
        spool_.sweep(now);
    }
    // A file with an error may have been meant to keep more.
    if (now >= next_pruning_ && !commit_failed_ && config_.health()) prune();
}

// The next turn commits it.
void Server::prune() {
    const auto reached = jobs_.ledger().prune(os::now() - config_.settings().keep_details, pruned_up_to_);
    if (!reached) os::log(reached.error().what);
    pruned_up_to_ = reached.value_or(std::nullopt).value_or(JobId{});
    if (pruned_up_to_ == JobId{}) next_pruning_ = os::tick() + pruning_period;
}

} // namespace stint::controller
