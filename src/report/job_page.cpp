#include "core/money_text.hpp"
#include "dialects/slurm/values.hpp"
#include "meter/regions.hpp"
#include "os/host.hpp"
#include "page/quantities.hpp"
#include "report/pages.hpp"
#include "report/waste.hpp"

#include <algorithm>

namespace stint::report {
namespace {

double bytes(Mebibytes memory) { return static_cast<double>(memory.count) * 0x1p20; }
bool has_failed(const Job& job) { return is_finished(job.state) && job.state != State::Completed; }

std::optional<double> joules_of(const std::optional<Energy>& energy) {
    if (!energy || (!energy->cpu && !energy->memory && !energy->gpu)) return std::nullopt;
    return energy->total().joules();
}

std::string date_text(std::optional<Instant> instant) {
    return instant ? os::local_time_text(*instant, "%Y-%m-%d %H:%M:%S %Z") : "";
}

// Hosts count from their own starts, and the page from the job's.
HostUsage usage_of(const Profile& profile, Instant origin) {
    const auto energy = profile.energy.value_or(Energy{});
    HostUsage host{.name = profile.host,
                   .cpus = static_cast<double>(profile.cpus),
                   .gpus = static_cast<double>(profile.gpus),
                   .memory_limit = bytes(profile.memory),
                   .is_cpu_estimated = energy.cpu && energy.cpu->is_estimate,
                   .is_memory_estimated = energy.memory && energy.memory->is_estimate};
    const auto start = in_seconds(profile.started - origin);
    ProfilePoint before;
    for (const auto& point : profile.points) {
        const auto length = in_seconds(point.at - before.at);
        if (length <= 0) continue;
        const auto add = [&](Trace& trace, double value) {
            trace.add(start, NAN);
            trace.add(start + in_seconds(point.at), value);
        };
        const auto watts = [&](Microjoules ProfilePoint::* part) {
            return ((point.*part).joules() - (before.*part).joules()) / length;
        };
        const auto load = [&](Duration ProfilePoint::* busy, double devices) {
            return in_seconds(point.*busy - before.*busy) / length / devices;
        };
        if (energy.cpu) add(host.cpu_power, watts(&ProfilePoint::cpu_energy));
        if (energy.memory) add(host.memory_power, watts(&ProfilePoint::memory_energy));
        if (energy.gpu) add(host.gpu_power, watts(&ProfilePoint::gpu_energy));
        add(host.cpu_load, load(&ProfilePoint::cpu_time, host.cpus));
        // With no library to read them, GPUs would seem idle.
        if (energy.gpu) add(host.gpu_load, load(&ProfilePoint::gpu_time, host.gpus));
        add(host.memory, point.peak_memory.count > 0 ? static_cast<double>(point.peak_memory.count) : NAN);
        before = point;
    }
    return host;
}

struct Consumption {
    std::optional<double> cpu_seconds;
    double peak_bytes = 0;
};

// As seff counts it.
Consumption consumption_of(std::span<const Step> steps) {
    Consumption all;
    for (const auto& step : steps) {
        double together = 0;
        for (const auto& task : step.usage) {
            all.cpu_seconds = all.cpu_seconds.value_or(0) + in_seconds(task.user_cpu + task.system_cpu);
            together += static_cast<double>(task.peak_memory.count);
        }
        all.peak_bytes = std::max(all.peak_bytes, together);
    }
    return all;
}

// Of one job, or of all the tasks of an array.
struct Totals {
    std::optional<double> run_time;
    std::optional<Energy> energy;
    std::optional<Grid> grid;
    std::optional<Cost> cost;
    double grams = 0;
    double lost_joules = 0;
    double earlier_joules = 0;
    Occupancy cpus;
    double held_bytes = 0;
    double peak_bytes = 0;

