#pragma once

#include "engines/engine.hpp"
#include "engines/local/machine.hpp"

namespace stint::engines::local {

Result<> check_fit(const Machine& machine, const JobSpec& spec);
bool waits_for_drained_node(const Machine& machine, const JobSpec& spec);

// Starts jobs in order. The first that must wait gets a reservation, and a later job may pass it only
// if its time limit ends first, or it leaves the reserved resources alone.
//
// While a job with no time limit is in the way, the reservation has no date, and any job with a limit
// may pass. That cannot starve: once only those remain, there is a date.
class Backfill final : public Planner {
public:
    Backfill(const Machine& machine, const ActiveJobs& active, Instant now);

    // Resources for the job to start now, taken out of the pass; or none, and it waits.
    std::optional<Placement> place(const JobSpec& spec);
    Decision decide(const Job& job) override;
    [[nodiscard]] bool is_full() const override;
    [[nodiscard]] std::optional<std::size_t> spare_cpus() const override;
    [[nodiscard]] std::optional<Instant> room_at(const JobSpec& spec) const override;

private:
    struct Holder {
        std::size_t node = 0;
        Placement placement;
        Instant until;
    };
    struct Free {
        std::vector<std::uint32_t> cpus;
        std::int64_t memory = 0; // below zero if the machine shrank under running jobs
        Words busy_gpus;
    };

    using Room = std::vector<Free>; // by node

    void hold(const Placement& placement, Instant until, bool keeps_cpus = true);
    [[nodiscard]] Free free_on(std::size_t node, Instant time) const;
    [[nodiscard]] Room free_at(Instant time) const;
    [[nodiscard]] std::optional<Placement> fit_on(std::size_t node, const Resources& wanted, const Free& free) const;
    [[nodiscard]] std::optional<Placement> fit(const JobSpec& spec, const Room& room) const;
    [[nodiscard]] Instant first_room(const JobSpec& spec) const;

    // Can the first waiting job still start on time, now that `taken` is held too?
    [[nodiscard]] bool leaves_room(const JobSpec& waiting, const Placement& taken) const;

    const Machine* machine_;
    Instant now_;
    std::vector<Holder> holders_;
    Room free_;
    std::optional<JobSpec> first_waiting_;
    Instant reserved_at_;
};

} // namespace stint::engines::local
