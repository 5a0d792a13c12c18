#include "monitor/sensor_choice.hpp"

#include "meter/processor.hpp"
#include "meter/variables.hpp"
#include "monitor/patterns.hpp"
#include "protocol/controller_messages.hpp"
#include "results/tree.hpp"

#include <algorithm>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace stint::monitor {
namespace {

class Filter {
public:
    Filter() = default;
    Filter(const Settings& settings, std::string_view kind, Words& warnings)
        : wanted_(Patterns::parse(settings.text(fmt("include_{}", kind))).value_or(Patterns())),
          unwanted_(Patterns::parse(settings.text(fmt("exclude_{}", kind))).value_or(Patterns())) {
        if (wanted_.empty() || unwanted_.empty()) return;
        warnings.push_back(fmt("include_{0} is ignored, since exclude_{0} is set too", kind));
        wanted_ = {};
    }

    [[nodiscard]] bool passes(std::string_view name) const {
        // perun spelt it so before 1.0.
        const auto matches = [&](const Patterns& list) {
            return list.match(name) || (name == "nvml" && list.match("nvlm"));
        };
        return (wanted_.empty() || matches(wanted_)) && !matches(unwanted_);
    }

private:
    Patterns wanted_;
    Patterns unwanted_;
};

// Its sensors are read together, so the others are still read, and dropped.
void keep_only(meter::Source& source, const std::function<bool(const meter::Sensor&)>& is_kept) {
    std::vector<std::size_t> kept;
    const auto all = std::exchange(source.sensors, {});
    for (std::size_t at = 0; at < all.size(); ++at) {
        if (!is_kept(all[at])) continue;
        kept.push_back(at);
        source.sensors.push_back(all[at]);
    }
    if (kept.size() == all.size()) return;
    source.read = [read = std::move(source.read), kept, readings = std::vector<meter::Reading>(all.size())](
                      os::Tick now, std::span<meter::Reading> chosen) mutable {
        read(now, readings);
        for (std::size_t at = 0; at < kept.size(); ++at) chosen[at] = readings[kept[at]];
    };
}

} // namespace

meter::Discovery find_sensors(const Settings& settings, Filters filters, Words& warnings) {
    const bool applied = filters == Filters::Applied;
    const auto backends = applied ? Filter(settings, "backends", warnings) : Filter();
    const auto sensors = applied ? Filter(settings, "sensors", warnings) : Filter();
    meter::Discovery found{
        .sysfs = meter::sysfs_root(os::current_environment()),
        .estimate = {settings.text("vm_size"), settings.number("cpu_tdp"), settings.number("memory_watts_per_gb")}};
    // The others are quick to find, and a CPU whose counter is filtered out must not get an estimate instead.
    meter::discover(found, meter::Backends::All, [&](std::string_view backend) {
        return (backend == "nvml" || backend == "amdsmi") && !backends.passes(backend);
    });
    bool kept_gauge = false;
    for (auto& source : found.sources) {
        keep_only(source, [&](const meter::Sensor& sensor) {
            // A GPU's counter is part of how its power is measured, so it goes with that.
            if (sensor.role == meter::Role::Anchor && kept_gauge) return true;
            const bool kept = backends.passes(sensor.backend) && sensors.passes(sensor.name);
            kept_gauge = kept && sensor.quantity == meter::Quantity::Power;
            return kept && sensor.role != meter::Role::Anchor;
        });
    }
    std::erase_if(found.sources, [](const meter::Source& source) { return source.sensors.empty(); });
    if (found.sources.empty())
        warnings.emplace_back("no sensor passes the filters, so only the time is measured; 'stint sensors' lists them");
    return found;
}

meter::Facts host_facts() {
    utsname system{};
    uname(&system);
    const auto cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return {{"perun_version", std::string(perun_version)},
            {"platform",
             fmt("{}-{}-{}-with-glibc{}", system.sysname, system.release, system.machine, gnu_get_libc_version())},
            {"hostname", os::host_name()},
            {"processor", meter::this_processor().model_name},
            {"core_count", std::to_string(std::max(1L, cpus / meter::this_processor().threads_per_core))},
            {"stint.version", std::string(protocol::version)},
            {std::string(results::attribute::cpus), std::to_string(cpus)},
            {std::string(results::attribute::memory_bytes), std::to_string(meter::installed_memory().count)}};
}

} // namespace stint::monitor
