// A shell's own conda or virtual environment, which goes with a job and is put at the same path.
#pragma once

#include "core/cloud.hpp"
#include "core/environment.hpp"
#include "projects/uploading.hpp"

namespace stint::software {

// With its parts, but not yet their listings.
Result<Software> find_active(const Environment& shell);
// Adds those. Only what the store lacks is sent.
Result<Software> upload(projects::FileStore& store, Software software, projects::TransferProgress& progress);

} // namespace stint::software
