// The verbs of `stint compute`.
#pragma once

#include "manage/verbs.hpp"

namespace stint::manage {

Result<int> list_computes(const Arguments& arguments);
Result<int> show_compute(const Arguments& arguments);
Result<int> list_sizes(const Arguments& arguments);
Result<int> create_compute(const Arguments& arguments);
Result<int> update_compute(const Arguments& arguments);
Result<int> delete_compute(const Arguments& arguments);
Result<int> start_instance(const Arguments& arguments);
Result<int> stop_instance(const Arguments& arguments);
Result<int> restart_instance(const Arguments& arguments);
Result<int> attach_account(const Arguments& arguments);
Result<int> detach_account(const Arguments& arguments);

} // namespace stint::manage
