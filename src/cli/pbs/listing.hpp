// What qstat and pbsnodes share.
#pragma once

#include "cli/pbs/shared.hpp"
#include "dialects/pbs/records.hpp"

namespace stint::cli::pbs_cli {

// From -F and -D; `usual` is for a listing with neither.
Result<pbs::RecordStyle> record_style(const Arguments& arguments, pbs::RecordStyle::Format usual);

// qstat -Q, -q and -B.
Result<int> list_queues(const Arguments& arguments, pbs::RecordStyle style, Dialect flavour);
Result<int> list_server(const Arguments& arguments, pbs::RecordStyle style, Dialect flavour);

} // namespace stint::cli::pbs_cli
