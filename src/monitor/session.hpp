#pragma once

#include "core/job.hpp"
#include "monitor/plan.hpp"
#include "monitor/wire.hpp"

namespace stint::monitor {

// One rank's part in a run. The first rank of a host to come starts that host's sampler.
class Session {
public:
    static Result<Session> join(Plan plan);

    // Returns when the round has begun.
    void begin_round();
    void end_round(const TaskUsage& used);
    // False if the report could not be written, which has been said.
    bool leave(ExitStatus exit);

    // What the command needs to record its regions, and any monitor within it to know that it is not the first.
    void add_variables(Environment& environment) const;
    // For Python, which takes the conversation over.
    [[nodiscard]] int descriptor() const { return wire_.descriptor(); }
    [[nodiscard]] const std::string& sampler_name() const { return sampler_name_; }
    [[nodiscard]] const Plan& plan() const { return plan_; }

private:
    Session(Plan plan, Wire wire, std::string sampler_name, std::string regions)
        : plan_(std::move(plan)), wire_(std::move(wire)), sampler_name_(std::move(sampler_name)),
          regions_(std::move(regions)) {}

    Plan plan_;
    Wire wire_;
    std::string sampler_name_;
    std::string regions_;
};

} // namespace stint::monitor
