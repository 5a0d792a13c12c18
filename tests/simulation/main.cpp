// simulated-workers FOLDER SEED JOBS NODES CPUS LARGEST-ARRAY NODE-LIFE: one workload, with its findings as JSON.
#include "core/text.hpp"
#include "workload.hpp"

#include <iostream>

int main(int count, char** values) try {
    using namespace stint;
    const Words words(values + 1, values + count);
    const auto number = [&](std::size_t at) { return static_cast<std::uint32_t>(std::stoul(words.at(at))); };
    const auto found = simulation::run_workload(
        words.at(0), {number(1), number(2), number(3), number(4), number(5), Seconds(number(6))});
    for (const auto& violation : found.violations) std::cerr << "violation: " << violation << '\n';
    std::cout << fmt(R"({{"jobs": {}, "completed": {}, "runs_cut_off": {}, "controller_kills": {}, "most_workers": {},)"
                     R"( "ends_lost": {}, "allocations": {}, "seconds": {}, "violations": {}}})",
                     found.jobs, found.completed, found.runs_cut_off, found.controller_kills, found.most_workers,
                     found.ends_lost, found.allocations, whole_seconds(found.time).count(), found.violations.size())
              << '\n';
    return found.violations.empty() ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "simulated-workers: " << error.what() << '\n';
    return 2;
}
