#include "monitor/recording.hpp"

#include "monitor/sensor_choice.hpp"
#include "os/files.hpp"
#include "results/json.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::monitor {
namespace {

using std::chrono::milliseconds;

// Some source is read every second, so a kill loses less than that.
constexpr Duration write_period = milliseconds(250);
constexpr Duration sync_period = Seconds(10);
// A program's first region is not noticed at once, so a round begins as if there were some.
constexpr Duration first_close_look = Seconds(2);

std::string chosen_name(const Plan& plan) {
    const auto name = plan.settings.text("app_name");
    if (name != "SLURM") return name.empty() ? plan.default_name : name;
    return os::variable("SLURM_JOB_NAME")
        .or_else([] { return os::variable("SBATCH_JOB_NAME"); })
        .value_or(plan.default_name);
}

meter::JournalHeader header_for(const Plan& plan, const std::string& launch, const meter::Discovery& found) {
    const auto now = os::now();
    const auto date = fmt("{}.{:06}", os::local_time_text(now, "%FT%T"), (now.time_since_epoch() % Seconds(1)).count());
    meter::JournalHeader header{
        launch, os::host_name(), os::boot_id(), now, plan.launch.ranks, plan.settings.stored(), host_facts()};
    auto& id = header.settings["output.run_id"];
    if (id == "SLURM") id = os::variable("SLURM_JOB_ID").value_or("");
    if (id.empty()) id = date;
    header.settings["output.app_name"] = chosen_name(plan);
    header.settings["output.starttime"] = date;
    for (const auto& source : found.sources)
        header.sensors.insert(header.sensors.end(), source.sensors.begin(), source.sensors.end());
    return header;
}

// perun gives each backend's own unit: NVML's milliwatts, AMD's watts, and megahertz.
double live_divisor(const meter::Sensor& sensor) {
    if (sensor.quantity == meter::Quantity::Frequency) return 1e3;
    if (sensor.quantity != meter::Quantity::Power) return 1;
    return sensor.backend == "nvml" ? 1e3 : sensor.backend == "amdsmi" ? 1e6 : 1;
}

} // namespace

Result<std::unique_ptr<Recording>> Recording::start(const Plan& plan, const std::string& launch, Words& warnings,
                                                    meter::Sampler::Clock clock) {
    auto found = find_sensors(plan.settings, Filters::Applied, warnings);
    auto header = header_for(plan, launch, found);
    auto part = TRY(meter::create_part(plan.data_out, header));
    if (const auto advice = meter::advice_on_locked_counters(found)) {
        warnings.push_back(*advice);
        found.notes.push_back(*advice);
    }
    const meter::Nanoseconds period(std::llround(plan.settings.number("sampling_period").value_or(1) * 1e9));
    return std::make_unique<Recording>(std::move(found), std::move(header), std::move(part), period, std::move(clock));
}

Recording::Recording(meter::Discovery found, meter::JournalHeader header, meter::NewPart part,
                     meter::Nanoseconds period, meter::Sampler::Clock clock)
    : found_(std::move(found)), header_(std::move(header)), part_(std::move(part)), clock_(std::move(clock)),
      sampler_(std::move(found_.sources), period, part_.journal, clock_) {
    for (const auto& note : found_.notes) part_.journal.add(meter::Note{note});
}

void Recording::write(bool for_other_hosts) {
    (void)part_.journal.flush(); // on a full disk it waits, and `finish` tells
    written_at_ = clock_();
    if (!for_other_hosts || header_.ranks == 1) return;
    part_.journal.sync();
    synced_at_ = written_at_;
}

void Recording::add_rank(std::uint32_t rank, const meter::VisibleGpus& gpus) {
    Words notes;
    for (const auto board : meter::visible_boards(found_, gpus, notes)) sampler_.watch_board(board);
    for (const auto& note : notes) part_.journal.add(meter::Note{note});
    add(meter::RankJoined{rank});
}

void Recording::add(const meter::JournalEntry& entry) {
    part_.journal.add(entry);
    write(false);
}

void Recording::begin_round() {
    sampler_.watch_energy_closely(true);
    sampler_.begin_round();
    round_began_ = clock_();
    is_sampling_ = true;
    write(false);
}

void Recording::end_round() {
    sampler_.mark_end();
    is_sampling_ = false;
    write(false);
}

std::optional<os::Tick> Recording::next_time() const {
    return is_sampling_ ? std::optional(sampler_.next_time()) : std::nullopt;
}

bool Recording::advance() {
    if (!is_sampling_) return false;
    const bool made_row = sampler_.advance();
    const auto now = clock_();
    if (now < written_at_ + write_period) return made_row;
    write(now > synced_at_ + sync_period);
    has_regions_ = has_regions_ || os::exists(meter::regions_in(part_.folder));
    sampler_.watch_energy_closely(has_regions_ || now < round_began_ + first_close_look);
    return made_row;
}

std::string Recording::readings_as_json() const {
    auto readings = results::Json::object();
    const auto& rows = sampler_.last_rows();
    for (std::size_t at = 0; at < header_.sensors.size(); ++at) {
        const auto& sensor = header_.sensors[at];
        const auto reading = rows.latest[at];
        if (!reading.has_value()) continue;
        auto value = static_cast<double>(reading.value) / live_divisor(sensor);
        if (sensor.quantity == meter::Quantity::BusyTime) {
            const auto busy = static_cast<double>(reading.value - rows.before[at].value);
            value = rows.apart.count() > 0 ? std::min(100.0, 1e-4 * busy / in_seconds(rows.apart)) : 0;
        }
        readings[fmt("{}_{}", header_.host, sensor.name)] = value;
    }
    return results::json_line(readings);
}

Result<> Recording::finish() {
    // Another host may read these, and a file system may keep what was written through a mapping to itself.
    const auto regions = meter::regions_in(part_.folder);
    for (const auto& name : header_.ranks == 1 ? Words{} : os::list_directory(regions)) {
        if (const auto file = os::open_file(fmt("{}/{}", regions, name), O_RDONLY)) fdatasync(file->get());
    }
    part_.journal.add(meter::JournalEnd{});
    write(true);
    return part_.journal.flush();
}

} // namespace stint::monitor
