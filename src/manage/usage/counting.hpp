#pragma once

#include "manage/verbs.hpp"
#include "usage/usage_page.hpp"

namespace stint::manage {

// Syncs each workspace that the report is of, and adds its runs and the ledger's jobs to the tally. It fails only
// if there is nothing to report from.
Result<usage::Coverage> count_usage(const Arguments& arguments, usage::Tally& tally, Instant now);

} // namespace stint::manage