    void add(const JobAccount& account, Instant now) {
        const auto& job = account.job;
        for (const auto& run : account.earlier_runs) earlier_joules += joules_of(run.energy).value_or(0);
        if (!job.started) return;
        const auto time = in_seconds(job.run_time(now));
        run_time = run_time.value_or(0) + time;
        add_to(energy, job.energy);
        if (job.cost) cost = {{cost.value_or(Cost{}).amount.millionths + job.cost->amount.millionths}, job.cost->basis};
        if (job.energy && job.energy->grid) grid = job.energy->grid;
        if (job.energy) grams += job.energy->grams_of_co2().value_or(0);
        if (has_failed(job)) lost_joules += joules_of(job.energy).value_or(0);
        const auto used = consumption_of(account.steps);
        held_bytes = std::max(held_bytes, bytes(job.memory()));
        peak_bytes = std::max(peak_bytes, used.peak_bytes);
        // Steps are measured as they end.
        if (used.cpu_seconds && is_finished(job.state))
            cpus = {cpus.held + time * job.cpus(), cpus.busy + *used.cpu_seconds};
    }
};

Figure energy_figure(const Totals& totals) {
    const auto joules = joules_of(totals.energy);
    if (!totals.energy || !joules)
        return {"Energy", std::string(absent), "", {totals.run_time ? "Not measured" : "Not yet started"}};
    const auto& energy = *totals.energy;
    Words parts;
    for (const auto& [name, part] : {std::pair("CPU", energy.cpu), {"memory", energy.memory}, {"GPU", energy.gpu}}) {
        if (part) parts.push_back(fmt("{} {}", name, joules_text(part->amount.joules())));
    }
    Figure figure{"Energy",
                  joules_text(joules),
                  std::string(energy.source()),
                  {fmt("{}: {}", watt_hours_text(*joules), join(parts, ", "))}};
    if (!energy.basis.empty()) figure.details.push_back("Estimated from " + energy.basis);
    return figure;
}

Figure carbon_figure(const Totals& totals) {
    if (!totals.grid || !joules_of(totals.energy)) return {"CO₂e", std::string(absent)};
    const auto& [pue, grams_per_kwh, source] = *totals.grid;
    Figure figure{
        "CO₂e", with_prefix(totals.grams, "g"), "", {fmt("At {:g} g/kWh, with a PUE of {:g}", grams_per_kwh, pue)}};
    if (!source.empty()) figure.details.push_back("Source: " + source);
    return figure;
}

void add_totals(Page& page, const Totals& totals, std::string time_detail) {
    page.figures = {
        {"Time", totals.run_time ? time_text(*totals.run_time) : std::string(absent), "", {std::move(time_detail)}},
        energy_figure(totals),
        carbon_figure(totals)};
    if (const auto& cost = totals.cost)
        page.figures.push_back({"Cost", cost_text(cost->amount), "estimated", {cost->basis}});
    add_waste(page, idle_devices("CPU", totals.cpus, "that the job held"));
    add_waste(page, idle_devices("GPU", gpu_occupancy(page.hosts), "that the job held"));
    add_waste(page, unused_memory(totals.held_bytes, totals.peak_bytes));
    add_waste(page, idle_energy(page.hosts));
    add_waste(page, lost_energy(totals.lost_joules + totals.earlier_joules,
                                joules_of(totals.energy).value_or(0) + totals.earlier_joules,
                                "All the energy of runs that failed, timed out, or were cancelled or requeued. "
                                "Whatever they saved on the way is not known here."));
}

Table region_table(const std::vector<Profile>& profiles) {
    std::vector<RegionTotal> regions;
    for (const auto& profile : profiles) {
        for (const auto& region : profile.regions) meter::add_to(regions, region);
    }
    std::ranges::sort(regions, {}, &RegionTotal::name);
    std::ranges::stable_sort(regions, std::greater(), &RegionTotal::time);
    Table table{"Regions",
                "Time is added up over all calls. Energy is what the job used while at least one call was open.",
                {"Region", "Calls", "Time", "Each call", "Energy"}};
    if (regions.size() > most_rows) table.caption += fmt(" These are the longest of {}.", regions.size());
    regions.resize(std::min(regions.size(), most_rows));
    for (const auto& [name, calls, time, energy] : regions) {
        table.rows.push_back({name, std::to_string(calls), time_text(in_seconds(time)),
                              time_text(in_seconds(time) / static_cast<double>(calls)),
                              joules_text(energy.transform(&Microjoules::joules))});
    }
    return table;
}

const Words& usage_header() {
    static const Words header{"Name", "State", "Time", "CPU time", "Peak memory", "Energy"};
    return header;
}

Words usage_row(std::string name, State state, std::optional<Duration> time, const Consumption& used,
                const std::optional<Energy>& energy) {
    const std::string none(absent);
    return {std::move(name),
            std::string(slurm::state_name(state)),
            time ? time_text(in_seconds(*time)) : none,
            used.cpu_seconds ? time_text(*used.cpu_seconds) : none,
            used.peak_bytes > 0 ? bytes_text(used.peak_bytes) : none,
            joules_text(joules_of(energy))};
}

Table step_table(const JobAccount& account, Instant now) {
    Table table{.title = "Steps", .header = usage_header()};
    if (account.steps.size() < 2) return table;
    if (account.job.spec.is_batch())
        table.caption = "The batch step's energy includes that of the other steps on its host.";
    if (account.steps.size() > most_rows) table.caption += fmt(" These are the first of {}.", account.steps.size());
    for (const auto& step : std::span(account.steps).first(std::min(account.steps.size(), most_rows))) {
        const auto name = step.id == StepId::Batch ? step.name : fmt("{}: {}", slurm::step_label(step.id), step.name);
        const auto ended = step.ended.value_or(account.job.ended.value_or(now));
        table.rows.push_back(
            usage_row(name, step.state, ended - step.started, consumption_of({&step, 1}), step.energy));
    }
    return table;
}

Table task_table(const std::vector<JobAccount>& tasks, Instant now) {
    std::vector<const JobAccount*> shown;
    shown.reserve(tasks.size());
    for (const auto& task : tasks) shown.push_back(&task);
    Table table{.title = "Tasks", .header = usage_header()};
    if (shown.size() > most_rows) {
        std::ranges::stable_sort(shown, std::greater(), [&](const JobAccount* task) {
            return std::tuple(has_failed(task->job), joules_of(task->job.energy), task->job.run_time(now));
        });
        shown.resize(most_rows);
        table.caption = fmt("Only {} are shown: those that failed, and then those that used most energy.", most_rows);
    }
    for (const auto* task : shown) {
        const auto& job = task->job;
        table.rows.push_back(usage_row(slurm::job_label(job), job.state,
                                       job.started ? std::optional(job.run_time(now)) : std::nullopt,
                                       consumption_of(task->steps), job.energy));
    }
    return table;
}

Page array_page(const JobAccount& array, Instant now) {
    const auto& first = array.job;
    Page page{.kind = "Job array " + to_string(first.array_id), .title = first.spec.name};
    Totals totals;
    std::map<State, std::size_t> by_state;
    for (const auto& task : array.tasks) {
        totals.add(task, now);
        by_state[task.job.state] += task.job.job_count();
        page.has_failed |= has_failed(task.job);
    }
    Words states;
    for (const auto& [state, count] : by_state) states.push_back(fmt("{} {}", count, slurm::state_name(state)));
    page.state = join(states, ", ");
    page.facts = {{"Cluster", first.spec.cluster},
                  {"Partition", first.spec.partition},
                  {"Submitted", date_text(first.submitted)}};
    add_totals(page, totals, "Of all tasks, added up");
    page.about_hosts =
        fmt("Each task has its own charts, regions and idle GPUs: stint report {}_{}", to_string(first.array_id),
            first.task.value_or(first.folded.empty() ? 0 : first.folded.front()));
    page.tables = {task_table(array.tasks, now)};
    return page;
}

std::string state_text(const Job& job) {
    std::string name(slurm::state_name(job.state));
    if (job.state == State::Pending) return fmt("{} ({})", name, slurm::reason_text(job));
    if (job.state != State::Failed) return name;
    return job.exit.signal != 0 ? fmt("{} (signal {})", name, job.exit.signal)
                                : fmt("{} (exit code {})", name, job.exit.code);
}

std::string about_hosts(const Job& job, bool has_hosts) {
    if (!job.started) return is_finished(job.state) ? "The job never started." : "The job has not started.";
    if (has_hosts) return fmt("The job's own share of each host{}.", is_active(job.state) ? ", as last saved" : "");
    if (is_active(job.state)) return "The job has saved no profile yet.";
    return "The job has no profile: it was over within about a second, was not metered, or is older than keep_days.";
}

std::string held_text(const Job& job) {
    Words held{counted(job.cpus(), "CPU")};
    const auto gpus = job.started ? job.placement.gpus.size() : job.spec.resources.gpus;
    if (gpus > 0) held.push_back(counted(gpus, "GPU"));
    if (job.memory().count > 0) held.push_back(bytes_text(bytes(job.memory())));
    return join(held, ", ");
}

void add_profiles(Page& page, Totals& totals, const JobAccount& account) {
    Trace memory;
    for (const auto& profile : account.profiles) {
        for (const auto& note : profile.notes)
            page.notes.push_back(account.profiles.size() > 1 ? fmt("{}: {}", profile.host, note) : note);
        auto host = usage_of(profile, std::ranges::min_element(account.profiles, {}, &Profile::started)->started);
        if (host.end() == 0) continue;
        add_to(memory, host.memory);
        page.hosts.push_back(std::move(host));
    }
    totals.peak_bytes = std::max(totals.peak_bytes, memory.peak().value_or(0));
    if (totals.cpus.held == 0) totals.cpus = cpu_occupancy(page.hosts);
}

} // namespace

Page job_page(const JobAccount& account, Instant now) {
    if (!account.tasks.empty()) return array_page(account, now);
    const auto& job = account.job;
    Page page{.kind = "Job " + slurm::job_label(job),
              .title = job.spec.name,
              .state = state_text(job),
              .has_failed = has_failed(job)};
    page.facts = {{"Cluster", job.spec.cluster},
                  {"Partition", job.spec.partition},
                  {job.started ? "Held" : "Asks for", held_text(job)},
                  {job.started ? "Started" : "Submitted", date_text(job.started.value_or(job.submitted))},
                  {is_finished(job.state) ? "Ended" : "As of", date_text(is_finished(job.state) ? job.ended : now)}};
    if (!job.note.empty()) page.notes.push_back(job.note);
    if (!account.earlier_runs.empty())
        page.notes.push_back(fmt("The figures are of the last run; the job had {} before.",
                                 counted(account.earlier_runs.size(), "run")));
    Totals totals;
    totals.add(account, now);
    add_profiles(page, totals, account);
    const auto waited = time_text(in_seconds(job.started.value_or(job.ended.value_or(now)) - job.submitted));
    add_totals(page, totals, fmt("{} {} in the queue", job.started ? "After" : "Only", waited));
    add_waste(page, dearer_size(job.lease.value_or(Lease{}), account.cheaper));
    page.about_hosts = about_hosts(job, !page.hosts.empty());
    page.tables = {region_table(account.profiles), step_table(account, now)};
    return page;
}

} // namespace stint::report
