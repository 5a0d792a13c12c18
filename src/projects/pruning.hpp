// Removes what nobody needs from the store and the index. docs/files.md states the rule.
#pragma once

#include "projects/file_store.hpp"

namespace stint::projects {

// What unfinished jobs need.
struct InUse {
    std::set<std::string, std::less<>> groups; // of runs
    std::set<std::string, std::less<>> writers;
    std::set<std::string, std::less<>> listings;
};

// Has anything gone through that store?
Result<bool> is_in_use(Index& index, const std::string& store);

Result<> prune(FileStore& store, const InUse& in_use, Instant now);

} // namespace stint::projects
