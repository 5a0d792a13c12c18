#include "protocol/mail.hpp"

#include "core/fingerprint.hpp"

namespace stint::protocol {

TaskSet tasks_of(const Job& job) { return job.folded.empty() ? TaskSet::of({job.task.value_or(0)}) : job.folded; }

TaskSet tasks_of_share(const Job& job, const Packing& packing, std::uint32_t share) {
    return tasks_of(job).slice(share * packing.tasks_per_share, packing.tasks_per_share);
}

Job task_of(const Job& job, TaskIndex task) {
    auto own = job;
    if (!std::exchange(own.folded, {}).empty()) {
        own.id = own.handover.id_of(task);
        own.task = task;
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

std::string writer_of(std::string_view offer, std::uint32_t share) {
    return fmt("{:016x}-{}", fingerprint(offer), share);
}

} // namespace stint::protocol
