#include "agent/step_router.hpp"

#include "agent/task_command.hpp"
#include "core/overloaded.hpp"
#include "dialects/slurm/job_setting.hpp"

#include <algorithm>

namespace stint::agent {

void StepRouter::Session::pass_on(const protocol::FromAgent& message) {
    if (starting == 0) srun.send(message);
    else held.push_back(message);
}

// At the pace of the slowest node, or its input would pile up in memory.
void StepRouter::Session::note_input_taken(std::uint32_t node, bool is_read) {
    has_reader = has_reader || is_read;
    if (taking_input.erase(node) != 0 && taking_input.empty() && has_reader) pass_on(protocol::InputWanted{});
}

void StepRouter::accept(protocol::Channel srun, std::optional<protocol::StartStep> request) {
    const auto stream = next_stream_++;
    sessions_[stream].srun = std::move(srun);
    if (request) obey(stream, sessions_[stream], std::move(*request));
}

void StepRouter::send_to_parts(std::uint32_t stream, Session& session,
                               const std::optional<protocol::ToAgent>& message) {
    for (const auto node : session.nodes) {
        if (session.unsent) session.unsent->emplace_back(node, protocol::ToNode{stream, message});
        else nodes_->send(node, {stream, message});
    }
}

void StepRouter::send_unsent(std::uint32_t stream) {
    const auto found = sessions_.find(stream);
    if (found == sessions_.end()) return;
    auto packets = std::exchange(found->second.unsent, std::nullopt);
    for (auto& [node, packet] : std::move(packets).value_or(decltype(packets)::value_type{}))
        nodes_->send(node, std::move(packet));
}

std::optional<std::string> StepRouter::common_path(const protocol::StartStep& request, StepId id,
                                                   const std::string& pattern) const {
    const auto path = [&](std::uint32_t task) {
        auto job = job_;
        job.placement.node = hosts()[task];
        return slurm::expand_file_name(pattern, job, id, task, request.work_dir);
    };
    if (pattern.empty() || path(0) != path(1)) return std::nullopt;
    return lookup(stand_ins_, plain_path(path(0))).value_or(path(0));
}

// If each node emptied a file that they share, one could wipe out another's first lines.
Words StepRouter::empty_common_files(const protocol::StartStep& request, StepId id) const {
    const auto& streams = request.streams;
    Words emptied;
    for (const auto& pattern : {streams.output, streams.error}) {
        const auto path = streams.append ? std::nullopt : common_path(request, id, pattern);
        if (!path) continue;
        (void)open_output(*path, false); // the tasks say so, if it cannot be opened
        emptied.push_back(pattern);
    }
    return emptied;
}

Result<> StepRouter::begin(std::uint32_t stream, Session& session, protocol::StartStep request) {
    std::vector<std::uint32_t> load(hosts().size());
    for (const auto& [id, parts] : steps_) {
        for (const auto& share : parts.shares) load[share.node] += share.tasks;
    }
    auto shares = TRY(lay_out(request, hosts(), load));
    const auto id = numbers_.next(request);
    std::uint32_t tasks = 0;
    for (const auto& share : shares) tasks += share.tasks;
    session.has_other_nodes = std::ranges::any_of(shares, [](const NodeShare& share) { return share.node != 0; });
    if (session.has_other_nodes && !nodes_->share_a_disk())
        session.output = TRY(StepOutput::take_over(
            request, [&](const std::string& pattern) { return common_path(request, id, pattern); }, tasks));
    const auto emptied = empty_common_files(request, id);
    auto parts = divide(request, id, hosts(), shares);
    for (auto& start : parts) {
        if (start.part) start.part->emptied = emptied;
    }
    session.step = id;
    session.starting = parts.size();
    session.kill_on_bad_exit = request.kill_on_bad_exit;
    session.started = {.step = {.id = id, .name = request.name, .tasks = tasks}};
    auto& unsent = session.unsent.emplace();
    for (std::size_t at = 0; at < parts.size(); ++at) {
        const auto node = shares[at].node;
        session.parts.push_back(node);
        session.nodes.insert(node);
        session.started.task_nodes.insert(session.started.task_nodes.end(), shares[at].tasks, hosts()[node]);
        unsent.emplace_back(node, protocol::ToNode{stream, std::move(parts[at])});
    }
    if (request.is_recorded) steps_[id].shares = std::move(shares);
    if (session.has_other_nodes) nodes_->send_files(session.nodes, [this, stream] { send_unsent(stream); });
    else send_unsent(stream);
    return {};
}

void StepRouter::obey(std::uint32_t stream, Session& session, protocol::ToAgent message) {
    if (auto* request = std::get_if<protocol::StartStep>(&message); request != nullptr && !session.step) {
        if (const auto begun = begin(stream, session, std::move(*request)); !begun)
            session.srun.send(protocol::FromAgent(begun.error()));
        return;
    }
    if (const auto* input = std::get_if<protocol::Input>(&message); input != nullptr && !input->bytes.empty()) {
        session.taking_input = session.nodes;
        session.has_reader = false;
    }
    send_to_parts(stream, session, message);
}

void StepRouter::abort(std::uint32_t stream, Session& session, const protocol::Abort& failure) {
    if (std::exchange(session.is_aborted, true)) return;
    session.pass_on(failure);
    send_to_parts(stream, session, failure);
}

void StepRouter::settle_gathers(std::uint32_t stream, Session& session) {
    std::erase_if(session.gathers, [&](const auto& entry) {
        const auto& [key, by_node] = entry;
        const auto& chosen = by_node.begin()->second.parts;
        bool is_whole = true;
        for (std::uint32_t part = 0; const auto node : session.parts) {
            const bool takes_part = chosen.empty() || std::ranges::contains(chosen, part);
            ++part;
            if (!takes_part || by_node.contains(node)) continue;
            is_whole = false;
            if (!session.nodes.contains(node))
                abort(stream, session,
                      {session.worst.ok() ? ExitStatus{.code = 1} : session.worst,
                       fmt("the tasks on {} have ended, and MPI ranks on other nodes wait for them", hosts()[node])});
        }
        if (!is_whole) return false;
        protocol::Gathered all{key};
        for (const auto& [node, contribution] : by_node) all.bytes += contribution.bytes;
        for (const auto& [node, contribution] : by_node) nodes_->send(node, {stream, all});
        return true;
    });
}

void StepRouter::end_part(std::uint32_t stream, Session& session, std::uint32_t node) {
    session.nodes.erase(node);
    nodes_->send(node, {stream, std::nullopt});
    session.note_input_taken(node, false);
    settle_gathers(stream, session);
    if (!session.nodes.empty()) return;
    const auto say = [this, stream, written = session.output.close()] {
        if (const auto found = sessions_.find(stream); found != sessions_.end())
            found->second.srun.send(written ? protocol::FromAgent(protocol::StepEnded{}) : written.error());
    };
    if (session.has_other_nodes) nodes_->await_files(say);
    else say();
}

void StepRouter::take_packet(std::uint32_t node, protocol::FromNode packet) {
    const auto stream = packet.stream;
    const auto found = sessions_.find(stream);
    if (found == sessions_.end() || !found->second.nodes.contains(node)) return;
    auto& session = found->second;
    const auto message = std::move(packet.message).value_or(Error{Fault::AlreadyFinished, "the job has ended"});
    std::visit(Overloaded{[&](const Error&) { session.srun.send(message); },
                          [&](protocol::StepQueued) {
                              if (!std::exchange(session.told_queued, true)) session.srun.send(message);
                          },
                          [&](const protocol::StepStarted&) {
                              if (--session.starting != 0) return;
                              session.pass_on(session.started);
                              for (const auto& held : std::exchange(session.held, {})) session.pass_on(held);
                          },
                          [&](protocol::InputWanted wanted) { session.note_input_taken(node, wanted.has_reader); },
                          [&](const protocol::TaskEnded& ended) {
                              session.pass_on(message);
                              session.worst = worse(session.worst, ended.exit);
                              if (session.kill_on_bad_exit && !ended.exit.ok())
                                  send_to_parts(stream, session, protocol::StopStep{});
                          },
                          [&](protocol::StepEnded) { end_part(stream, session, node); },
                          [&](const protocol::Output& output) {
                              if (!session.output.write(output)) session.pass_on(message);
                          },
                          [&](const protocol::Gather& contribution) {
                              session.gathers[contribution.key][node] = contribution;
                              settle_gathers(stream, session);
                          },
                          [&](const protocol::Abort& failure) { abort(stream, session, failure); },
                          [&](const auto&) { session.pass_on(message); }},
               message);
}

std::optional<Step> StepRouter::take_step(std::uint32_t node, Step part) {
    if (part.id == StepId::Batch) {
        part.hosts = {hosts()[0]};
        return part;
    }
    const auto found = steps_.find(part.id);
    if (found == steps_.end()) return std::nullopt;
    auto& [shares, by_node] = found->second;
    by_node[node] = std::move(part);
    if (by_node.size() < shares.size()) return std::nullopt;
    auto whole = merge(by_node, hosts());
    if (whole.ended) steps_.erase(found);
    return whole;
}

void StepRouter::serve() {
    for (auto& [stream, session] : sessions_) {
        while (auto message = session.srun.take<protocol::ToAgent>()) obey(stream, session, std::move(*message));
        if (session.srun.is_open()) continue;
        send_to_parts(stream, session, std::nullopt);
        // A part that was still waiting will never be on record.
        if (session.step && session.starting != 0) steps_.erase(*session.step);
    }
    std::erase_if(sessions_, [](const auto& session) { return !session.second.srun.is_open(); });
}

void StepRouter::watch(os::Poller& poller) {
    for (auto& [stream, session] : sessions_) session.srun.watch(poller);
}

bool StepRouter::is_congested() const {
    return std::ranges::any_of(sessions_, [](const auto& session) { return session.second.srun.is_congested(); });
}

void StepRouter::flush(Duration patience) {
    for (auto& [stream, session] : sessions_) session.srun.flush(patience);
}

} // namespace stint::agent
