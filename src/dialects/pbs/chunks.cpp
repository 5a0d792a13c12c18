#include "dialects/pbs/chunks.hpp"

#include "dialects/pbs/values.hpp"

#include <algorithm>
#include <numeric>

namespace stint::pbs {
namespace {

using enum Selection::Arrangement;

Mebibytes rounded_up(Bytes size) {
    const auto unit = in_bytes({1}).count;
    return {(size.count / unit) + (size.count % unit != 0 ? 1 : 0)};
}

// Unlike chunks are cut into tasks of one size, so that the total is exact.
std::uint32_t cpus_per_task(const Selection& selection) {
    std::uint32_t cpus = 0;
    for (const auto& chunk : selection.chunks) cpus = std::gcd(cpus, chunk.cpus);
    return std::max(cpus, 1U);
}

// Nodes are all of one size, so each must hold the largest.
Resources scattered(const Selection& selection) {
    Resources resources{.nodes = static_cast<std::uint32_t>(selection.chunk_count()), .exact_nodes = true};
    resources.tasks = resources.nodes;
    resources.cpus_per_task = std::ranges::max(selection.chunks, {}, &Chunk::cpus).cpus;
    resources.gpus = std::ranges::max(selection.chunks, {}, &Chunk::gpus).gpus;
    if (const auto memory = std::ranges::max(selection.chunks, {}, &Chunk::memory).memory; memory && memory->count != 0)
        resources.memory = {rounded_up(*memory), MemoryRequest::Per::Node};
    return resources;
}

Resources gathered(const Selection& selection) {
    const auto cpus = static_cast<std::uint32_t>(selection.total(&Chunk::cpus));
    Resources resources{.tasks = cpus / cpus_per_task(selection),
                        .cpus_per_task = cpus_per_task(selection),
                        .gpus = static_cast<std::uint32_t>(selection.total(&Chunk::gpus)),
                        .exact_nodes = selection.arrangement == Pack || selection.chunk_count() == 1};
    resources.gpus_in_all = !resources.exact_nodes && resources.gpus != 0;
    const auto memory = rounded_up(selection.total_memory().value_or(Bytes{}));
    if (memory == Mebibytes{}) return resources;
    if (resources.exact_nodes) resources.memory = {memory, MemoryRequest::Per::Node};
    // Rounded down, so that chunks which just fill a machine still fit it.
    else resources.memory = {{std::max<std::uint64_t>(1, memory.count / cpus)}, MemoryRequest::Per::Cpu};
    return resources;
}

} // namespace

std::uint64_t Selection::total(std::uint32_t Chunk::* amount) const {
    std::uint64_t sum = 0;
    for (const auto& chunk : chunks) sum += std::uint64_t{chunk.count} * (chunk.*amount);
    return sum;
}

std::uint64_t Selection::chunk_count() const {
    std::uint64_t sum = 0;
    for (const auto& chunk : chunks) sum += chunk.count;
    return sum;
}

std::optional<Bytes> Selection::total_memory() const {
    std::optional<Bytes> sum;
    for (const auto& chunk : chunks) {
        if (!chunk.memory) continue;
        std::uint64_t bytes = 0;
        const bool overflows = __builtin_mul_overflow(chunk.memory->count, chunk.count, &bytes) ||
                               __builtin_add_overflow(bytes, sum.value_or(Bytes{}).count, &bytes);
        sum = Bytes{overflows ? std::numeric_limits<std::uint64_t>::max() : bytes};
    }
    return sum;
}

Resources resources_of(const Selection& selection) {
    auto resources = selection.arrangement == Scatter ? scattered(selection) : gathered(selection);
    resources.exclusive = selection.exclusive;
    return resources;
}

Selection selection_like(const Resources& resources) {
    const auto each = resources.on_each_node();
    Chunk chunk{.count = resources.nodes, .cpus = each.cpu_count(), .gpus = each.gpus, .processes = each.task_count()};
    if (const auto memory = each.memory_for(chunk.cpus); memory != Mebibytes{}) chunk.memory = in_bytes(memory);
    return {.chunks = {chunk}, .arrangement = resources.nodes > 1 ? Scatter : Pack, .exclusive = resources.exclusive};
}

std::string select_text(const Selection& selection) {
    Words parts;
    for (const auto& chunk : selection.chunks) {
        auto& part = parts.emplace_back(fmt("{}:ncpus={}", chunk.count, chunk.cpus));
        if (chunk.memory) part += ":mem=" + size_text(*chunk.memory);
        if (chunk.gpus != 0) part += fmt(":ngpus={}", chunk.gpus);
        if (chunk.processes != 1) part += fmt(":mpiprocs={}", chunk.processes);
        if (chunk.threads) part += fmt(":ompthreads={}", *chunk.threads);
    }
    return join(parts, "+");
}

std::string place_text(const Selection& selection) {
    const auto* const arrangement = selection.arrangement == Free   ? "free"
                                    : selection.arrangement == Pack ? "pack"
                                                                    : "scatter";
    return fmt("{}{}", arrangement, selection.exclusive ? ":excl" : "");
}

std::vector<PlacedChunk> place_chunks(const Selection& selection, const Placement& placement) {
    const auto hosts = placement.hosts.empty() ? std::span(&placement.node, 1) : std::span(placement.hosts);
    const auto task_size = cpus_per_task(selection);
    const auto room = spread_evenly(resources_of(selection).task_count(), static_cast<std::uint32_t>(hosts.size()));
    std::vector<PlacedChunk> placed;
    std::size_t host = 0;
    std::uint32_t taken = 0; // of that host's tasks
    for (const auto& chunk : selection.chunks) {
        for (std::uint32_t copy = 0; copy < chunk.count; ++copy) {
            for (; host + 1 < hosts.size() && taken >= room[host]; ++host) taken -= room[host];
            placed.push_back({&chunk, hosts[host]});
            taken += selection.arrangement == Scatter ? 1 : chunk.cpus / task_size;
        }
    }
    return placed;
}

} // namespace stint::pbs
