#include "node/satellite.hpp"

#include "core/overloaded.hpp"
#include "node/agent_port.hpp"
#include "node/folder_sync.hpp"
#include "node/front_desk.hpp"
#include "node/rendezvous.hpp"
#include "os/files.hpp"
#include "os/socket.hpp"

#include <algorithm>

namespace stint::node {
namespace {

class Satellite {
public:
    Satellite(Station& station, protocol::Channel link, Job job, os::Fd listener)
        : station_(&station), link_(std::move(link)), job_(std::move(job)), threads_(station.venue().threads),
          files_(station.venue(), threads_, std::bind_front(&Satellite::send_changes, this)),
          port_(station.home().agent_socket(job_.id)),
          desk_(std::move(listener), {.find = [](const JobRef&) { return std::vector<Job>{}; }}) {}

    void run() {
        station_->launch(job_);
        files_.begin();
        // With the first node gone, nobody is left to take this one's files.
        for (serve(); !is_done_ && (link_.is_open() || !has_ended_); serve()) wait();
        link_.flush(Seconds(30));
    }

private:
    void send_changes(const FolderSync::Saved& saved) {
        const bool is_new = std::exchange(changes_, saved.changes) != saved.changes;
        if (is_new || !saved.warnings.empty())
            link_.send(protocol::Upward(protocol::NodeChanges{is_new ? saved.changes : "", saved.warnings}));
    }

    void direct(const protocol::Directive& directive) {
        directive.apply_to(job_);
        station_->engine().direct(job_);
    }

    void follow(const protocol::SharedFolder& folder) {
        ++following_;
        files_.follow(folder, [this] { --following_; });
    }

    // A step begins only once the first node's files are here.
    void deliver_parcels() {
        if (following_ != 0) return;
        for (auto& parcel : std::exchange(inbound_, {})) {
            if (auto* step = parcel.message ? std::get_if<protocol::StartStep>(&*parcel.message) : nullptr) {
                step->work_dir = os::absolute_path(step->work_dir, station_->folder());
                station_->add_own_variables(step->inheritance.environment);
            }
            port_.deliver(parcel);
        }
    }

    // And it ends only once this node's are on their way there.
    void pass_up(protocol::FromNode parcel) {
        const auto stream = parcel.stream;
        const bool ends = parcel.message && std::holds_alternative<protocol::StepEnded>(*parcel.message);
        if (!ends && !held_.contains(stream)) return link_.send(protocol::Upward(std::move(parcel)));
        held_[stream].push_back(std::move(parcel));
        if (!ends) return;
        files_.save(WorkDir::Moment::JobEnded, [this, stream](const FolderSync::Saved&) {
            for (auto& held : held_[stream]) link_.send(protocol::Upward(std::move(held)));
            held_.erase(stream);
        });
    }

    void serve() {
        auto& engine = station_->engine();
        const auto obey =
            Overloaded{[this](const protocol::Directive& directive) { direct(directive); },
                       [this](const protocol::SharedFolder& folder) { follow(folder); },
                       [this](const protocol::ToNode& parcel) { inbound_.push_back(parcel); },
                       [&](const protocol::Signal& signal) { engine.signal(job_, signal); }, [](const auto&) {}};
        while (const auto message = link_.take<protocol::Downward>()) std::visit(obey, *message);
        deliver_parcels();
        if (!link_.is_open() && !job_.stop) direct({.stop = StopCause::NodeFailure});
        desk_.serve();
        for (auto& step : station_->measure(job_)) link_.send(protocol::Upward(std::move(step)));
        bool ends = false;
        for (auto& report : engine.collect()) {
            for (auto& step : report.steps) link_.send(protocol::Upward(std::move(step)));
            if (auto profile = std::move(report.profile)) link_.send(protocol::Upward(std::move(*profile)));
            ends = report.outcome || report.never_began;
        }
        for (auto& parcel : port_.collect()) pass_up(std::move(parcel));
        if (ends && !std::exchange(has_ended_, true)) {
            files_.save(WorkDir::Moment::Last, [this](const FolderSync::Saved& saved) {
                link_.send(protocol::Upward(protocol::NodeChanges{.warnings = saved.at_end, .is_last = true}));
                is_done_ = true;
            });
        }
        files_.act();
    }

    void wait() {
        os::Poller poller;
        link_.watch(poller);
        if (!has_ended_) station_->engine().watch(poller);
        desk_.watch(poller);
        threads_.watch(poller);
        files_.watch(poller);
        poller.wake_after(Seconds(1));
        if (!link_.is_congested()) port_.watch(poller);
        poller.wait();
    }

    Station* station_;
    protocol::Channel link_;
    Job job_;
    os::ThreadPool threads_;
    FolderSync files_;
    AgentPort port_;
    FrontDesk desk_;
    std::vector<protocol::ToNode> inbound_;
    std::map<std::uint32_t, std::vector<protocol::FromNode>> held_; // by stream
    std::string changes_;
    int following_ = 0;
    bool has_ended_ = false;
    bool is_done_ = false;
};

} // namespace

Result<> run_satellite(Station& station) {
    TRY(station.fill_work_dir(""));
    auto link = TRY(join_crew(station));
    auto assignment = link.receive<protocol::Downward>();
    auto* const job = assignment ? std::get_if<Job>(&*assignment) : nullptr;
    if (job == nullptr) return {}; // it was called off before it began
    Satellite(station, std::move(link), std::move(*job), TRY(os::listen_at(station.home().controller_socket()))).run();
    return {};
}

} // namespace stint::node
