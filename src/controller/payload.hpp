#pragma once

#include "controller/config.hpp"
#include "controller/spool.hpp"
#include "engines/engine.hpp"
#include "ledger/ledger.hpp"

namespace stint::controller {

// The same from a path; empty if the path is.
Result<std::string> read_hook(const std::string& path);

Result<engines::Payload> load_payload(const Job& job, ledger::Ledger& ledger, const Spool& spool,
                                      const ClusterConfig& settings);

} // namespace stint::controller
