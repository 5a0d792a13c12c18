#include "dialects/lsf/config.hpp"

#include "core/saved_text.hpp"
#include "dialects/lsf/values.hpp"
#include "dialects/lsf/wording.hpp"
#include "os/files.hpp"

namespace stint::lsf {
namespace {

// The file is a shell script of assignments.
Environment assignments_in(std::string_view text) {
    Environment assigned;
    for (const auto& whole : split_list(text, "\r\n")) {
        auto line = trim(whole);
        if (line.starts_with("export ")) line.remove_prefix(line.find(' '));
        const auto [name, given] = cut(line, '=');
        if (!given || line.starts_with('#')) continue;
        auto value = trim(*given);
        const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
        value = is_quoted ? cut(value.substr(1), value[0]).head : trim(cut(value, '#').head);
        assigned[uppercase(trim(name))] = value;
    }
    return assigned;
}

} // namespace

Result<Config> parse_config(std::string_view text, std::string_view file, const Environment& environment) {
    if (text.size() > config_bytes) return refuse(file, "The file is larger than the limit of 1 MiB");
    const auto plain = saved_text(text);
    if (!plain) return refuse(file, plain.error().what);
    const auto assigned = assignments_in(*plain);
    for (const auto& [name, value] : assigned) {
        if (name_typographic_character(name)) return refuse(name, fmt("Bad name in {}", file));
    }
    const auto value_of = [&](std::string_view name) {
        auto value = lookup(environment, name).value_or("");
        return value.empty() ? lookup(assigned, name).value_or("") : value;
    };
    const auto read_flag = [&](std::string_view name, bool& flag) -> Result<> {
        const auto value = value_of(name);
        if (value.empty()) return {};
        flag = abbreviates(value, "yes");
        if (flag || abbreviates(value, "no")) return {};
        return refuse(fmt("{}={}", name, value), "Bad setting: it is Y or N");
    };
    Config config{.default_queue = value_of("LSB_DEFAULTQUEUE"),
                  .default_project = value_of("LSB_DEFAULTPROJECT"),
                  .jobs_format = value_of("LSB_BJOBS_FORMAT")};
    if (const auto unit = value_of("LSF_UNIT_FOR_LIMITS"); !unit.empty()) {
        config.unit = parse_unit(unit);
        if (!config.unit) return refuse("LSF_UNIT_FOR_LIMITS=" + unit, "Bad setting: it is KB, MB, GB, TB, PB or EB");
    }
    TRY(read_flag("RESOURCE_RESERVE_PER_TASK", config.reserves_per_slot));
    TRY(read_flag("LSB_BSUB_PARSE_SCRIPT", config.parses_scripts));
    TRY(read_flag("LSB_BJOBS_CONSISTENT_EXIT_CODE", config.fails_on_no_job));
    return config;
}

Result<Config> load_config(const Environment& environment) {
    const auto folder = lookup(environment, "LSF_ENVDIR").or_else([&] { return lookup(environment, "LSF_CONFDIR"); });
    const auto file = folder.value_or("/etc") + "/lsf.conf";
    return parse_config(os::exists(file) ? TRY(os::read_start(file, config_bytes)) : "", file, environment);
}

} // namespace stint::lsf
