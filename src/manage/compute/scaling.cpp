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

} // namespace stint::manage
