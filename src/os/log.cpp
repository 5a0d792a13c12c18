#include "os/log.hpp"

#include "os/fd.hpp"
#include "os/host.hpp"

#include <unistd.h>

namespace stint::os {

void log(std::string_view message) {
    static std::string previous;
    if (message == previous) return;
    previous = message;
    (void)write_all(STDERR_FILENO, fmt("{} [{}] {}\n", local_time_text(now(), "%FT%T"), getpid(), message));
}

} // namespace stint::os
