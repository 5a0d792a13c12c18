#include "dialects/common/setting.hpp"

#include <csignal>

namespace stint::dialects {

bool Setting::appends(const Job& job, const std::string Streams::* /*stream*/) const { return job.spec.streams.append; }
int Setting::first_stop_signal(StopCause /*cause*/) const { return SIGTERM; }
Result<> Setting::furnish(const protocol::Launch& /*launch*/) const { return {}; }
void Setting::add_task_variables(Environment&, const protocol::StepPart&, std::uint32_t) const {}
void Setting::adapt_script(const protocol::Launch&, protocol::StartStep&) const {}
void Setting::wind_up(const Finale&) const {}
void Setting::clear_away(const protocol::Launch&) const {}

} // namespace stint::dialects
