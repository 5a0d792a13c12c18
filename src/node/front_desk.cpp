#include "node/front_desk.hpp"

#include "os/socket.hpp"

namespace stint::node {
namespace {

std::unexpected<Error> out_of_reach(std::string_view what) {
    return fail(
        Fault::System,
        fmt("{} is not possible inside a job on Azure or on a Slurm cluster, whose node cannot reach the controller",
            what),
        "a job can run srun, and show, signal, cancel or requeue itself; chain jobs with --dependency");
}

bool is_done_here(const protocol::Action& action) {
    const auto* event = std::get_if<Event>(&action);
    const auto* requeue = std::get_if<event::Requeue>(event);
    return event == nullptr || std::holds_alternative<event::Cancel>(*event) || (requeue != nullptr && !requeue->hold);
}

} // namespace

void FrontDesk::watch(os::Poller& poller) {
    poller.on_readable(listener_.get(), [this] {
        while (auto socket = os::accept_from(listener_)) callers_.emplace_back(std::move(socket));
    });
    for (auto& caller : callers_) caller.watch(poller);
}

void FrontDesk::serve() {
    for (auto& caller : callers_) {
        const auto envelope = caller.take<protocol::Envelope>();
        if (!envelope) continue;
        const auto request = envelope->version == protocol::version
                                 ? protocol::decode<protocol::Request>(envelope->request)
                                 : std::nullopt;
        const auto reply = request ? answer(*request)
                                   : fail(Fault::System, "this command is from another version than the job's agent");
        caller.send(reply ? *reply : protocol::Reply(reply.error()));
    }
    callers_.remove_if([](const protocol::Channel& caller) { return !caller.is_open(); });
}

Result<std::vector<Job>> FrontDesk::find(const JobRef& ref) const {
    auto jobs = jobs_.find(ref);
    if (jobs.empty()) return out_of_reach("asking about another job, or from any node but the first,");
    return jobs;
}

Result<protocol::Reply> FrontDesk::answer(const protocol::Request& request) const {
    if (const auto* control = std::get_if<protocol::Control>(&request)) {
        if (!is_done_here(control->action)) return out_of_reach("holding, suspending or updating a job");
        protocol::Refusals refusals;
        for (const auto& ref : control->jobs) {
            Result<> result = fail(Fault::UnknownJob, "there is no such job");
            for (const auto& job : TRY(find(ref))) {
                if (auto done = jobs_.act(job, control->action); !result) result = std::move(done);
            }
            refusals.by_job.push_back(result ? std::nullopt : std::optional(result.error()));
        }
        return refusals;
    }
    if (const auto* list = std::get_if<protocol::ListJobs>(&request); list != nullptr && !list->jobs.empty()) {
        protocol::PackedJobs packed;
        for (const auto& ref : list->jobs) {
            for (auto& job : TRY(find(ref))) {
                job.spec.cloud.workspace.clear(); // its agent is at hand
                protocol::encode_to(packed.bytes, job);
                protocol::encode_to(packed.bytes, job.reason);
            }
        }
        return packed;
    }
    return out_of_reach(std::holds_alternative<protocol::Submit>(request) ? "submitting a job" : "this listing");
}

} // namespace stint::node
