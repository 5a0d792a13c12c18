#include "cli/jobs.hpp"

#include "dialects/all/settings.hpp"

#include <algorithm>
#include <csignal>

namespace stint::cli {
namespace {

void translate(Job& job, Viewer viewer) {
    if (viewer && job.spec.dialect != viewer && job.spec.is_batch()) job.spec.streams = dialects::stream_paths(job);
}

} // namespace

bool passes(const Words& filter, std::string_view value) {
    return filter.empty() || std::ranges::contains(filter, value);
}

bool passes_any(const Words& filter, const Words& values) {
    return filter.empty() || std::ranges::find_first_of(filter, values) != filter.end();
}

bool passes_nodes(const Words& filter, const Job& job) {
    return passes(filter, job.placement.node) || passes_any(filter, job.placement.hosts);
}

bool passes_partitions(const Words& filter, const JobSpec& spec) {
    return passes(filter, spec.partition) ||
           std::ranges::any_of(split_list(spec.partition_alias),
                               [&](const auto& alias) { return passes(filter, alias); });
}

Result<> visit_jobs(const protocol::Home& home, protocol::ListJobs request, const std::function<void(Job&)>& visit,
                    Viewer viewer) {
    Job job;
    bool sound = true;
    std::vector<JobId> seen; // in order; a controller's successor begins the list again
    const auto read_part = [&](const protocol::Reply& reply) {
        const auto* part = std::get_if<protocol::PackedJobs>(&reply);
        for (auto rest = part != nullptr ? std::string_view(part->bytes) : ""; sound && !rest.empty();) {
            sound = protocol::decode_from(rest, job) && protocol::decode_from(rest, job.reason);
            const auto place =
                seen.empty() || seen.back() < job.id ? seen.end() : std::ranges::lower_bound(seen, job.id);
            if (!sound || (place != seen.end() && *place == job.id)) continue;
            seen.insert(place, job.id);
            translate(job, viewer);
            visit(job);
        }
    };
    read_part(
        TRY(protocol::expect<protocol::PackedJobs>(TRY(protocol::converse(home, std::move(request), read_part)))));
    return sound ? Result<>() : fail(Fault::System, "the controller's list of jobs cannot be read");
}

Result<std::vector<Job>> list_jobs(const protocol::Home& home, protocol::ListJobs request, Viewer viewer) {
    std::vector<Job> jobs;
    TRY(visit_jobs(home, std::move(request), [&](Job& job) { jobs.push_back(job); }, viewer));
    return jobs;
}

Result<> visit_history(const protocol::Home& home, protocol::History query,
                       const std::function<void(protocol::Run&)>& visit, Viewer viewer) {
    while (true) {
        auto page = TRY(protocol::ask(home, query));
        for (auto& run : page.runs) {
            translate(run.job, viewer);
            visit(run);
        }
        if (!page.next) return {};
        query.after = page.next;
    }
}

void narrow_to(Job& job, const std::vector<JobRef>& refs) {
    if (job.folded.empty() || refs.empty()) return;
    std::vector<TaskIndex> named;
    for (const auto& ref : refs) {
        if (!ref.covers(job)) continue;
        if (ref.tasks.empty()) return;
        std::ranges::copy(job.folded.common(ref.tasks).indices(), std::back_inserter(named));
    }
    job.folded = TaskSet::of(std::move(named));
    if (job.folded.size() == 1) job.task = std::exchange(job.folded, {}).front();
}

void unfold(Job& job, const std::function<void(Job&)>& visit) {
    if (job.folded.empty()) return visit(job);
    for (const auto task : std::exchange(job.folded, {}).indices()) {
        job.task = task;
        visit(job);
    }
}

Result<protocol::Refusals> control_jobs(const protocol::Home& home, const protocol::Control& request) {
    if (os::variable(protocol::agent_variable)) (void)std::signal(SIGTERM, SIG_IGN);
    return protocol::ask(home, request);
}

Result<Job> running_job(const protocol::Home& home, const JobRef& ref) {
    auto jobs = TRY(list_jobs(home, {.jobs = {ref}, .with_recent = true}));
    if (ref.tasks.empty()) std::erase_if(jobs, [&](const Job& job) { return job.id != ref.id; });
    if (jobs.empty()) return fail(Fault::UnknownJob, "there is no such job");
    if (!is_active(jobs[0].state))
        return fail(is_finished(jobs[0].state) ? Fault::AlreadyFinished : Fault::StillPending,
                    "the job is not running");
    return std::move(jobs[0]);
}

Result<std::string> reach_agent(const protocol::Home& home, const Job& job) {
    if (!job.spec.backend().is_local) TRY(protocol::ask(home, protocol::OpenTunnel{job.id}));
    return home.agent_socket(job.id);
}

Result<protocol::Measurements> measure_steps(const protocol::Home& home, JobId id) {
    auto agent = TRY(protocol::call_agent(home.agent_socket(id), protocol::Measure{}));
    return protocol::hear_agent<protocol::Measurements>(agent);
}

std::optional<Enclosing> enclosing_job() {
    const auto socket = os::variable(protocol::agent_variable);
    const auto id = socket ? parse_number<std::uint32_t>(socket->substr(socket->rfind('.') + 1)) : std::nullopt;
    if (!socket || !id) return std::nullopt;
    return Enclosing{JobId{*id}, os::variable(protocol::router_variable).value_or(*socket)};
}

} // namespace stint::cli
