#include "engines/remote/tunnels.hpp"

#include "engines/remote/refresh.hpp"
#include "offers/exports.hpp"
#include "os/files.hpp"
#include "os/socket.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

constexpr auto unused_tunnel_life = std::chrono::minutes(1);
// A node sends all that it has before it reports a job's end, so this is only for reading it.
constexpr auto last_frames_patience = Seconds(5);

// As for the job itself.
void withhold_from(protocol::StartStep& step, const JobSpec& spec) {
    if (step.terminal) step.named_variables.emplace_back("TERM");
    offers::withhold(step.inheritance, step.named_variables, spec);
}

// They are for a shell on this machine, which a node must not be able to steer.
void keep_job_variables(Environment& variables, const std::string& socket) {
    std::erase_if(variables, [](const auto& variable) {
        return std::ranges::none_of(std::array{"SLURM_", "PBS_", "LSB_", "LS_"},
                                    [&](const char* prefix) { return variable.first.starts_with(prefix); }) ||
               variable.first.ends_with("PROLOG") || variable.first.ends_with("EPILOG") ||
               variable.first == "SLURM_CONF";
    });
    variables[protocol::agent_variable] = socket;
}

} // namespace

bool Tunnels::Tunnel::is_congested() const {
    return incoming.size() > 256 ||
           std::ranges::any_of(streams, [](const auto& stream) { return stream.second.is_congested(); });
}

void Tunnels::open(const Job& job) {
    auto& tunnel = tunnels_[job.id];
    tunnel.used = os::tick();
    if (!tunnel.word.empty()) return;
    tunnel.job = job;
    has_changed_ = true;
    tunnel.word = os::random_word();
    offers_->set_tunnel(job.handover.name, job.task.value_or(0), tunnel.word);
}

bool Tunnels::listens(JobId job) const {
    const auto found = tunnels_.find(job);
    return found != tunnels_.end() && found->second.listener;
}

void Tunnels::pass_down(Tunnel& tunnel, const SharedBackend& backend) {
    const auto& spec = tunnel.job.spec;
    auto& channel = *tunnel.channel; // NOLINT(bugprone-unchecked-optional-access)
    for (auto& [number, stream] : tunnel.streams) {
        while (auto message = stream.take<protocol::ToAgent>()) tunnel.outgoing.push_back({number, std::move(message)});
        if (!stream.is_open()) tunnel.outgoing.push_back({number, std::nullopt});
    }
    std::erase_if(tunnel.streams, [](const auto& stream) { return !stream.second.is_open(); });
    for (; !tunnel.outgoing.empty() && !tunnel.upload.is_busy(); tunnel.outgoing.pop_front()) {
        auto& packet = tunnel.outgoing.front();
        auto* const step = packet.message ? std::get_if<protocol::StartStep>(&*packet.message) : nullptr;
        // Whoever holds an allocation edits and runs again, so each step gets the folder as it is.
        const auto source =
            step != nullptr && !spec.is_batch() && spec.cloud.mover == DataMover::Sync ? source_of(spec) : std::nullopt;
        if (source && !std::exchange(tunnel.has_fresh_folder, false)) {
            const auto* const offer = offers_->find(tunnel.job.handover.name);
            const auto home =
                offer != nullptr && offer->record.shares.contains(0) ? offer->record.shares.at(0).delivered_changes : 0;
            return tunnel.upload.start(
                *threads_,
                [backend, source = *source] -> Result<projects::Snapshot> {
                    projects::TransferProgress progress;
                    return projects::upload(*TRY(backend->files()), source, progress);
                },
                [&tunnel, &channel, home](const Result<projects::Snapshot>& snapshot) {
                    tunnel.has_fresh_folder = snapshot.has_value();
                    if (snapshot && !snapshot->listing.empty())
                        channel.send(
                            protocol::encode(protocol::Downward(protocol::SharedFolder{snapshot->listing, home})));
                    if (snapshot) return;
                    // It must not run on old files in silence.
                    const auto stream = tunnel.streams.find(tunnel.outgoing.front().stream);
                    if (stream != tunnel.streams.end())
                        stream->second.send(protocol::FromAgent(
                            Error{Fault::System, "the folder cannot be sent: " + snapshot.error().what}));
                    tunnel.outgoing.pop_front();
                });
        }
        if (step != nullptr) withhold_from(*step, spec);
        channel.send(protocol::encode(protocol::Downward(std::move(packet))));
    }
}

