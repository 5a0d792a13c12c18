#include "protocol/mailbox.hpp"

#include <algorithm>
#include <filesystem>

namespace stint::protocol {

std::optional<NewsName> NewsName::parse(std::string_view name) {
    const auto parts = split(name, '.');
    if (parts.size() != 4) return std::nullopt;
    const auto trial = parse_number<std::uint32_t>(parts[0]);
    const auto life = parse_number<std::uint32_t>(parts[1]);
    const auto number = parse_number<std::uint32_t>(parts[2]);
    if (!trial || !life || !number) return std::nullopt;
    return NewsName{*trial, *life, *number, parts[3] == "state"};
}

std::string NewsName::text() const { return fmt("{}.{}.{}.{}", trial, life, number, urgent ? "state" : "output"); }

TaskSet members_of(const Job& job) { return job.folded.empty() ? TaskSet::of({job.task.value_or(0)}) : job.folded; }

TaskSet members_of_trial(const Job& job, const Packing& packing, std::uint32_t trial) {
    return members_of(job).slice(trial * packing.tasks_per_trial, packing.tasks_per_trial);
}

bool is_shared(const JobSpec& spec, std::string_view path) {
    const auto plain = std::filesystem::path(path).lexically_normal().string();
    return plain == "/dev/null" ||
           std::ranges::any_of(spec.cloud.mounts, [&](const Mount& mount) { return mount.holds(plain); });
}

} // namespace stint::protocol
