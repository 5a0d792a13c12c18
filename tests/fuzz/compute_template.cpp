// An ARM template or parameter file. What it describes must survive being exported.
#include "compute/saved_json.hpp"
#include "compute/templates.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    const auto document = compute::parse_saved_json(text);
    if (!accepted(document)) return;
    const auto now = compute::to_moment(noon);
    const auto plan = compute::import_plan(*document, {}, "", now);
    if (!accepted(plan)) return;
    const auto again = compute::import_plan(compute::parameter_file(*plan), {}, "", now);
    require(again && compute::has_schedules_of(*again, *plan));
}

} // namespace stint::fuzz
