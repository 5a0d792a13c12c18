#pragma once

#include "manage/verbs.hpp"
#include "usage/tally.hpp"

namespace stint::manage {

Result<usage::Question> read_question(const Arguments& arguments, Instant now);

} // namespace stint::manage
