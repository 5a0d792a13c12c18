#pragma once

#include "meter/pending_runs.hpp"
#include "meter/sampler.hpp"
#include "meter/sensors.hpp"
#include "monitor/plan.hpp"

namespace stint::monitor {

// One host's part of a run while it is sampled: its sensors, its journal, and when that is written.
class Recording {
public:
    // `launch` is the same on all the run's hosts.
    static Result<std::unique_ptr<Recording>> start(const Plan& plan, const std::string& launch, Words& warnings,
                                                    meter::Sampler::Clock clock = os::tick);
    Recording(meter::Discovery found, meter::JournalHeader header, meter::NewPart part, meter::Nanoseconds period,
              meter::Sampler::Clock clock);

    void add_rank(std::uint32_t rank, const meter::VisibleGpus& gpus);
    void add(const meter::JournalEntry& entry);

    void begin_round();
    // A rank that comes late may still resume it.
    void end_round();
    void resume_round() { is_sampling_ = true; }

    [[nodiscard]] std::optional<os::Tick> next_time() const;
    // True if that made a row.
    bool advance();
    // The latest readings by HOST_SENSOR, in the units of perun's live callbacks.
    [[nodiscard]] std::string readings_as_json() const;

    // Writes the journal's end, or says why the journal is not whole.
    Result<> finish();
    [[nodiscard]] const std::string& folder() const { return part_.folder; }

private:
    void write(bool for_other_hosts);

    meter::Discovery found_;
    meter::JournalHeader header_;
    meter::NewPart part_;
    meter::Sampler::Clock clock_;
    meter::Sampler sampler_;
    bool is_sampling_ = false;
    bool has_regions_ = false;
    os::Tick round_began_;
    os::Tick written_at_;
    os::Tick synced_at_;
};

} // namespace stint::monitor
