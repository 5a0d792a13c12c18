#include "node/other_node.hpp"

#include "core/overloaded.hpp"
#include "node/agent_port.hpp"
#include "node/command_server.hpp"
#include "node/folder_sync.hpp"
#include "node/rendezvous.hpp"
#include "os/files.hpp"
#include "os/socket.hpp"

#include <algorithm>

namespace stint::node {
namespace {

class OtherNode {
public:
    OtherNode(NodeSetup& setup, protocol::Channel link, Job job, os::Fd listener)
        : setup_(&setup), link_(std::move(link)), job_(std::move(job)), threads_(setup.context().threads),
          files_(setup.context(), threads_, std::bind_front(&OtherNode::send_changes, this)),
          port_(setup.home().agent_socket(job_.id)),
          commands_(std::move(listener), [](const auto& /*request*/, const auto& /*shell*/, const Caller& caller) {
              caller.reply(Error{Fault::System, "a job can submit, list and control jobs only from its first node"});
          }) {}

    void run() {
        setup_->launch(job_);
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
        setup_->engine().direct(job_);
    }

    void follow(const protocol::SharedFolder& folder) {
        ++following_;
        files_.follow(folder, [this] { --following_; });
    }

    // A step begins only once the first node's files are here.
    void deliver_packets() {
        if (following_ != 0) return;
        for (auto& packet : std::exchange(inbound_, {})) {
            if (auto* step = packet.message ? std::get_if<protocol::StartStep>(&*packet.message) : nullptr) {
                step->work_dir = os::absolute_path(step->work_dir, setup_->folder());
                setup_->add_own_variables(step->inheritance.environment);
            }
            port_.deliver(packet);
        }
    }

    // And it ends only once this node's are on their way there.
    void pass_up(protocol::FromNode packet) {
        const auto stream = packet.stream;
        const bool ends = packet.message && std::holds_alternative<protocol::StepEnded>(*packet.message);
        if (!ends && !held_.contains(stream)) return link_.send(protocol::Upward(std::move(packet)));
        held_[stream].push_back(std::move(packet));
        if (!ends) return;
        files_.save(WorkDir::Moment::JobEnded, [this, stream](const FolderSync::Saved&) {
            for (auto& held : held_[stream]) link_.send(protocol::Upward(std::move(held)));
            held_.erase(stream);
        });
    }

    void serve() {
        auto& engine = setup_->engine();
        const auto obey =
            Overloaded{[this](const protocol::Directive& directive) { direct(directive); },
                       [this](const protocol::SharedFolder& folder) { follow(folder); },
                       [this](const protocol::ToNode& packet) { inbound_.push_back(packet); },
                       [&](const protocol::Signal& signal) { engine.signal(job_, signal); }, [](const auto&) {}};
        while (const auto message = link_.take<protocol::Downward>()) std::visit(obey, *message);
        deliver_packets();
        if (!link_.is_open() && !job_.stop) direct({.stop = StopCause::NodeFailure});
        commands_.serve();
        for (auto& step : setup_->measure(job_)) link_.send(protocol::Upward(std::move(step)));
        bool ends = false;
        for (auto& report : engine.collect_runs()) {
            for (auto& step : report.steps) link_.send(protocol::Upward(std::move(step)));
            for (auto& profile : report.profiles) link_.send(protocol::Upward(std::move(profile)));
            ends = report.outcome || report.never_began;
        }
        for (auto& packet : port_.collect()) pass_up(std::move(packet));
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
        if (!has_ended_) setup_->engine().watch(poller);
        commands_.watch(poller);
        threads_.watch(poller);
        files_.watch(poller);
        poller.wake_after(Seconds(1));
        if (!link_.is_congested()) port_.watch(poller);
        poller.wait();
    }

    NodeSetup* setup_;
    protocol::Channel link_;
    Job job_;
    os::ThreadPool threads_;
    FolderSync files_;
    AgentPort port_;
    CommandServer commands_;
    std::vector<protocol::ToNode> inbound_;
    std::map<std::uint32_t, std::vector<protocol::FromNode>> held_; // by stream
    std::string changes_;
    int following_ = 0;
    bool has_ended_ = false;
    bool is_done_ = false;
};

} // namespace

Result<> run_other_node(NodeSetup& setup) {
    TRY(setup.fill_work_dir({.folder = setup.offer().folder}));
    auto link = TRY(join_peers(setup));
    auto assignment = link.receive<protocol::Downward>();
    auto* const job = assignment ? std::get_if<Job>(&*assignment) : nullptr;
    if (job == nullptr) return {}; // it was called off before it began
    OtherNode(setup, std::move(link), std::move(*job), TRY(os::listen_at(setup.home().controller_socket()))).run();
    return {};
}

} // namespace stint::node
