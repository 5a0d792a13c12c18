#include "dialects/common/setting.hpp"

#include <csignal>

namespace stint::dialects {

bool Setting::appends(const Job& job, const std::string Streams::* /*stream*/) const { return job.spec.streams.append; }
std::string Setting::kernel_kill_notice(const Job& /*job*/, StepId /*step*/) const {
    return fmt("{}the kernel killed one of the job's processes for want of memory\n", node_error());
}
int Setting::first_stop_signal(StopCause /*cause*/) const { return SIGTERM; }
Result<> Setting::furnish(const protocol::Launch& /*launch*/) const { return {}; }
void Setting::add_task_variables(Environment&, const protocol::StepPart&, std::uint32_t) const {}
void Setting::adapt_script(const protocol::Launch&, protocol::StartStep&) const {}
Result<> Setting::wind_up(const Finale& /*finale*/) const { return {}; }
void Setting::clear_away(const protocol::Launch&) const {}

} // namespace stint::dialects
