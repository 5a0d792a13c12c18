#pragma once

#include "cli/command.hpp"

namespace stint::cli {

CommandSet pbs_commands();

} // namespace stint::cli
