#pragma once

#include "meter/sensor.hpp"

namespace stint::meter {

// Turns one sensor's readings, as they come, into what was gained since the one before: microjoules for energy and
// for power, and microseconds of work for a percentage. It is to a running job what Curve is to a finished run.
class Tally {
public:
    explicit Tally(Quantity quantity) : quantity_(quantity) {}

    double take(os::Tick now, Reading reading);
    // The next reading starts afresh, since nobody was there to pay for the time until then.
    void forget() { last_at_.reset(); }

private:
    Quantity quantity_;
    std::optional<os::Tick> last_at_;
    std::uint64_t last_ = 0;
    double rate_ = 0; // of the interval before, which fills a gap
};

// A GPU's energy so far: its gauge tells it from moment to moment, and its counter puts that right now and then.
class AnchoredTotal {
public:
    // Each gives what the total has gained, which is never negative.
    double add_gauge(double microjoules);
    double add_counter(double microjoules);

private:
    double pay_out();

    double counted_ = 0;
    double gauged_ = 0; // since the counter was last read
    double paid_ = 0;
};

} // namespace stint::meter
