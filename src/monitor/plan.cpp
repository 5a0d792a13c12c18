#include "monitor/plan.hpp"

#include "meter/variables.hpp"
#include "os/files.hpp"

namespace stint::monitor {

Result<Plan> make_plan(Settings settings, std::string default_name, const Environment& environment) {
    auto folder = settings.text("data_out");
    if (!folder.starts_with('/')) folder = os::absolute_path(folder, TRY(os::current_directory()));
    while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    const auto depth = lookup(environment, meter::depth_variable).and_then(parse_number<std::uint32_t>).value_or(0);
    const auto copied = lookup(environment, meter::copied_folder_variable);
    const bool is_in_copy = copied && (plain_path(folder) + '/').starts_with(*copied + '/');
    return Plan{.settings = std::move(settings),
                .launch = find_launch(environment),
                .default_name = std::move(default_name),
                .depth = depth,
                .data_out = std::move(folder),
                .job_regions = depth == 0 ? lookup(environment, meter::regions_variable).value_or("") : "",
                .is_in_copy = is_in_copy};
}

} // namespace stint::monitor