void Tunnels::pass_up(Tunnel& tunnel) {
    for (; !tunnel.incoming.empty(); tunnel.incoming.pop_front()) {
        auto& message = tunnel.incoming.front();
        // A step's results are here by the time its command returns.
        if (const auto* saved = std::get_if<protocol::NodeChanges>(&message);
            saved != nullptr && !offers_->is_delivered({tunnel.job.handover.name, 0, saved->serial, saved->list}))
            return;
        auto* const packet = std::get_if<protocol::FromNode>(&message);
        const auto stream = packet != nullptr ? tunnel.streams.find(packet->stream) : tunnel.streams.end();
        if (stream == tunnel.streams.end()) continue;
        if (packet->message) {
            if (auto* granted = std::get_if<protocol::Granted>(&*packet->message))
                keep_job_variables(granted->variables, host_->agent_socket(tunnel.job.id));
            stream->second.send(*packet->message);
        } else if (stream->second.unsent() != 0 && stream->second.is_open()) {
            return;
        } else {
            tunnel.streams.erase(stream);
        }
    }
}

bool Tunnels::serve(Tunnel& tunnel, const SharedBackend& backend) {
    const auto& name = tunnel.job.handover.name;
    const auto jobs = host_->queued_as(name);
    const auto job = std::ranges::find(jobs, tunnel.job.id, &Job::id);
    if (job != jobs.end() && is_active((*job)->state) && !tunnel.channel) {
        auto listener = os::listen_at(host_->agent_socket(tunnel.job.id));
        if (!logged(listener)) return false;
        tunnel.listener = std::move(*listener);
        const auto mail = backend->mail();
        tunnel.channel.emplace(
            *threads_, [backend] { return backend->store(); },
            offers::StoreChannel::Ends{mail.tunnel(name, tunnel.word, "down"), mail.tunnel(name, tunnel.word, "up"),
                                       true});
    }
    if (!tunnel.channel) return job != jobs.end();
    for (const auto& bytes : tunnel.channel->take()) {
        if (auto message = protocol::decode<protocol::Upward>(bytes)) tunnel.incoming.push_back(std::move(*message));
    }
    pass_up(tunnel);
    pass_down(tunnel, backend);
    tunnel.channel->act(!tunnel.is_congested());
    const auto now = os::tick();
    const bool runs = job != jobs.end() && is_active((*job)->state);
    if ((runs && !tunnel.streams.empty()) || !tunnel.incoming.empty() || tunnel.is_congested()) tunnel.used = now;
    if (tunnel.upload.is_busy()) return true;
    if (runs) return !tunnel.job.spec.is_batch() || now < tunnel.used + unused_tunnel_life;
    return !tunnel.streams.empty() && now < std::max(tunnel.used, tunnel.channel->last_heard()) + last_frames_patience;
}

void Tunnels::act(const SharedBackend& backend) {
    for (auto next = tunnels_.begin(); next != tunnels_.end();) {
        const auto entry = next++;
        if (serve(entry->second, backend)) continue;
        const auto& job = entry->second.job;
        if (entry->second.listener) os::remove_file(host_->agent_socket(job.id));
        offers_->set_tunnel(job.handover.name, job.task.value_or(0), "");
        tunnels_.erase(entry);
        has_changed_ = true;
    }
}

void Tunnels::watch(os::Poller& poller) {
    if (std::exchange(has_changed_, false)) poller.wake_after({});
    for (auto& [id, tunnel] : tunnels_) {
        if (!tunnel.channel) continue;
        poller.on_readable(tunnel.listener.get(), [&tunnel] {
            while (auto socket = os::accept_from(tunnel.listener))
                tunnel.streams.emplace(tunnel.next_stream++, protocol::Channel(std::move(socket))).first->second.read();
        });
        tunnel.channel->watch(poller, !tunnel.is_congested());
        for (auto& [number, stream] : tunnel.streams) stream.watch(poller, !tunnel.channel->is_congested());
    }
}

} // namespace stint::engines::remote
