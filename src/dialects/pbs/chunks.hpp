// What a job asks of the machines, in chunks: each lives on one host, which several may share.
#pragma once

#include "core/job.hpp"

namespace stint::pbs {

// `count` alike.
struct Chunk {
    std::uint32_t count = 1;
    std::uint32_t cpus = 1;
    std::uint32_t gpus = 0;
    std::uint32_t processes = 1; // its lines in the node file
    std::optional<std::uint32_t> threads;
    std::optional<Bytes> memory;
};

struct Selection {
    enum class Arrangement : std::uint8_t { Free, Pack, Scatter };
    std::vector<Chunk> chunks;
    Arrangement arrangement = Arrangement::Free;
    bool exclusive = false;
    Words hosts;
    Words site_words; // resources and properties that a site must define

    [[nodiscard]] std::uint64_t total(std::uint32_t Chunk::* amount) const;
    [[nodiscard]] std::uint64_t chunk_count() const;
    // Absent if no chunk names any.
    [[nodiscard]] std::optional<Bytes> total_memory() const;
};

// Chunks become tasks, which the controller spreads over as many nodes as they need.
Resources resources_of(const Selection& selection);
// For a job of another dialect.
Selection selection_like(const Resources& resources);

// 2:ncpus=8:mem=8gb
std::string select_text(const Selection& selection);
// scatter:excl
std::string place_text(const Selection& selection);

struct PlacedChunk {
    const Chunk* chunk;
    std::string_view host;
};
// Each single chunk of a job that has started, in order. They point into the arguments.
std::vector<PlacedChunk> place_chunks(const Selection& selection, const Placement& placement);

} // namespace stint::pbs
