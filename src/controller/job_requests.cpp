#include "controller/job_requests.hpp"

#include "os/socket.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::controller {
void JobRequests::forward(Open& open, Instant now) {
    using namespace protocol;
    const auto& content = open.request.content;
    const auto envelope = decode<Envelope>(content.envelope);
    auto request = envelope && envelope->build == build ? decode<Request>(envelope->request) : std::nullopt;
    // With no reply, the node answers as well as it can.
    if (!request || now > content.expires.value_or(now)) return;
    if (!is_open_to_jobs(*request)) {
        open.replies.emplace_back(Error{Fault::System, "that is not possible inside a job"});
        return;
    }
    auto sockets = os::socket_pair();
    if (!sockets) return;
    auto& [ours, theirs] = *sockets;
    open.server.emplace(std::move(ours));
    const auto& site = open.engine->site();
    const auto* const offer = open.engine->offer_named(open.request.service, open.request.offer);
    forward_(std::move(theirs), std::move(*request),
             {.cluster = offer != nullptr ? offer->record.job.spec.cluster : site.cluster,
              .workspace = site.workspace,
              .engine = open.engine,
              .is_from_node = true});
}

void JobRequests::take(Instant now) {
    // A submission must not be refused for a fault that will be mended.
    if (!config_->health()) return;
    for (auto* engine : engines_->remotes()) {
        auto requests = engine->collect_requests();
        // Ids ascend, so a job comes after those that it waits for, and before what was asked about it.
        std::ranges::stable_sort(requests, {}, [](const auto& request) {
            const auto& offer = request.content.submitted;
            return std::pair(!offer, offer ? offer->job.id : JobId{});
        });
        for (auto& request : requests) {
            auto& open = open_.emplace_back(engine, std::move(request));
            if (!open.request.content.submitted) {
                forward(open, now);
                continue;
            }
            auto accepted = dispatcher_->submit_from_node(*engine, open.request, now);
            if (!accepted) os::log("a job's submission was refused: " + accepted.error().what);
            open.replies.push_back(accepted ? protocol::Reply(std::move(*accepted)) : accepted.error());
        }
    }
}

void JobRequests::conclude(bool committed) {
    open_.remove_if([&](Open& open) {
        if (open.server) {
            open.server->read();
            while (auto reply = open.server->take<protocol::Reply>()) open.replies.push_back(std::move(*reply));
            if (open.server->is_open()) return false;
        }
        open.engine->answer(open.request, committed ? std::optional(protocol::encode(open.replies)) : std::nullopt);
        return true;
    });
}

void JobRequests::watch(os::Poller& poller) {
    for (auto& open : open_) {
        if (open.server) open.server->watch(poller);
    }
}

} // namespace stint::controller
