// Who else was started with this process, as its launcher's variables tell. No MPI library is needed, so any will do.
#pragma once

#include "core/environment.hpp"

namespace stint::monitor {

struct Launch {
    std::string id; // the same for all its ranks, and for no other launch; empty for a process that is alone
    std::uint32_t rank = 0;
    std::uint32_t ranks = 1;       // 0 if that is not known
    std::uint32_t local_ranks = 1; // on this host, at most; likewise
};

Launch find_launch(const Environment& environment);

} // namespace stint::monitor
