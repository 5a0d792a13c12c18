#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::mpi {

// The ranks of one step, and this node's part of them.
struct Layout {
    std::string name; // the same on all its nodes, and known only to its ranks
    protocol::StepPart part;
    std::vector<std::uint32_t> applications; // the ranks of each
    std::string folder;                      // for temporary files

    [[nodiscard]] std::uint32_t local_ranks() const { return part.tasks[part.index]; }
    [[nodiscard]] std::uint32_t application_of(std::uint32_t rank) const {
        std::uint32_t number = 0;
        for (; number + 1 < applications.size() && rank >= applications[number]; ++number) rank -= applications[number];
        return number;
    }
};

// What a server of either protocol tells the step. Ranks count through all its nodes.
class Host {
public:
    Host() = default;
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    virtual ~Host() = default;

    virtual void has_begun(std::uint32_t rank) = 0;
    virtual void has_finalized(std::uint32_t rank) = 0;
    virtual void has_aborted(std::uint32_t rank, std::int32_t code) = 0;
    // One has hung up without finalizing.
    virtual void has_lost_a_rank() = 0;
    virtual void cannot_serve(std::string reason) = 0;
    // The answer comes later, never from within this call.
    virtual void gather(protocol::Gather contribution) = 0;
};

} // namespace stint::mpi
