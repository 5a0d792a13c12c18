#include "meter/variables.hpp"

namespace stint::meter {
namespace {

constexpr const char* size_variable = "STINT_VM_SIZE";
constexpr const char* tdp_variable = "STINT_CPU_TDP";
constexpr const char* memory_variable = "STINT_MEMORY_WATTS_PER_GB";

std::optional<double> amount(const Environment& environment, std::string_view name) {
    const auto number = lookup(environment, name).and_then(parse_number<double>);
    return number && *number >= 0 && *number <= 1e6 ? number : std::nullopt;
}

} // namespace

std::string sysfs_root(const Environment& environment) {
    const auto root = lookup(environment, sysfs_variable).value_or("");
    return root.empty() ? "/sys" : root;
}

EstimateInputs estimate_inputs(const Environment& environment) {
    return {lookup(environment, size_variable).value_or(""), amount(environment, tdp_variable),
            amount(environment, memory_variable)};
}

void add_estimate_variables(Environment& environment, const EstimateInputs& inputs) {
    if (!inputs.vm_size.empty()) environment.emplace(size_variable, inputs.vm_size);
    if (inputs.cpu_tdp) environment.emplace(tdp_variable, fmt("{}", *inputs.cpu_tdp));
    if (inputs.memory_watts_per_gb) environment.emplace(memory_variable, fmt("{}", *inputs.memory_watts_per_gb));
}

Environment meter_variables(const Environment& environment) {
    Environment chosen;
    for (const auto* name : {sysfs_variable, size_variable, tdp_variable, memory_variable}) {
        if (const auto found = environment.find(name); found != environment.end()) chosen.insert(*found);
    }
    return chosen;
}

} // namespace stint::meter
