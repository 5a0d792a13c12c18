// The submitter's conda or virtual environment on a node. Jobs that have the same one share a copy.
#pragma once

#include "cloud_node/mounting.hpp"
#include "os/fd.hpp"
#include "os/store.hpp"

namespace stint::cloud_node {

// Fetches what `cache` lacks, and puts each part at its path. The copies stay for as long as the locks are held.
Result<std::vector<os::Fd>> place_software(const Software& software, os::Store& objects, const std::string& cache,
                                           const Relocation& relocate);

} // namespace stint::cloud_node
