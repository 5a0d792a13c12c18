#pragma once

#include "protocol/client.hpp"

namespace stint::cli {

// Prints a batch job's output file, and with `follow` what is added to it until the job ends.
Result<int> show_output(const protocol::Home& home, const JobRef& ref, bool follow);

} // namespace stint::cli
