#pragma once

#include "mpi/host.hpp"
#include "pmix_server/pmix.hpp"

namespace stint::pmix {

// Starts the library's server, and tells it of the step. Gives its port on 127.0.0.1.
Result<std::string> start_server(ServerModule& callbacks, const mpi::Layout& layout, const std::string& folder);

} // namespace stint::pmix
