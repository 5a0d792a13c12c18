#include "dialects/pbs/rehearsal.hpp"

#include "dialects/pbs/staging.hpp"
#include "dialects/pbs/values.hpp"
#include "os/files.hpp"

namespace stint::pbs {

void leave_out_site_options(JobOptions& options, const dialects::Caller& caller) {
    const auto leave_out = [&](std::string_view name, std::string_view what, const auto& is_foreign) {
        const auto value = options.value(name);
        if (!value || !is_foreign(*value)) return;
        options.changes.push_back(fmt("{} '{}' is left out", what, *value));
        options.values.erase(std::string(name));
    };
    const auto whatever = [](const std::string&) { return true; };
    const auto is_missing = [&](const std::string& path) {
        return !os::exists(os::absolute_path(cut(path, '@').head, caller.directory));
    };
    leave_out("user", "the user", whatever);
    if (options.flavour == Dialect::Torque) leave_out("project", "the user", whatever);
    for (const auto* name : {"directory", "work-dir"}) leave_out(name, "the missing folder", is_missing);
    leave_out("shell", "the missing shell", is_missing);
    for (const auto* name : {"stagein", "stageout"})
        leave_out(name, "the staging", [](const std::string& list) { return !check_staging(list); });
    for (const auto& list : options.variables) {
        for (const auto& [name, value] : parse_assignments(list).value_or(std::vector<Assignment>{})) {
            if (!value && !caller.inheritance.environment.contains(name))
                options.changes.push_back(fmt("{} is not set here, so it is empty", name));
        }
    }
}

} // namespace stint::pbs
