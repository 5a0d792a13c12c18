#include "node/first_node.hpp"

#include "os/files.hpp"
#include "os/socket.hpp"

#include <algorithm>

namespace stint::node {
namespace {

// A share that is shown by links is really somewhere that only this node has.
std::string as_all_nodes_know_it(const protocol::StartStep& request, const JobSpec& spec) {
    Words known{lookup(request.inheritance.environment, "PWD").value_or(""), spec.work_dir};
    for (const auto& mount : spec.cloud.mounts) known.push_back(mount.path);
    for (const auto& folder : known) {
        const Mount real{os::real_path(folder)};
        if (os::exists(folder) && spec.shares(folder) && real.holds(request.work_dir))
            return folder + request.work_dir.substr(real.path.size());
    }
    return request.work_dir;
}

} // namespace

FirstNode::FirstNode(const NodeSetup& setup, Peers peers, os::Fd listener, const Job& job, FolderSync& files)
    : setup_(&setup), peers_(std::move(peers)), listener_(std::move(listener)), job_(job),
      own_agent_(setup.home().agent_socket(job.id)), files_(&files), router_(*this, job, setup.stand_ins(job)) {
    for (std::uint32_t rank = 1; rank < peers_.links.size(); ++rank) {
        auto theirs = job;
        theirs.placement.node = peers_.hosts[rank];
        peers_.links[rank].send(protocol::Downward(std::move(theirs)));
    }
}

void FirstNode::tell_all(const protocol::Downward& message) {
    for (auto& link : peers_.links) {
        if (link.is_open()) link.send(message);
    }
}

bool FirstNode::is_alone() const { return std::ranges::none_of(peers_.links, &protocol::Channel::is_open); }

bool FirstNode::has_all_files() const {
    return !files_->has_files() || (!are_files_lost_ && finished_.size() + 1 == peers_.links.size());
}

void FirstNode::send(std::uint32_t node, protocol::ToNode packet) {
    if (auto* step = packet.message ? std::get_if<protocol::StartStep>(&*packet.message) : nullptr) {
        auto& folder = step->work_dir = as_all_nodes_know_it(*step, job_.spec);
        // Each node has a folder of its own for what is not shared.
        for (const auto& own : {setup_->folder(), os::real_path(setup_->folder())}) {
            if (node != 0 && Mount{own}.holds(folder)) folder = '.' + folder.substr(own.size());
        }
    }
    if (node == 0) own_agent_.deliver(packet);
    else if (peers_.links[node].is_open()) peers_.links[node].send(protocol::Downward(std::move(packet)));
}

void FirstNode::send_files(const std::set<std::uint32_t>& nodes, const std::function<void()>& done) {
    files_->share([this, nodes, done](const std::string& listing) {
        for (const auto node : nodes) {
            auto& told = shared_[node];
            if (node == 0 || listing.empty() || (told.listing == listing && told.merged == merged_[node])) continue;
            told = {listing, merged_[node]};
            if (peers_.links[node].is_open()) peers_.links[node].send(protocol::Downward(told));
        }
        done();
    });
}

void FirstNode::take_files(std::uint32_t node, protocol::NodeChanges changes) {
    std::ranges::move(changes.warnings, std::back_inserter(changed_.warnings));
    if (changes.is_last) finished_.insert(node);
    if (changes.list.empty()) return;
    files_->merge(fmt("{}-node{}", to_string(job_.id), node), changes.list, [this, node](std::uint64_t serial) {
        if (serial == 0) are_files_lost_ = true;
        else merged_[node] = serial;
    });
}

void FirstNode::take_step(std::uint32_t node, Step part) {
    if (auto whole = router_.take_step(node, std::move(part))) changed_.steps.push_back(std::move(*whole));
}

void FirstNode::watch(os::Poller& poller) {
    poller.on_readable(listener_.get(), [this] {
        while (auto socket = os::accept_from(listener_)) router_.accept(protocol::Channel(std::move(socket)));
    });
    router_.watch(poller);
    const bool congested = router_.is_congested();
    if (!congested) own_agent_.watch(poller);
    for (auto& link : peers_.links) link.watch(poller, !congested);
}

FirstNode::Changes FirstNode::serve() {
    router_.serve();
    for (auto& packet : own_agent_.collect()) router_.take_packet(0, std::move(packet));
    for (std::uint32_t rank = 1; rank < peers_.links.size(); ++rank) {
        while (auto message = peers_.links[rank].take<protocol::Upward>()) {
            if (auto* step = std::get_if<Step>(&*message)) take_step(rank, std::move(*step));
            if (auto* packet = std::get_if<protocol::FromNode>(&*message))
                router_.take_packet(rank, std::move(*packet));
            if (auto* profile = std::get_if<Profile>(&*message)) changed_.profiles.push_back(std::move(*profile));
            if (auto* files = std::get_if<protocol::NodeChanges>(&*message)) take_files(rank, std::move(*files));
        }
        if (!peers_.links[rank].is_open() && !lost_since_) lost_since_ = os::tick();
    }
    return std::exchange(changed_, {});
}

} // namespace stint::node
