#include "compute/cron.hpp"
#include "compute/firings.hpp"
#include "fuzz.hpp"

#include <algorithm>

namespace stint::fuzz {

void try_input(std::string_view text) {
    const auto trigger = compute::parse_cron(text);
    if (!accepted(trigger)) return;
    require(compute::parse_cron(compute::cron_text(*trigger)) == *trigger);
    static const auto zone = compute::find_zone("Europe/London").value();
    const compute::Schedule schedule{.trigger = *trigger, .zone = zone};
    const auto now = compute::to_moment(noon);
    if (!accepted(compute::check_meaning(schedule, now))) return;
    const auto moments = compute::firings(schedule, now, 3);
    require(moments.size() == 3 && moments[0] > now && std::ranges::is_sorted(moments, std::less_equal{}));
}

} // namespace stint::fuzz
