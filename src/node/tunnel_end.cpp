#include "node/tunnel_end.hpp"

#include "os/files.hpp"

namespace stint::node {
namespace {

offers::StoreChannel::Ends ends_of(const Context& context, const std::string& word) {
    const auto& offer = context.offer.key.name;
    return {context.mail().tunnel(offer, word, "up"), context.mail().tunnel(offer, word, "down")};
}

} // namespace

TunnelEnd::TunnelEnd(Parts parts, const Job& job, std::string word, const std::string& router)
    : parts_(std::move(parts)), word_(std::move(word)), router_(router),
      work_dir_(parts_.setup->on_node(job.spec.work_dir)),
      channel_(
          *parts_.threads, [store = parts_.setup->context().store] { return store; },
          ends_of(parts_.setup->context(), word_)),
      port_(parts_.setup->home().agent_socket(job.id), router) {}

// Its caller knows neither this node's variables nor its paths.
void TunnelEnd::adapt(protocol::StartStep& step) const {
    const auto& setup = *parts_.setup;
    auto& environment = step.inheritance.environment;
    environment.merge(Environment(granted_));
    environment.merge(setup.node_variables());
    setup.add_own_variables(environment);
    if (!router_.empty()) environment[protocol::router_variable] = router_;
    step.inheritance.niceness.reset();
    step.work_dir = setup.on_node(step.work_dir);
    if (!os::exists(step.work_dir)) step.work_dir = work_dir_;
    for (const auto stream : {&Streams::input, &Streams::output, &Streams::error})
        step.streams.*stream = setup.on_node(step.streams.*stream);
    for (auto& command : step.commands) {
        if (!command.empty()) command[0] = setup.on_node(command[0]);
    }
}

// A step ends only once its files are on their way home.
void TunnelEnd::pass_up(protocol::FromNode packet) {
    const auto stream = packet.stream;
    if (const auto* granted = packet.message ? std::get_if<protocol::Granted>(&*packet.message) : nullptr)
        granted_ = granted->variables;
    const bool ends = packet.message && std::holds_alternative<protocol::StepEnded>(*packet.message);
    if (!ends && !held_.contains(stream)) return send(std::move(packet));
    held_[stream].push_back(std::move(packet));
    if (!ends) return;
    parts_.files->save(WorkDir::Moment::JobEnded,
                       [self = std::weak_ptr(self_), stream](const FolderSync::Saved& saved) {
                           const auto alive = self.lock();
                           if (!alive) return;
                           auto& end = **alive;
                           if (!saved.changes.empty()) {
                               end.parts_.report_files();
                               end.send(protocol::NodeChanges{.list = saved.changes, .serial = saved.serial});
                           }
                           for (auto& held : end.held_[stream]) end.send(std::move(held));
                           end.held_.erase(stream);
                       });
}

void TunnelEnd::serve() {
    for (const auto& bytes : channel_.take()) {
        auto message = protocol::decode<protocol::Downward>(bytes).value_or(protocol::Greeting{});
        if (auto* packet = std::get_if<protocol::ToNode>(&message)) inbound_.push_back(std::move(*packet));
        if (const auto* folder = std::get_if<protocol::SharedFolder>(&message)) {
            ++following_;
            parts_.files->follow(*folder, [self = std::weak_ptr(self_)] {
                if (const auto alive = self.lock()) --(*alive)->following_;
            });
        }
    }
    // A step begins only once the folder is as it is at home.
    for (auto& packet : following_ == 0 ? std::exchange(inbound_, {}) : decltype(inbound_){}) {
        if (auto* step = packet.message ? std::get_if<protocol::StartStep>(&*packet.message) : nullptr) adapt(*step);
        is_claimed_ = is_claimed_ || (packet.message && std::holds_alternative<protocol::Claim>(*packet.message));
        port_.deliver(packet);
    }
    for (auto& packet : port_.collect()) pass_up(std::move(packet));
    channel_.act();
}

void TunnelEnd::watch(os::Poller& poller) {
    channel_.watch(poller);
    if (!channel_.is_congested()) port_.watch(poller);
}

} // namespace stint::node
