#include "node/conductor.hpp"

#include "agent/task_command.hpp"
#include "core/overloaded.hpp"
#include "dialects/slurm/job_setting.hpp"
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

Conductor::Conductor(const Station& station, Crew crew, os::Fd listener, const Job& job, FolderSync& files)
    : station_(&station), crew_(std::move(crew)), listener_(std::move(listener)), job_(job),
      own_agent_(station.home().agent_socket(job.id)), files_(&files) {
    for (std::uint32_t rank = 1; rank < crew_.links.size(); ++rank) {
        auto theirs = job;
        theirs.placement.node = crew_.hosts[rank];
        crew_.links[rank].send(protocol::Downward(std::move(theirs)));
    }
}

void Conductor::tell_all(const protocol::Downward& message) {
    for (auto& link : crew_.links) {
        if (link.is_open()) link.send(message);
    }
}

bool Conductor::is_alone() const { return std::ranges::none_of(crew_.links, &protocol::Channel::is_open); }

bool Conductor::has_all_files() const {
    return !files_->has_files() || (!are_files_lost_ && finished_.size() + 1 == crew_.links.size());
}

void Conductor::send(std::uint32_t node, const protocol::ToNode& parcel) {
    if (node == 0) own_agent_.deliver(parcel);
    else if (crew_.links[node].is_open()) crew_.links[node].send(protocol::Downward(parcel));
}

void Conductor::send_to_parts(std::uint32_t stream, Session& session, const std::optional<protocol::ToAgent>& message) {
    for (const auto node : session.nodes) {
        if (session.unsent) session.unsent->emplace_back(node, protocol::ToNode{stream, message});
        else send(node, {stream, message});
    }
}

void Conductor::send_unsent(std::uint32_t stream, const std::string& listing) {
    const auto found = sessions_.find(stream);
    if (found == sessions_.end()) return;
    auto& session = found->second;
    for (const auto node : session.nodes) {
        auto& told = shared_[node];
        if (node == 0 || listing.empty() || (told.listing == listing && told.merged == merged_[node])) continue;
        told = {listing, merged_[node]};
        if (crew_.links[node].is_open()) crew_.links[node].send(protocol::Downward(told));
    }
    const auto parcels = std::exchange(session.unsent, std::nullopt);
    for (const auto& [node, parcel] : parcels.value_or(decltype(parcels)::value_type{})) send(node, parcel);
}

void Conductor::end_step(std::uint32_t stream, Session& session) {
    const auto written = session.output.close();
    const auto say = [this, stream, written] {
        if (const auto found = sessions_.find(stream); found != sessions_.end())
            found->second.srun.send(written ? protocol::FromAgent(protocol::StepEnded{}) : written.error());
    };
    if (session.has_other_nodes) files_->after_all(say);
    else say();
}

void Conductor::take_files(std::uint32_t node, protocol::NodeChanges changes) {
    std::ranges::move(changes.warnings, std::back_inserter(changed_.warnings));
    if (changes.is_last) finished_.insert(node);
    if (changes.list.empty()) return;
    files_->merge(fmt("{}-node{}", to_string(job_.id), node), changes.list, [this, node](std::uint64_t serial) {
        if (serial == 0) are_files_lost_ = true;
        else merged_[node] = serial;
    });
}

std::optional<std::string> Conductor::common_path(const protocol::StartStep& request, StepId id,
                                                  const std::string& pattern) const {
    const auto path = [&](std::uint32_t task) {
        auto job = job_;
        job.placement.node = crew_.hosts[task];
        return slurm::expand_file_name(pattern, job, id, task, request.work_dir);
    };
    if (pattern.empty() || path(0) != path(1)) return std::nullopt;
    return lookup(station_->stand_ins(job_), plain_path(path(0))).value_or(path(0));
}

// If each node emptied a file that they share, one could wipe out another's first lines.
Words Conductor::empty_common_files(const protocol::StartStep& request, StepId id) const {
    const auto& streams = request.streams;
    Words emptied;
    for (const auto& pattern : {streams.output, streams.error}) {
        const auto path = streams.append ? std::nullopt : common_path(request, id, pattern);
        if (!path) continue;
        (void)agent::open_output(*path, false);
        emptied.push_back(pattern);
    }
    return emptied;
}

Result<> Conductor::begin(std::uint32_t stream, Session& session, protocol::StartStep request) {
    std::vector<std::uint32_t> load(crew_.hosts.size());
    for (const auto& [id, parts] : steps_) {
        for (const auto& share : parts.shares) load[share.node] += share.tasks;
    }
    auto shares = TRY(lay_out(request, crew_.hosts, load));
    const StepId id{next_step_++};
    request.work_dir = as_all_nodes_know_it(request, job_.spec);
    session.has_other_nodes = std::ranges::any_of(shares, [](const NodeShare& share) { return share.node != 0; });
    if (session.has_other_nodes && !job_.spec.shares("/")) {
        std::uint32_t tasks = 0;
        for (const auto& share : shares) tasks += share.tasks;
        session.output = TRY(StepOutput::take_over(
            request, [&](const std::string& pattern) { return common_path(request, id, pattern); }, tasks));
    }
    const auto emptied = empty_common_files(request, id);
    auto parts = divide(request, id, crew_.hosts, shares);
    for (auto& start : parts) {
        if (start.part) start.part->emptied = emptied;
    }
    session.step = id;
    session.starting = parts.size();
    session.kill_on_bad_exit = request.kill_on_bad_exit;
    session.started = {
        .step = {.id = id, .name = request.name, .tasks = parts[0].part.value_or(protocol::StepPart{}).all_tasks()}};
    auto& unsent = session.unsent.emplace();
    for (std::size_t at = 0; at < parts.size(); ++at) {
        const auto node = shares[at].node;
        // Each node has a folder of its own for what is not shared.
        for (const auto& own : {station_->folder(), os::real_path(station_->folder())}) {
            if (auto& folder = parts[at].work_dir; node != 0 && Mount{own}.holds(folder))
                folder = '.' + folder.substr(own.size());
        }
        session.nodes.insert(node);
        session.started.task_nodes.insert(session.started.task_nodes.end(), shares[at].tasks, crew_.hosts[node]);
        unsent.emplace_back(node, protocol::ToNode{stream, std::move(parts[at])});
    }
    steps_[id].shares = std::move(shares);
    if (session.has_other_nodes) files_->share(std::bind_front(&Conductor::send_unsent, this, stream));
    else send_unsent(stream, "");
    return {};
}

