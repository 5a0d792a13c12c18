#pragma once

#include "ledger/database.hpp"

namespace stint::ledger {

// Opens the ledger at `path` with this release's tables, creating or migrating it as need be.
Result<Database> open_with_schema(const std::string& path);

} // namespace stint::ledger
