#include "dialects/slurm/json.hpp"

#include "dialects/common/signals.hpp"
#include "dialects/slurm/values.hpp"
#include "os/host.hpp"

#include <cstring>

namespace stint::slurm {

namespace json_form {

Json number(std::optional<std::int64_t> value) {
    return {{"set", value.has_value()}, {"infinite", false}, {"number", value.value_or(0)}};
}

Json minutes(std::optional<Seconds> limit) {
    if (limit) return number(std::chrono::ceil<std::chrono::minutes>(*limit).count());
    return {{"set", false}, {"infinite", true}, {"number", 0}};
}

std::int64_t seconds(std::optional<Instant> time) { return time.transform(epoch_seconds).value_or(0); }

Json exit_code(ExitStatus exit) {
    const bool is_signal = exit.signal != 0;
    const auto& names = dialects::signal_names();
    const auto name = std::ranges::find(names, std::optional(exit.signal),
                                        [](const auto& one) { return dialects::parse_signal(one); });
    return {{"status", list_of(is_signal   ? "SIGNALED"
                               : exit.ok() ? "SUCCESS"
                                           : "ERROR")},
            {"return_code", number(is_signal ? std::nullopt : std::optional(exit.code))},
            {"signal",
             {{"id", number(is_signal ? std::optional(exit.signal) : std::nullopt)},
              {"name", name != names.end() ? *name : ""}}}};
}

Json list_of(std::string_view word) { return word.empty() ? Json::array() : Json::array({word}); }

} // namespace json_form

Json reply_frame(const std::string& key, const Words& command, std::string_view cluster, Instant now) {
    const auto version = split(slurm_release, '.');
    Json frame{{key, Json::array()}};
    if (command.front() != "sacct") {
        if (key == "jobs") frame["last_backfill"] = json_form::number(epoch_seconds(now));
        frame["last_update"] = json_form::number(epoch_seconds(now));
    }
    frame["meta"] = {{"plugin",
                      {{"type", ""},
                       {"name", ""},
                       {"data_parser", fmt("data_parser/{}", data_parser)},
                       {"accounting_storage", "accounting_storage/slurmdbd"}}},
                     {"client", {{"source", ""}, {"user", os::current_user().name}, {"group", os::current_group()}}},
                     {"command", command},
                     {"slurm",
                      {{"version", {{"major", version[0]}, {"micro", version[2]}, {"minor", version[1]}}},
                       {"release", slurm_release},
                       {"cluster", cluster}}}};
    frame["errors"] = frame["warnings"] = Json::array();
    return frame;
}

} // namespace stint::slurm
