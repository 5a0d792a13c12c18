// The commands that only print: sensors, showconf and metadata.
#include "cli/console.hpp"
#include "cli/perun/command_line.hpp"
#include "cli/perun/commands.hpp"
#include "core/enum_table.hpp"
#include "monitor/launch.hpp"
#include "monitor/sensor_check.hpp"
#include "monitor/sensor_choice.hpp"
#include "results/json.hpp"
#include "results/pipe_table.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace stint::cli {
namespace {

using dialects::Option;

Result<std::optional<CommandLine>> read_options(std::string_view usage, std::span<const Option> own,
                                                const Words& words) {
    auto line = TRY(read_command_line(usage, options_with(own, Flags::Global), words));
    if (line && !line->arguments.operands.empty())
        return usage_error(fmt("'{}' is not one of its options", line->arguments.operands[0]));
    return line;
}

std::string_view unit_of(meter::Quantity quantity) {
    static constexpr EnumTable<meter::Quantity> units{
        {meter::Quantity::Energy, "J"},    {meter::Quantity::Power, "W"},  {meter::Quantity::BusyTime, "%"},
        {meter::Quantity::Percent, "%"},   {meter::Quantity::Memory, "B"}, {meter::Quantity::Traffic, "B"},
        {meter::Quantity::Frequency, "Hz"}};
    return units[quantity];
}

std::string sensor_table(const meter::Discovery& found, const std::vector<std::size_t>* boards) {
    std::vector<Words> rows;
    for (const auto& source : found.sources) {
        if (source.board && boards != nullptr && !std::ranges::contains(*boards, source.board)) continue;
        for (const auto& sensor : source.sensors) {
            rows.push_back({sensor.name, sensor.backend, "DeviceType." + uppercase(name_of(sensor.device)),
                            std::string(unit_of(sensor.quantity))});
        }
    }
    std::ranges::sort(rows, {}, [](const Words& row) { return std::tie(row[1], row[0]); });
    return results::pipe_table({"Sensor", "Source", "Device", "Unit"}, rows);
}

Result<int> print_check(const monitor::Settings& settings) {
    Words warnings;
    const auto devices = monitor::check_sensors(settings, warnings);
    log_warnings(settings, warnings);
    std::vector<Words> rows;
    for (const auto& [name, regions] : TRY(devices)) {
        const auto are_alike = [](const auto& left, const auto& right) { return left.length == right.length; };
        for (const auto alike : regions | std::views::chunk_by(are_alike)) {
            monitor::CheckedRegion mean;
            for (const auto& region : alike) {
                mean.counted += region.counted / static_cast<double>(alike.size());
                mean.reported += region.reported / static_cast<double>(alike.size());
            }
            const auto worst = std::ranges::max(alike, {}, [](const auto& region) { return std::abs(region.error()); });
            rows.push_back({name, fmt("{} s", in_seconds(worst.length)), fmt("{:.1f} J", mean.counted),
                            fmt("{:.1f} J", mean.reported), fmt("{:+.1f}%", 100 * mean.error()),
                            fmt("{:+.1f}%", 100 * worst.error())});
        }
    }
    print(results::pipe_table({"Device", "Region", "Counter", "stint", "Error", "Worst"}, rows) + '\n');
    return 0;
}

results::Json facts_json(const meter::Facts& facts) {
    auto object = results::Json::object();
    for (const auto& [key, value] : facts)
        object[key] =
            key == "core_count" ? results::Json(parse_number<std::uint32_t>(value).value_or(0)) : results::Json(value);
    return object;
}

} // namespace

Result<int> sensors(const Words& words) {
    constexpr std::array options{
        Option{"all", 0, "", "every sensor of this host (the default)"},
        Option{"by_rank|by-rank", 0, "", "each rank lists its own"},
        Option{"active", 0, "", "likewise, only those that a monitor would use"},
        Option{"check", 0, "", "load the CPUs and a GPU for 20 s each, and give our error against their counters"}};
    const auto line = TRY(read_options(
        "stint sensors [--all | --by_rank | --active | --check]\nLists what can be measured here.", options, words));
    if (!line) return 0;
    const auto& [arguments, settings] = *line;
    if (std::ranges::count_if(options, [&](const Option& option) { return line->arguments.has(option.name()); }) > 1)
        return usage_error("give only one of --all, --by_rank, --active and --check");
    if (arguments.has("check")) return print_check(settings);
    const auto environment = os::current_environment();
    const bool is_active = arguments.has("active");
    const bool by_rank = is_active || arguments.has("by_rank");
    const auto rank = monitor::find_launch(environment).rank;
    if (rank != 0 && !by_rank) return 0;
    Words warnings;
    const auto found =
        find_sensors(settings, is_active ? monitor::Filters::Applied : monitor::Filters::Ignored, warnings);
    const auto boards = meter::visible_boards(found, meter::VisibleGpus::in(environment), warnings);
    if (const auto advice = meter::advice_on_locked_counters(found)) warnings.push_back(*advice);
    log_warnings(settings, warnings);
    const auto table = sensor_table(found, is_active ? &boards : nullptr);
    print(by_rank ? fmt("RANK {}:\n{}\n\n", rank, table) : table + '\n');
    return 0;
}

Result<int> showconf(const Words& words) {
    constexpr std::array options{Option{"default", 0, "", "the built-in settings"}};
    const auto line =
        TRY(read_options("stint showconf [--default]\nPrints the monitor's settings, as an INI file.", options, words));
    if (line) print(line->arguments.has("default") ? monitor::Settings().as_ini() : line->settings.as_ini());
    return 0;
}

Result<int> metadata(const Words& words) {
    const auto line =
        TRY(read_options("stint metadata\nPrints what is known of this host and its backends, as JSON.", {}, words));
    if (!line || monitor::find_launch(os::current_environment()).rank != 0) return 0;
    Words warnings;
    auto host = facts_json(monitor::host_facts());
    auto& backends = host["backends"] = results::Json::object();
    for (const auto& [name, facts] : find_sensors(line->settings, monitor::Filters::Ignored, warnings).backends)
        backends[name] = facts_json(facts);
    print(results::json_lines({{os::host_name(), host}}, {4}));
    return 0;
}

} // namespace stint::cli
