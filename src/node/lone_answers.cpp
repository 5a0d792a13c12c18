#include "node/lone_answers.hpp"

#include "core/limits.hpp"
#include "core/overloaded.hpp"

namespace stint::node {
namespace {

bool is_named(const Job& job, const std::vector<JobRef>& refs) {
    return refs.empty() || std::ranges::any_of(refs, [&](const JobRef& ref) { return ref.covers(job); });
}

protocol::Reply list_alone(const protocol::ListJobs& request, std::vector<Job> jobs) {
    std::erase_if(jobs, [&](const Job& job) {
        return !is_named(job, request.jobs) ||
               (job.ended && (!request.with_recent || *job.ended < os::now() - limits::finished_job_age));
    });
    return pack(jobs);
}

protocol::Reply history_alone(const protocol::History& request, const std::vector<Job>& jobs) {
    protocol::HistoryPage page;
    for (const auto& job : jobs) {
        if (is_named(job, request.jobs) &&
            (request.names.empty() || std::ranges::contains(request.names, job.spec.name)) &&
            (!job.ended || job.ended > request.since))
            page.runs.push_back({job});
    }
    return page;
}

Cluster cluster_of(const protocol::Offer& own) {
    auto partition = own.terms.partition;
    const auto& machine = partition.machine;
    while (partition.nodes.size() < own.terms.nodes)
        partition.nodes.push_back({.name = fmt("{}-{}", partition.name, partition.nodes.size()),
                                   .cpus = machine.cpus,
                                   .memory = machine.memory,
                                   .gpus = machine.gpus});
    return {own.job.spec.cluster, {std::move(partition)}, own.kill_wait};
}

} // namespace

protocol::PackedJobs pack(const std::vector<Job>& jobs) {
    protocol::PackedJobs packed;
    for (const auto& job : jobs) {
        protocol::encode_to(packed.bytes, job);
        protocol::encode_to(packed.bytes, job.reason);
    }
    return packed;
}

bool is_cancellation(const protocol::Request& request) {
    const auto* const control = std::get_if<protocol::Control>(&request);
    return control != nullptr && std::get_if<event::Cancel>(std::get_if<Event>(&control->action)) != nullptr;
}

Result<std::vector<protocol::Reply>> answer_alone(const protocol::Request& request, ClusterView& view,
                                                  const protocol::Offer& own) {
    using protocol::Reply;
    TRY(view.refresh());
    const auto& spec = own.job.spec;
    const Error away{Fault::System,
                     "the controller does not answer, and without it a job can only submit, list and cancel jobs"};
    const protocol::Notice notice{
        "the controller does not answer, so this goes by the jobs that this job's workers know", true};
    if (is_cancellation(request)) {
        const auto& refs = std::get<protocol::Control>(request).jobs;
        for (const auto& ref : refs) TRY(view.cancel(ref));
        return std::vector<Reply>{notice, protocol::Refusals{std::vector<std::optional<Error>>(refs.size())}};
    }
    auto reply =
        std::visit(Overloaded{[&](const protocol::ListJobs& list) { return list_alone(list, view.jobs()); },
                              [&](const protocol::History& history) { return history_alone(history, view.jobs()); },
                              [&](const protocol::Describe&) { return Reply(cluster_of(own)); },
                              [&](const protocol::ListAccounts&) {
                                  return Reply(protocol::Accounts{{spec.account}, spec.cluster, {spec.cluster}});
                              },
                              [&](const protocol::Locate& locate) {
                                  const auto jobs = view.jobs();
                                  const auto found = std::ranges::find(
                                      jobs, locate.name, [](const Job& job) { return job.handover.name; });
                                  return found == jobs.end() ? Reply(away) : Reply(*found);
                              },
                              [&](const auto&) { return Reply(away); }},
                   request);
    return std::vector<Reply>{notice, std::move(reply)};
}

} // namespace stint::node
