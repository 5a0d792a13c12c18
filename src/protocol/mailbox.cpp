#include "protocol/mailbox.hpp"

#include "core/fingerprint.hpp"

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

Job member_of(const Job& job, TaskIndex member) {
    auto own = job;
    if (!std::exchange(own.folded, {}).empty()) {
        own.id = own.handover.id_of(member);
        own.task = member;
    }
    own.handover.tasks = {};
    return own;
}

bool is_written_by_node(const JobSpec& spec, std::string_view path) {
    return plain_path(path) == "/dev/null" || spec.shares("/");
}

Words returned_folders(const JobSpec& spec) {
    if (spec.cloud.mover == DataMover::Sync) return {};
    return {std::string(name_of(Returned::Outputs)), std::string(name_of(Returned::Results))};
}

std::string withheld_warning(const Words& variables) {
    return fmt("the script mentions {}, which stayed behind as a secret or as this machine's own; to send {}, add "
               "--export=ALL,{}",
               join(variables, ", "), variables.size() == 1 ? "it" : "them", join(variables, ","));
}

std::string writer_of(std::string_view flight, std::uint32_t trial) {
    return fmt("{:016x}-{}", fingerprint(flight), trial);
}

} // namespace stint::protocol
