#include "node/satellite.hpp"

#include "core/limits.hpp"
#include "core/overloaded.hpp"
#include "meter/pending_runs.hpp"
#include "node/agent_port.hpp"
#include "node/files_out.hpp"
#include "node/front_desk.hpp"
#include "node/rendezvous.hpp"
#include "os/files.hpp"
#include "os/socket.hpp"
#include <algorithm>

namespace stint::node {

namespace {

// Of what this node wrote, only its monitors' journals go back, to be merged with the first node's.
void send_journals(FolderTail& files, protocol::Channel& link) {
    for (std::size_t room = 0; room == 0;) {
        for (auto& piece : files.next(room = limits::congested_bytes, true)) {
            if (std::ranges::contains(split(piece.name, '/'), meter::pending_name))
                link.send(protocol::Upward(std::move(piece)));
        }
    }
}

} // namespace

Result<> run_satellite(Station& station) {
    auto link = TRY(join_crew(station));
    auto assignment = link.receive<protocol::Downward>();
    auto* const assigned = assignment ? std::get_if<Job>(&*assignment) : nullptr;
    if (assigned == nullptr) return {}; // it was called off before it began
    auto& job = *assigned;
    auto& engine = station.engine();
    auto files = station.shares_work_dir() ? std::nullopt : std::optional<FolderTail>(station.folder());
    station.launch(job);
    AgentPort port(station.home().agent_socket(job.id));

    FrontDesk desk(TRY(os::listen_at(station.home().controller_socket())),
                   {.find = [](const JobRef&) { return std::vector<Job>{}; }});

    const auto direct = [&](const protocol::Directive& directive) {
        directive.apply_to(job);
        engine.direct(job);
    };
    const auto deliver = [&](protocol::ToNode& parcel) {
        if (auto* step = parcel.message ? std::get_if<protocol::StartStep>(&*parcel.message) : nullptr) {
            step->work_dir = os::absolute_path(step->work_dir, station.folder());
            station.add_own_variables(step->inheritance.environment);
        }
        port.deliver(parcel);
    };
    const auto obey = Overloaded{direct, deliver, [&](const protocol::Signal& signal) { engine.signal(job, signal); },
                                 [](const auto&) {}};
    for (bool ended = false; !ended;) {
        while (auto message = link.take<protocol::Downward>()) std::visit(obey, *message);
        if (!link.is_open() && !job.stop) direct({.stop = StopCause::NodeFailure});
        desk.serve();
        for (auto& step : station.measure(job)) link.send(protocol::Upward(std::move(step)));
        for (auto& report : engine.collect()) {
            for (auto& step : report.steps) link.send(protocol::Upward(std::move(step)));
            if (report.profile) link.send(protocol::Upward(std::move(*report.profile)));
            ended = report.outcome || report.never_began;
        }
        for (auto& parcel : port.collect()) link.send(protocol::Upward(std::move(parcel)));
        os::Poller poller;
        link.watch(poller);
        engine.watch(poller);
        desk.watch(poller);
        poller.wake_after(Seconds(1));
        if (!link.is_congested()) port.watch(poller);
        if (!ended) poller.wait();
    }
    if (files) send_journals(*files, link);
    link.flush(Seconds(30));
    return {};
}

} // namespace stint::node
