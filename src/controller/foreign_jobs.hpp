// Jobs that reached a workspace by other means. They get ids, so that they can be listed, waited for and cancelled, but
// their state is only ever the service's.
#pragma once

#include "controller/engines.hpp"

namespace stint::controller {

void take_foreign(JobTable& jobs, const engines::ForeignReport& report, Instant now);
// Has that identity follow those whose follower can no longer sign in.
void adopt_foreign(JobTable& jobs, const Engines& engines, const engines::LayoutChange& change, Instant now);
// Keeps up with those that jobs of ours wait for. True if there are any.
bool follow_awaited(const JobTable& jobs, const Engines& engines);

} // namespace stint::controller
