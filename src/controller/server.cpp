#include "controller/server.hpp"

#include "core/overloaded.hpp"
#include "engines/remote/packing.hpp"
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

} // namespace

Server::Server(const protocol::Home& home, ledger::Ledger ledger, os::Signals signals)
    : home_(home), signals_(std::move(signals)), config_(home.config()), engine_(home),
      book_(std::move(ledger), [this](const JobSpec& spec) { return fits(spec); }),
      spool_(protocol::spool_folder(home)), dispatcher_(book_, engine_, clouds_, spool_, config_),
      courier_(book_, dispatcher_, clouds_, spool_, config_), gate_(book_, clouds_, config_, home.state()),
      sources_{&book_, &engine_, &clouds_, &config_} {}

bool Server::fits(const JobSpec& spec) const {
    if (!spec.is_remote()) return engine_.check(spec).has_value();
    const auto* const partition = clouds_.partition_of(spec);
    return partition != nullptr && engines::remote::check_fit(*partition, spec);
}

Result<> Server::open() {
    config_.refresh();
    engine_.configure(config_.settings().of(local_cluster).machine);
    TRY(dispatcher_.resume());
    TRY(courier_.resume(home_.state()));
    engine_.sweep();
    TRY(home_.prepare_sockets());
    listener_ = TRY(os::listen_at(home_.controller_socket()));
    return {};
}

void Server::serve(const Tenancy& tenancy) {
    while (true) {
        turn();
        keep_house(tenancy);
        if (!stopping_) wait_for_work();
        if (stopping_) break;
    }
    // A command that was not answered sees the connection close, and starts the next controller.
    if (tenancy.holds()) {
        dispatcher_.take_reports(os::now());
        courier_.take_reports(os::now());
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
    poller.on_readable(listener_.get(), [this] {
        while (auto socket = os::accept_from(listener_)) {
            clients_.push_back({.channel = protocol::Channel(std::move(socket))});
            clients_.back().channel.read(); // the request is usually there already
        }
    });
    for (auto& client : clients_) {
        client.channel.watch(poller);
        if (client.passage.transfer && !client.passed && !client.answered)
            poller.wake_after(Seconds(1)); // for its progress
    }
    engine_.watch(poller);
    poller.wake_at(next_housekeeping_);
    clouds_.threads().watch(poller);
    if (!commit_failed_) {
        for (const auto* cloud : clouds_.engines()) cloud->watch(poller);
        if (dispatcher_.has_reports()) poller.wake_after({});
        if (const auto alarm = book_.queue().next_alarm())
            poller.wake_after(std::min<Duration>(*alarm - os::now(), idle_limit));
    }
    poller.wait();
}

void Server::turn() {
    if (config_.refresh()) {
        engine_.configure(config_.settings().of(local_cluster).machine);
        book_.review_all();
    }
    const auto now = os::now();
    dispatcher_.take_reports(now);
    courier_.take_reports(now);
    for (auto& client : clients_) {
        read_request(client);
        let_through(client);
        decide(client, now);
    }
    dispatcher_.schedule(now);
    courier_.hand_over(now);
    const auto committed = dispatcher_.commit();
    courier_.conclude(committed.has_value());
    commit_failed_ = !committed;
    if (!committed) os::log(committed.error().what);
    for (auto& client : clients_) answer(client, committed);
    book_.pack();
    std::erase_if(clients_, [](const Client& client) {
        return !client.channel.is_open() || (client.answered && client.channel.unsent() == 0);
    });
}

void Server::read_request(Client& client) {
    const auto envelope = client.request || client.answered ? std::nullopt : client.channel.take<protocol::Envelope>();
    if (!envelope) return;
    last_busy_ = os::tick();
    if (envelope->version == protocol::version) client.request = protocol::decode<protocol::Request>(envelope->request);
    if (client.request) {
        if (auto passage = gate_.enter(envelope->shell, *client.request)) client.passage = std::move(*passage);
        else client.reply = passage.error();
        return;
    }
    client.channel.send(
        protocol::Reply(Error{Fault::System,
                              fmt("the running controller is stint {}, and this command is from another version, {}",
                                  protocol::version, envelope->version),
                              "run 'stint controller stop' and try again; no job is lost, and running jobs carry on"}));
    client.answered = true;
}

void Server::let_through(Client& client) {
    if (!client.request || client.reply || client.passed) return;
    const auto passed = gate_.pass(client.passage, *client.request);
    if (!passed) client.reply = passed.error();
    client.passed = passed.value_or(false);
    for (const auto& notice : std::exchange(client.passage.notices, {})) client.channel.send(protocol::Reply(notice));
}

void Server::decide(Client& client, Instant now) {
    if (!client.request || !client.passed) return;
    std::visit(Overloaded{[&](const protocol::Submit& submit) {
                              std::vector<protocol::Notice> notices;
                              auto accepted = dispatcher_.submit(submit, client.passage.target, now, notices);
                              for (const auto& notice : notices) client.channel.send(protocol::Reply(notice));
                              client.reply = accepted ? protocol::Reply(std::move(*accepted)) : accepted.error();
                          },
                          [&](const protocol::Control& control) {
                              client.reply = dispatcher_.control(control, client.passage.target, now);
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
        const Queries queries(sources_, client.passage, client.channel);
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

// Held jobs can do without a controller until someone releases them.
bool Server::has_work_ahead() const {
    const auto& queue = book_.queue();
    return !clients_.empty() || has_running_jobs() || !queue.ready().empty() || queue.next_alarm() || commit_failed_ ||
           clouds_.has_work();
}

void Server::keep_house(const Tenancy& tenancy) {
    const auto now = os::tick();
    if (now < next_housekeeping_) return;
    next_housekeeping_ = now + housekeeping_period;
    if (courier_.follow_awaited() || has_work_ahead()) last_busy_ = now;
    if (!tenancy.holds() || now - last_busy_ > idle_limit) {
        stopping_ = true;
        return;
    }
    // Sites clean /tmp.
    if (!os::exists(home_.controller_socket()) && home_.prepare_sockets()) {
        if (auto listener = os::listen_at(home_.controller_socket())) listener_ = std::move(*listener);
    }
    if (now >= next_sweep_ && !commit_failed_) {
        next_sweep_ = now + sweep_period;
        book_.queue().visit([this](const Job& job) { spool_.touch(job.inheritance); });
        spool_.sweep(now);
    }
    // A file with an error may have been meant to keep more.
    if (now >= next_pruning_ && !commit_failed_ && config_.health()) prune();
}

// The next turn commits it.
void Server::prune() {
    const auto reached = book_.ledger().prune(os::now() - config_.settings().keep_details, pruned_up_to_);
    if (!reached) os::log(reached.error().what);
    pruned_up_to_ = reached.value_or(std::nullopt).value_or(JobId{});
    if (pruned_up_to_ == JobId{}) next_pruning_ = os::tick() + pruning_period;
}

} // namespace stint::controller
