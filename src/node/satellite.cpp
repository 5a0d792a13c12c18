#include "node/satellite.hpp"

#include "core/overloaded.hpp"
#include "node/agent_port.hpp"
#include "node/rendezvous.hpp"
#include "os/files.hpp"

namespace stint::node {

Result<> run_satellite(Station& station) {
    auto link = TRY(join_crew(station.manifest(), station.rank()));
    auto assignment = link.receive<protocol::Downward>();
    auto* const assigned = assignment ? std::get_if<Job>(&*assignment) : nullptr;
    if (assigned == nullptr) return {}; // it was called off before it began
    auto& job = *assigned;
    auto& engine = station.engine();
    station.launch(job);
    AgentPort port(station.home().agent_socket(job.id));

    const auto obey =
        Overloaded{[&](const protocol::Directive& directive) {
                       directive.apply_to(job);
                       engine.direct(job);
                   },
                   [&](const protocol::Signal& signal) { engine.signal(job, signal); },
                   [&](protocol::ToNode& parcel) {
                       if (auto* step = parcel.message ? std::get_if<protocol::StartStep>(&*parcel.message) : nullptr)
                           step->work_dir = os::absolute_path(step->work_dir, station.folder());
                       port.deliver(parcel);
                   },
                   [](const auto&) {}};
    for (bool ended = false; !ended;) {
        while (auto message = link.take<protocol::Downward>()) std::visit(obey, *message);
        if (!link.is_open() && !job.stop)
            obey(static_cast<const protocol::Directive&>(protocol::Directive{.stop = StopCause::NodeFailure}));
        for (auto& report : engine.collect()) {
            for (auto& step : report.steps) link.send(protocol::Upward(std::move(step)));
            ended = report.outcome || report.never_began;
        }
        for (auto& parcel : port.collect()) link.send(protocol::Upward(std::move(parcel)));
        os::Poller poller;
        link.watch(poller);
        engine.watch(poller);
        if (link.unsent() < congested_bytes) port.watch(poller);
        if (!ended) poller.wait();
    }
    link.flush(Seconds(30));
    return {};
}

} // namespace stint::node
