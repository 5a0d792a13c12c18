// The verbs of `stint schedule`.
#pragma once

#include "manage/verbs.hpp"

namespace stint::manage {

Result<int> list_schedules(const Arguments& arguments);
Result<int> list_next_actions(const Arguments& arguments);
Result<int> add_schedules(const Arguments& arguments);
Result<int> remove_schedules(const Arguments& arguments);
Result<int> enable_schedules(const Arguments& arguments);
Result<int> disable_schedules(const Arguments& arguments);
Result<int> skip_stop(const Arguments& arguments);
Result<int> set_idle_shutdown(const Arguments& arguments);
Result<int> import_schedules(const Arguments& arguments);
Result<int> export_schedules(const Arguments& arguments);
Result<int> audit_workspace(const Arguments& arguments);

} // namespace stint::manage
