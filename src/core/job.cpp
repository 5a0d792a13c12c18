#include "core/job.hpp"

#include <algorithm>

namespace stint {

std::uint32_t Job::job_count() const { return std::max(1U, folded.size()); }

std::vector<Placement> Placement::by_host() const {
    if (hosts.empty()) return {*this};
    std::vector<Placement> parts;
    for (const auto& host : hosts) {
        const auto part_of = [&]<class List>(const List& all) {
            const auto each = std::ssize(all) / std::ssize(hosts);
            const auto first = all.begin() + (each * std::ssize(parts));
            return List(first, first + each);
        };
        parts.push_back({host, part_of(cpus), {memory.count / hosts.size()}, part_of(gpus), boot, hosts});
    }
    return parts;
}

std::uint32_t Job::cpus() const {
    return !placement.cpus.empty() ? static_cast<std::uint32_t>(placement.cpus.size()) : spec.resources.cpu_count();
}

Mebibytes Job::memory() const { return started ? placement.memory : spec.resources.memory_for(cpus()); }

Duration Job::run_time(Instant now) const {
    if (!started) return {};
    return std::max(Duration{}, suspended_since.value_or(ended.value_or(now)) - *started - suspended_for);
}

std::optional<Instant> Job::expected_end(Instant now) const {
    if (!started || !spec.time_limit) return std::nullopt;
    return *started + *spec.time_limit + suspended_for + (now - suspended_since.value_or(now));
}

bool JobRef::covers(const Job& job) const {
    if (tasks.empty()) return job.id == id || job.array_id == id;
    if (job.array_id != id) return false;
    return job.task ? tasks.contains(*job.task) : !job.folded.common(tasks).empty();
}

Step script_step(const Job& job) {
    return {.id = StepId::Batch, .name = "batch", .cpus = job.cpus(), .started = job.started.value_or(job.submitted)};
}

} // namespace stint
