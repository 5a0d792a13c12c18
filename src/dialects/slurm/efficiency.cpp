#include "core/money_text.hpp"
#include "dialects/slurm/account_fields.hpp"
#include "dialects/slurm/times.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

std::string decimal_size(double mebibytes) {
    constexpr std::string_view units = "MGTP";
    std::size_t power = 0;
    for (; mebibytes >= 1024 && power + 1 < units.size(); ++power) mebibytes /= 1024;
    return fmt("{:.2f} {}B", mebibytes, units[power]);
}

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

// Of the step whose tasks held most together.
double peak_mebibytes(const protocol::Run& run) {
    std::uint64_t peak = 0;
    for (const auto& step : run.steps) {
        std::uint64_t together = 0;
        for (const auto& task : step.usage) together += task.peak_memory.count;
        peak = std::max(peak, together);
    }
    return static_cast<double>(peak) / (1U << 20U);
}

std::string energy_lines(const std::optional<Energy>& energy) {
    if (!energy) return "";
    const auto joules = energy->total().joules();
    const auto source = energy->source() == "mixed" ? "mixed: partly measured, partly estimated" : energy->source();
    auto text = fmt("Energy Consumed: {} ({}), {}{}{}\n", with_prefix(joules, "J"), with_prefix(joules / 3600, "Wh"),
                    source, energy->basis.empty() ? "" : " from ", energy->basis);
    if (const auto& grid = energy->grid) {
        text += fmt("CO2 Emitted: {} CO2e, at a PUE of {} and {} g/kWh ({})\n",
                    with_prefix(energy->grams_of_co2().value_or(0), "g"), grid->pue, grid->grams_per_kwh, grid->source);
    }
    return text;
}

// A job on this machine is not expected to have a price.
std::string cost_line(const Job& job) {
    if (job.cost) return fmt("Cost: {}, estimated from {}\n", cost_text(job.cost->amount), job.cost->basis);
    return !job.spec.backend().is_local ? fmt("Cost: unknown, as there is no price for {}\n", job.spec.partition) : "";
}

} // namespace

std::string efficiency_report(const protocol::Run& run, Instant now) {
    const auto& job = run.job;
    auto text = fmt("Job ID: {}\n", to_string(job.id));
    if (job.array) text += fmt("Array Job ID: {}\n", job_label(job));
    text += fmt("Cluster: {}\nUser/Group: {}/{}\nState: {}{}\n", job.spec.cluster, owner_name(job), os::current_group(),
                state_name(job.state), is_finished(job.state) ? fmt(" (exit code {})", job.exit.code) : "");
    text += job.cpus() == 1 ? "Cores: 1\n"
                            : fmt("Nodes: {}\nCores per node: {}\n", job.spec.resources.nodes,
                                  job.cpus() / job.spec.resources.nodes);
    if (!job.started) return text + fmt("Efficiency not available for jobs in the {} state.\n", state_name(job.state));
    const auto wall = job.run_time(now);
    if (std::ranges::all_of(run.steps, [](const Step& step) { return step.usage.empty(); })) {
        return text +
               fmt("Job Wall-clock time: {}\nEfficiency not available: the job's usage was not measured.\n",
                   long_duration(wall)) +
               energy_lines(job.energy) + cost_line(job);
    }
    const auto used = total_cpu(run);
    const auto available = wall * job.cpus();
    const auto memory = static_cast<double>(job.memory().count);
    text += fmt("CPU Utilized: {}\nCPU Efficiency: {:.2f}% of {} core-walltime\nJob Wall-clock time: {}\n",
                long_duration(used), percent(static_cast<double>(used.count()), static_cast<double>(available.count())),
                long_duration(available), long_duration(wall));
    text += fmt("Memory Utilized: {}\nMemory Efficiency: {:.2f}% of {}\n", decimal_size(peak_mebibytes(run)),
                percent(peak_mebibytes(run), memory), decimal_size(memory));
    if (peak_mebibytes(run) > memory && memory > 0)
        text += fmt("WARNING: The job used {} more memory than it asked for.\n",
                    decimal_size(peak_mebibytes(run) - memory));
    text += energy_lines(job.energy) + cost_line(job);
    if (const auto& size = run.cheaper)
        text += fmt("Cheaper Size: {} ({} CPUs, {}, {} an hour) has room for its peak memory and mean CPU use\n",
                    size->name, size->cpus, decimal_size(static_cast<double>(size->memory.count)),
                    size->hourly.value_or(Money{}).text());
    if (is_active(job.state)) text += "WARNING: Efficiency statistics may be misleading for RUNNING jobs.\n";
    return text;
}

} // namespace stint::slurm
