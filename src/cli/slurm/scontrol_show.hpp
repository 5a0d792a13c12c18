#pragma once

#include "cli/slurm/shared.hpp"

namespace stint::cli {

// `scontrol show ENTITY [NAME]`; `words` begin with the entity.
Result<int> scontrol_show(std::span<const std::string> words, const Arguments& arguments);

} // namespace stint::cli
