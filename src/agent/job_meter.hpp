#pragma once

#include "agent/meter_link.hpp"
#include "agent/thinning.hpp"
#include "protocol/agent_messages.hpp"

namespace stint::agent {

// One job's energy on this node: in all, over time, for each step and for each region.
class JobMeter {
public:
    JobMeter(const protocol::Launch& launch);

    // Takes what the job's processes have used. Gives the profile when it is time to save that.
    std::optional<Profile> sample(Duration cpu_time, Bytes memory);
    void note_suspension();
    Profile finish(Duration cpu_time);

    void begin_step(StepId step, std::size_t cpus, std::size_t gpus);
    std::optional<Energy> end_step(StepId step);
    // As of the last sample. The script's is the job's.
    [[nodiscard]] std::optional<Energy> energy_of(StepId step) const;

private:
    struct Holding {
        double cpus = 0;
        double gpus = 0;
        std::optional<Energy> energy;
    };

    void enquire(const meter::Enquire& enquiry);
    void add_point(Duration cpu_time);
    void add_regions();
    [[nodiscard]] Duration age() const;

    MeterLink link_;
    std::string regions_folder_;
    os::Tick began_ = os::tick();
    Profile profile_;
    std::map<StepId, Holding> steps_;
    Duration gpu_time_{};
    Bytes memory_;
    Duration sampled_at_{};
    Duration cpu_time_{};
    Thinning thinning_;
    Duration next_save_;
};

} // namespace stint::agent
