#include "monitor/settings.hpp"

#include "core/saved_text.hpp"
#include "monitor/ini.hpp"
#include "monitor/patterns.hpp"
#include "os/files.hpp"
#include "results/exports.hpp"

#include <algorithm>
#include <array>

namespace stint::monitor {
namespace {

using Checked = Result<std::string>;
constexpr std::size_t file_bytes = 1U << 20U;

Checked must_be(std::string_view what, std::string_view value) {
    const auto oddity = name_typographic_character(value);
    return fail(Fault::Usage, fmt("must be {}, not '{}'{}", what, value, oddity ? fmt(", which has {}", *oddity) : ""),
                {}, 2);
}

Checked any(std::string_view value) { return std::string(value); }
Checked not_empty(std::string_view value) { return value.empty() ? must_be("a folder", value) : any(value); }

template <double Least> Checked at_least(std::string_view value) {
    const auto plain = trim(value).substr(trim(value).starts_with('+') ? 1 : 0);
    const auto number = parse_number<double>(plain);
    if (number && *number >= Least && *number <= 1e6) return std::string(plain);
    return must_be(
        fmt("a number from {} to a million{}", Least, value.contains(',') ? ", with a point and no comma" : ""), value);
}

template <std::uint32_t Least> Checked whole(std::string_view value) {
    const auto number = parse_number<std::uint32_t>(trim(value));
    return number && number >= Least ? std::to_string(*number)
                                     : must_be(fmt("a whole number, at least {}", Least), value);
}

Checked one_of(std::string_view choices, std::string_view value) {
    const auto words = split_list(choices, ", ");
    return std::ranges::contains(words, value) ? any(value) : must_be(fmt("one of {}", choices), value);
}

Checked prefix(std::string_view value) { return value.empty() ? "" : one_of("p, n, µ, m, k, M, G, T", value); }
Checked grouping(std::string_view value) { return one_of("host, device", lowercase(value)); }

Checked level(std::string_view value) {
    return one_of("DEBUG, INFO, WARNING, ERROR, CRITICAL", uppercase(value) == "WARN" ? "WARNING" : uppercase(value));
}

Checked format(std::string_view value) {
    const auto known = results::parse_format(lowercase(value));
    return known ? Checked(lowercase(value))
                 : fail(Fault::Usage, "is refused: " + known.error().what, known.error().advice, 2);
}

Checked patterns(std::string_view value) {
    if (same_ignoring_case(trim(value), "none")) return "";
    return Patterns::parse(value) ? any(value) : must_be("a list of regular expressions", value);
}

constexpr std::string_view post = "post-processing";
constexpr std::string_view units = "benchmarking.units";
constexpr auto unset = std::nullopt;

// clang-format off
constexpr auto settings = std::to_array<Setting>({
    {post, "power_overhead", "0", at_least<0.0>, {"power_overhead|power-overhead", 0, "WATTS", "added to each host, for what no sensor sees"}},
    {post, "pue", "1.0", at_least<1.0>, {"pue", 0, "RATIO", "the data centre's power usage effectiveness"}},
    {post, "emissions_factor", "230.0", at_least<0.0>, {"emission_factor|emission-factor|emissions_factor|emissions-factor", 0, "GRAMS", "of CO2e for each kWh (230)"}},
    {post, "price_factor", "0.2678", at_least<0.0>, {"price_factor|price-factor", 0, "PRICE", "of each kWh (0.2678)"}},
    {post, "price_unit", "€", any, {"price_unit|price-unit", 0, "SIGN", "the currency (€)"}},
    {"monitor", "sampling_period", "1", at_least<0.001>, {"sampling_period|sampling-period", 0, "SECONDS", "between samples (1)"}},
    {"monitor", "queue_timeout", "60", whole<1>, {"queue_timeout|queue-timeout", 0, "SECONDS", "no effect: finishing has no deadline"}},
    {"monitor", "include_backends", "", patterns, {"include_backends|include-backends", 0, "PATTERNS", "use only these backends"}},
    {"monitor", "include_sensors", "", patterns, {"include_sensors|include-sensors", 0, "PATTERNS", "use only these sensors"}},
    {"monitor", "exclude_backends", "", patterns, {"exclude_backends|exclude-backends", 0, "PATTERNS", "leave out these backends"}},
    {"monitor", "exclude_sensors", "", patterns, {"exclude_sensors|exclude-sensors", 0, "PATTERNS", "leave out these sensors"}},
    {"output", "app_name", unset, any, {"app_name|app-name", 'n', "NAME", "names the files; SLURM for the job's name"}},
    {"output", "run_id", unset, any, {"run_id|run-id", 'i', "ID", "instead of the date; SLURM for the job's id"}},
    {"output", "format", "text", format, {"format", 'f', "FORMAT", "beside HDF5: text, csv, json, bench, or hdf5 for none"}},
    {"output", "data_out", "./perun_results", not_empty, {"data_out|data-out", 0, "FOLDER", "for the files (./perun_results)"}},
    {"benchmarking", "rounds", "1", whole<1>, {"rounds", 0, "COUNT", "how often to run it"}},
    {"benchmarking", "warmup_rounds", "0", whole<0>, {"warmup_rounds|warmup-rounds", 0, "COUNT", "unmeasured runs before those"}},
    {"benchmarking", "metrics", "runtime,energy", any, {"bench_metrics|bench-metrics", 0, "METRICS", "for the bench format"}},
    {"benchmarking", "region_metrics", "runtime,power", any, {"region_metrics|region-metrics", 0, "METRICS", "likewise, of regions"}},
    {"benchmarking", "group_by", "host", grouping, {}, false},
    {"benchmarking", "metric_stats", "avg", any, {}, false},
    {units, "joule", "k", prefix},
    {units, "second", "", prefix},
    {units, "percent", "", prefix},
    {units, "watt", "", prefix},
    {units, "byte", "G", prefix},
    {"debug", "log_lvl", "WARNING", level, {"log_lvl|log-lvl", 'l', "LEVEL", "DEBUG, INFO, WARN, ERROR or CRITICAL"}},
    {"debug", "log_file", unset, any, {"log_file|log-file", 0, "FILE", "log there instead of to standard error"}},
    {"estimate", "cpu_tdp", unset, at_least<0.0>, {"cpu_tdp|cpu-tdp", 0, "WATTS", "for an estimate: the TDP of all this machine's CPUs"}, false},
    {"estimate", "memory_watts_per_gb", unset, at_least<0.0>, {"memory_watts_per_gb|memory-watts-per-gb", 0, "WATTS", "for an estimate (0.284)"}, false},
    {"estimate", "vm_size", unset, any, {"vm_size|vm-size", 0, "SIZE", "for an estimate: Azure's name for this machine"}, false},
});
// clang-format on

const Setting* find_setting(std::string_view key) {
    const auto* found = std::ranges::find(settings, key, &Setting::key);
    return found == settings.end() ? nullptr : found;
}

} // namespace

std::span<const Setting> all_settings() { return settings; }

Settings::Settings() {
    for (const auto& setting : settings) {
        if (setting.initial) values_.emplace(setting.key, *setting.initial);
    }
}

Result<> Settings::set(std::string_view key, std::string_view value) {
    const auto* setting = find_setting(key);
    if (setting == nullptr) return fail(Fault::Usage, fmt("there is no setting '{}'", key), {}, 2);
    if (value.empty() && !setting->initial) {
        values_.erase(setting->key);
        return {};
    }
    auto checked = setting->check(value);
    if (!checked) checked.error().what.insert(0, fmt("{} ", key));
    values_[setting->key] = TRY(std::move(checked));
    return {};
}

Result<> Settings::read_file(const std::string& path, Words& warnings) {
    if (const auto status = os::status_of(path); !status || S_ISDIR(status->st_mode)) return {};
    const auto text = TRY(os::read_start(path, file_bytes));
    if (text.size() > file_bytes) return fail(Fault::Input, path + " is larger than the limit of 1 MiB", {}, 2);
    for (const auto& entry : TRY(parse_ini(text, path))) {
        const auto* setting = find_setting(entry.key);
        const auto done = setting != nullptr && setting->section != entry.section
                              ? fail(Fault::Usage, fmt("{} belongs in [{}]", entry.key, setting->section))
                              : set(entry.key, entry.value);
        if (!done) warnings.push_back(fmt("{}:{}: {}; it is ignored", path, entry.line, done.error().what));
    }
    return {};
}

Result<Settings> Settings::load(const std::string& local_file, const Environment& environment, Words& warnings) {
    Settings loaded;
    const auto read_variables = [&](std::string_view prefix, std::string_view section) {
        for (const auto& setting : settings) {
            const auto name = fmt("{}{}", prefix, uppercase(setting.key));
            const auto value = section.empty() || section == setting.section ? lookup(environment, name) : std::nullopt;
            if (const auto done = value ? loaded.set(setting.key, *value) : Result<>(); !done)
                warnings.push_back(fmt("{}: {}; it is ignored", name, done.error().what));
        }
    };
    if (const auto home = lookup(environment, "HOME")) TRY(loaded.read_file(*home + "/.config/perun.ini", warnings));
    TRY(loaded.read_file(local_file, warnings));
    read_variables("STINT_", "estimate");
    read_variables("PERUN_", "");
    return loaded;
}

std::string Settings::text(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? "" : found->second;
}

std::optional<double> Settings::number(std::string_view key) const { return parse_number<double>(text(key)); }

std::uint32_t Settings::count(std::string_view key) const { return parse_number<std::uint32_t>(text(key)).value_or(0); }

meter::Facts Settings::stored() const {
    meter::Facts facts;
    for (const auto& setting : settings) {
        if (setting.is_always_shown || values_.contains(setting.key))
            facts[fmt("{}.{}", setting.section, setting.key)] = text(setting.key);
    }
    return facts;
}

std::string Settings::as_ini() const {
    std::string ini;
    std::string_view section;
    for (const auto& setting : settings) {
        const auto value = text(setting.key);
        if (!setting.is_always_shown && value == setting.initial.value_or("")) continue;
        if (std::exchange(section, setting.section) != setting.section)
            ini += fmt("{}[{}]\n", ini.empty() ? "" : "\n", section);
        ini += fmt("{}{}", setting.key, values_.contains(setting.key) ? " = " : "");
        for (const char letter : value) ini += letter == '%' ? "%%" : letter == '\n' ? "\n\t" : std::string(1, letter);
        ini += '\n';
    }
    return ini + '\n';
}

} // namespace stint::monitor
