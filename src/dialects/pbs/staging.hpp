// -W stagein= and stageout=, each a list of EXECUTION_PATH@HOST:STORAGE_PATH. Files are copied, so the host must be
// the submitter's, and on a rented node the storage path must be on a share.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::pbs {

Result<> check_staging(std::string_view list);

// Relative execution paths start in `job_dir`, and relative storage paths in `home`.
struct StagingFolders {
    std::string job_dir;
    std::string home;
};
Result<> stage_in(const Job& job, const StagingFolders& folders);
Result<> stage_out(const Job& job, const StagingFolders& folders);

} // namespace stint::pbs
