#pragma once

#include "engines/engine.hpp"
#include "engines/local/machine.hpp"

namespace stint::engines::local {

Result<> check_fit(const Machine& machine, const JobSpec& spec);

// Starts jobs in order. The first that must wait gets a reservation, and a later job may pass it only
// if its time limit ends first, or it leaves the reserved resources alone.
//
// While a job with no time limit is in the way, the reservation has no date, and any job with a limit
// may pass. That cannot starve: once only those remain, there is a date.
class Backfill final : public Planner {
public:
    Backfill(const Machine& machine, const ActiveJobs& active, Instant now);

    std::optional<Placement> place(const JobSpec& spec) override;
    [[nodiscard]] bool is_full() const override { return free_.cpus.empty(); }
    [[nodiscard]] std::optional<Instant> room_at(const JobSpec& spec) const override;

private:
    struct Holder {
        Placement placement;
        Instant until;
    };
    struct Free {
        std::vector<std::uint32_t> cpus;
        std::int64_t memory = 0; // below zero if the machine shrank under running jobs
        Words busy_gpus;
    };

    [[nodiscard]] Free free_at(Instant time) const;
    [[nodiscard]] std::optional<Placement> fit(const JobSpec& spec, const Free& free) const;
    [[nodiscard]] Instant first_room(const JobSpec& spec) const;

    // Can the first waiting job still start on time, with the newest holder in place?
    [[nodiscard]] bool leaves_room(const JobSpec& waiting) const;

    const Machine* machine_;
    Instant now_;
    std::vector<Holder> holders_;
    Free free_;
    std::optional<JobSpec> first_waiting_;
    Instant reserved_at_;
};

} // namespace stint::engines::local