void Conductor::serve_srun(std::uint32_t stream, Session& session) {
    while (auto message = session.srun.take<protocol::ToAgent>()) {
        if (auto* request = std::get_if<protocol::StartStep>(&*message); request != nullptr && !session.step) {
            if (const auto begun = begin(stream, session, std::move(*request)); !begun)
                session.srun.send(protocol::FromAgent(begun.error()));
        } else {
            session.input_awaited = session.input_awaited || std::holds_alternative<protocol::Input>(*message);
            send_to_parts(stream, session, message);
        }
    }
    if (session.srun.is_open()) return;
    send_to_parts(stream, session, std::nullopt);
    // A part that was still waiting will never be on record.
    if (session.step && session.starting != 0) steps_.erase(*session.step);
}

void Conductor::take_parcel(std::uint32_t node, protocol::FromNode parcel) {
    const auto found = sessions_.find(parcel.stream);
    if (found == sessions_.end() || !found->second.nodes.contains(node)) return;
    auto& session = found->second;
    const auto pass_on = [&](const protocol::FromAgent& message) {
        if (session.starting == 0) session.srun.send(message);
        else session.held.push_back(message);
    };
    const auto message = std::move(parcel.message).value_or(Error{Fault::AlreadyFinished, "the job has ended"});
    std::visit(Overloaded{[&](const Error&) { session.srun.send(message); },
                          [&](protocol::StepQueued) {
                              if (!std::exchange(session.told_queued, true)) session.srun.send(message);
                          },
                          [&](const protocol::StepStarted&) {
                              if (--session.starting != 0) return;
                              pass_on(session.started);
                              for (const auto& held : std::exchange(session.held, {})) pass_on(held);
                          },
                          [&](protocol::InputWanted) {
                              if (std::exchange(session.input_awaited, false)) pass_on(message);
                          },
                          [&](const protocol::TaskEnded& ended) {
                              pass_on(message);
                              if (session.kill_on_bad_exit && !ended.exit.ok())
                                  send_to_parts(parcel.stream, session, protocol::StopStep{});
                          },
                          [&](protocol::StepEnded) {
                              session.nodes.erase(node);
                              send(node, {parcel.stream, std::nullopt});
                              if (session.nodes.empty()) end_step(parcel.stream, session);
                          },
                          [&](const protocol::Output& output) {
                              if (!session.output.write(output)) pass_on(message);
                          },
                          [&](const auto&) { pass_on(message); }},
               message);
}

void Conductor::take_step(std::uint32_t node, Step part) {
    const auto found = steps_.find(part.id);
    if (part.id == StepId::Batch) {
        part.hosts = {crew_.hosts[0]};
        changed_.steps.push_back(part);
    }
    if (found == steps_.end()) return;
    auto& [shares, by_node] = found->second;
    by_node[node] = std::move(part);
    if (by_node.size() < shares.size()) return;
    std::vector<Step> parts;
    Words hosts;
    for (const auto& [rank, known] : by_node) {
        parts.push_back(known);
        hosts.push_back(crew_.hosts[rank]);
    }
    changed_.steps.push_back(merge(parts, hosts));
    if (changed_.steps.back().ended) steps_.erase(found);
}

void Conductor::watch(os::Poller& poller) {
    poller.on_readable(listener_.get(), [this] {
        while (auto socket = os::accept_from(listener_))
            sessions_[next_stream_++].srun = protocol::Channel(std::move(socket));
    });
    bool congested = false;
    for (auto& [stream, session] : sessions_) {
        session.srun.watch(poller);
        congested = congested || session.srun.is_congested();
    }
    if (!congested) own_agent_.watch(poller);
    for (auto& link : crew_.links) link.watch(poller, !congested);
}

Conductor::Changes Conductor::serve() {
    for (auto& [stream, session] : sessions_) serve_srun(stream, session);
    std::erase_if(sessions_, [](const auto& session) { return !session.second.srun.is_open(); });
    for (auto& parcel : own_agent_.collect()) take_parcel(0, std::move(parcel));
    for (std::uint32_t rank = 1; rank < crew_.links.size(); ++rank) {
        while (auto message = crew_.links[rank].take<protocol::Upward>()) {
            if (auto* step = std::get_if<Step>(&*message)) take_step(rank, std::move(*step));
            if (auto* parcel = std::get_if<protocol::FromNode>(&*message)) take_parcel(rank, std::move(*parcel));
            if (auto* profile = std::get_if<Profile>(&*message)) changed_.profiles.push_back(std::move(*profile));
            if (auto* files = std::get_if<protocol::NodeChanges>(&*message)) take_files(rank, std::move(*files));
        }
        if (!crew_.links[rank].is_open() && !lost_since_) lost_since_ = os::tick();
    }
    return std::exchange(changed_, {});
}

} // namespace stint::node
