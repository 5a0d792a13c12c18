#include "agent/step_share.hpp"

#include "core/limits.hpp"

#include <algorithm>

namespace stint::agent {
namespace {

template <class T> std::vector<T> without(std::vector<T> all, const std::vector<T>& taken) {
    std::erase_if(all, [&](const T& item) { return std::ranges::contains(taken, item); });
    return all;
}

} // namespace

Result<std::optional<Share>> share_for(const Job& job, const protocol::StartStep& request, const Share& taken) {
    const auto& wanted = request.resources;
    const auto& given = job.placement;
    if (wanted.nodes > 1) return fail(Fault::TooManyNodes, fmt("Only allocated 1 nodes asked for {}", wanted.nodes));
    if (wanted.task_count() > std::max<std::size_t>(limits::step_tasks, given.cpus.size()) ||
        request.commands.empty()) {
        return fail(Fault::TooManyCpus, fmt("a step may have up to {} tasks, or one for each CPU", limits::step_tasks));
    }
    if (wanted.cpu_count() > given.cpus.size())
        return fail(Fault::TooManyCpus, "More processors requested than permitted");
    if (wanted.memory_for(wanted.cpu_count()) > given.memory)
        return fail(Fault::TooMuchMemory, "Memory required by task is not available");
    if (wanted.gpus > given.gpus.size())
        return fail(Fault::TooManyGpus, "Invalid generic resource (gres) specification");

    Share share{request.overlap ? given.cpus : without(given.cpus, taken.cpus),
                request.overlap || wanted.gpus == 0 ? given.gpus : without(given.gpus, taken.gpus)};
    const std::size_t cpus = request.exact && !wanted.overcommit ? wanted.cpu_count() : given.cpus.size();
    if (share.cpus.size() < cpus || share.gpus.size() < wanted.gpus) return std::nullopt;
    share.cpus.resize(cpus);
    if (wanted.gpus != 0) share.gpus.resize(wanted.gpus);
    return share;
}

} // namespace stint::agent
