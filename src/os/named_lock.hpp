#pragma once

#include "os/fd.hpp"

#include <sys/types.h>

namespace stint::os {

// Opens or creates the file and waits for its lock. A holder may remove or rename it before letting go: the next
// then gets a new file of that name. On failure, errno says why.
Result<Fd> lock_by_name(const std::string& path, mode_t mode);

} // namespace stint::os
