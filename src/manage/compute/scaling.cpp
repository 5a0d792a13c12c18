#include "manage/compute/scaling.hpp"

#include "compute/durations.hpp"
#include "compute/requests.hpp"
#include "manage/waiting.hpp"

namespace stint::manage {

std::string scale_text(const compute::Scale& scale) {
    return fmt("{}-{} nodes{}", scale.least, scale.most,
               scale.idle ? fmt(", each kept for {} when idle", compute::spoken_duration(*scale.idle)) : "");
}

Result<> set_scale(const Fleet& fleet, const std::string& name, const compute::Scale& scale,
                   const Arguments& arguments) {
    const auto operation = TRY(fleet.calls().patch(name, compute::scale_body(scale)));
    if (arguments.has("no-wait")) return {};
    const auto after = TRY(await_operation(fleet, name, operation, "updating " + name, arguments));
    // An idle time that was left open may have been filled in.
    if (after && after->scale == compute::Scale{scale.least, scale.most, scale.idle ? scale.idle : after->scale.idle})
        return {};
    return fail(Fault::System, fmt("Azure accepted the change but ignored it: {} {}", name,
                                   after ? "has " + scale_text(after->scale) : "is gone"));
}

Result<compute::Scale> scaled(compute::Scale scale, const Arguments& arguments) {
    if (const auto range = arguments.value("nodes")) {
        const auto [head, tail] = cut(*range, '-');
        const auto [first, most] =
            std::pair(parse_number<std::uint16_t>(head), parse_number<std::uint16_t>(tail.value_or(head)));
        if (!first || !most) return fail(Fault::Input, fmt("--nodes takes a range such as 0-4, not '{}'", *range));
        scale = {tail ? *first : scale.least, *most, scale.idle};
    }
    scale.least = TRY(count_option(arguments, "min-nodes")).value_or(scale.least);
    scale.most = TRY(count_option(arguments, "max-nodes")).value_or(scale.most);
    if (const auto idle = TRY(duration_option(arguments, "idle"))) scale.idle = idle;
    if (scale.least > scale.most)
        return fail(Fault::Input,
                    fmt("--min-nodes is {}, which is more than --max-nodes, {}", scale.least, scale.most));
    return scale;
}

} // namespace stint::manage
