// Which of this machine's folders a node can mount too.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"

namespace stint::engines::remote {

inline constexpr std::string_view mounts_variable = "STINT_AZURE_MOUNTS";

// `table` is the text of /proc/self/mounts, and `declared` is the variable: PATH=DATASTORE/FOLDER:...
Result<std::vector<Mount>> known_mounts(std::string_view table, std::string_view declared,
                                        const std::vector<Datastore>& datastores);

// Those that the job gets, by its data mover and its working directory. Parents come first.
Result<std::vector<Mount>> mounts_for(const JobSpec& spec, std::vector<Mount> known,
                                      const std::vector<Datastore>& datastores);

} // namespace stint::engines::remote
