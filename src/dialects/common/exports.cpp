#include "dialects/common/exports.hpp"

#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/agent_messages.hpp"

#include <algorithm>

namespace stint::dialects {

Inheritance whole_inheritance(const Caller& caller) {
    auto inheritance = caller.inheritance;
    if (const auto home = lookup(inheritance.environment, "STINT_HOME"); home && !home->empty())
        inheritance.environment["STINT_HOME"] = os::absolute_path(*home, caller.directory);
    return inheritance;
}

Environment own_variables(const Environment& environment) {
    Environment kept;
    for (const auto& [name, value] : environment) {
        if (name.starts_with("STINT_") || name == "XDG_STATE_HOME" || name == "XDG_CONFIG_HOME")
            kept.emplace(name, value);
    }
    return kept;
}

Environment login_variables(const Environment& environment) {
    const auto& user = os::current_user();
    return {{"HOME", lookup(environment, "HOME").value_or(user.home)},
            {"USER", user.name},
            {"LOGNAME", user.name},
            {"SHELL", user.shell},
            {"PATH", std::string(login_path)}};
}

std::optional<Words> visible_gpus(const Environment& environment) {
    const auto visible = lookup(environment, "CUDA_VISIBLE_DEVICES");
    // Inside a job the variable is that job's share, not a limit on the next.
    if (!visible || environment.contains("SLURM_JOB_ID") || environment.contains(protocol::agent_variable))
        return std::nullopt;
    auto names = split_list(*visible, ", ");
    // CUDA itself stops at the first entry that names no device.
    names.erase(
        std::ranges::find_if(names, [](const auto& name) { return name.starts_with('-') || name == "NoDevFiles"; }),
        names.end());
    return names;
}

bool asks_for_rehearsal(const Environment& environment) {
    const auto value = lowercase(lookup(environment, rehearse_variable).value_or(""));
    return !value.empty() && value != "0" && value != "no" && value != "false";
}

} // namespace stint::dialects
