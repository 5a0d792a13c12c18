#include "protocol/controller_messages.hpp"

namespace stint::protocol {

Job new_job(const Submit& request, Instant now) {
    const auto& tasks = request.tasks;
    Job job{.folded = tasks, .spec = request.spec, .submitted = now};
    if (request.hold && !request.dry_run) job.hold = Reason::HeldByUser;
    if (!tasks.empty())
        job.array = {tasks.size(), tasks.front(), tasks.back(), tasks.ranges.size() == 1 ? tasks.ranges[0].step : 1,
                     request.throttle};
    return job;
}

void Verdict::add(const Job& job) {
    if (job.state != State::Completed) state = job.state;
    if (job.exit.code > exit.code || exit.ok()) exit = job.exit;
}

bool is_open_to_jobs(const Request& request) {
    return std::holds_alternative<ListJobs>(request) || std::holds_alternative<History>(request) ||
           std::holds_alternative<Control>(request) || std::holds_alternative<Describe>(request) ||
           std::holds_alternative<ListAccounts>(request) || std::holds_alternative<Locate>(request);
}

} // namespace stint::protocol
