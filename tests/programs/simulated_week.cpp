// Runs the real sampler through a week on a clock that jumps, and prints its memory after each day.
// It ends as a killed sampler does, so `stint export FOLDER/week.hdf5 FORMAT` must then recover the run.
#include "monitor/recording.hpp"
#include "os/processes.hpp"

#include <cstdio>
#include <unistd.h>

namespace stint {
namespace {

Result<> simulate(const std::string& folder, const std::string& backends) {
    monitor::Settings settings;
    TRY(settings.set("data_out", folder));
    TRY(settings.set("include_backends", backends));
    const auto plan = TRY(make_plan(settings, "week", {}));
    const auto began = os::tick();
    auto now = began;
    Words warnings;
    const auto recording = TRY(monitor::Recording::start(plan, "week", warnings, [&] { return now; }));
    recording->add_rank(0, {"", ""});
    recording->begin_round();
    for (int day = 1; day <= 7; ++day) {
        while (now < began + std::chrono::days(day)) {
            now = recording->next_time().value_or(now);
            recording->advance();
        }
        const auto memory = os::inspect(getpid()).value_or(os::Process{}).resident;
        TRY(os::write_all(STDOUT_FILENO, fmt("{} {}\n", day, memory.count / 1024)));
    }
    return {};
}

} // namespace
} // namespace stint

int main(int count, char** values) {
    const auto done = count < 2 ? stint::fail(stint::Fault::Usage, "usage: simulated-week FOLDER [BACKENDS]")
                                : stint::simulate(values[1], count > 2 ? values[2] : "");
    if (!done) (void)std::fputs((done.error().what + '\n').c_str(), stderr);
    return done ? 0 : 1;
}
