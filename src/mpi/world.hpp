#pragma once

#include "mpi/pmi_port.hpp"
#include "mpi/pmix_port.hpp"
#include "os/spawn.hpp"

namespace stint::mpi {

// Takes out what an enclosing step was told.
void forget_enclosing_world(Environment& environment);

// Lets one node's tasks of a step be MPI ranks, whichever library they use, and knows when their program has failed.
// Tasks that never ask are left alone.
class World final : Host {
public:
    using Sender = std::function<void(const protocol::Gather&)>;

    // `send` reaches the step's other nodes.
    World(Layout layout, protocol::MpiOffer offer, Sender send);

    // The descriptor must stay open until the command has been started.
    Result<os::Fd> add_rank(std::uint32_t rank, os::Command& command);
    void watch(os::Poller& poller);
    void take_gathered(const protocol::Gathered& gathered);
    void note_end(std::uint32_t rank, ExitStatus exit);
    // Does what has come due, and says if the step must be ended.
    std::optional<protocol::Abort> advance();

private:
    struct Rank {
        std::uint32_t begun = 0; // programs, since a task may run one after another
        std::uint32_t finalized = 0;
        std::optional<ExitStatus> exit;
    };

    void has_begun(std::uint32_t rank) override { most_begun_ = std::max(most_begun_, ++ranks_[rank].begun); }
    void has_finalized(std::uint32_t rank) override { ++ranks_[rank].finalized; }
    void has_aborted(std::uint32_t rank, std::int32_t code) override;
    void has_lost_a_rank() override;
    void cannot_serve(std::string reason) override { give_up({}, std::move(reason)); }
    void gather(protocol::Gather contribution) override;
    void give_up(ExitStatus exit, std::string reason);

    Layout layout_;
    Sender send_;
    PmiServer pmi_;
    std::optional<PmiPort> port_;
    std::optional<PmixPort> pmix_;
    std::map<std::uint32_t, Rank> ranks_;
    std::uint32_t most_begun_ = 0;
    std::vector<protocol::Gathered> gathered_; // that needed no other node
    std::optional<os::Tick> lost_by_;
    std::optional<protocol::Abort> failure_;
};

} // namespace stint::mpi
