#include "protocol/native_slurm.hpp"

#include "os/files.hpp"

namespace stint::protocol {

Result<> write_task_prolog(const std::string& folder) {
    const auto path = fmt("{}/{}", folder, task_prolog_name);
    TRY(os::write_file_durably(path, fmt(R"(#!/bin/sh
export SLURM_JOB_ID="${0}" SLURM_JOBID="${0}"
printf 'export %s=%s\n' SLURM_JOB_ID "${0}" SLURM_JOBID "${0}"
[ -z "${1}" ] || printf 'export SLURM_ARRAY_JOB_ID=%s\n' "${1}"
[ -z "${2}" ] || exec "${2}"
)",
                                         own_id_variable, own_array_variable, own_task_prolog_variable)));
    return chmod(path.c_str(), 0700) == 0 ? Result<>() : os::system_error("write", path);
}

void use_own_ids(Environment& environment, const Job& job) {
    environment[native_id_variable] = environment["SLURM_JOB_ID"];
    for (const auto* name : {"SLURM_JOB_ID", "SLURM_JOBID", "STINT_JOB_ID", own_id_variable})
        environment[name] = to_string(job.id);
    // A worker may have been rented for another job.
    environment["SLURM_JOB_NAME"] = job.spec.name;
    environment["SLURM_SUBMIT_DIR"] = job.spec.submit_dir;
    std::erase_if(environment, [](const auto& variable) {
        return variable.first.starts_with("SLURM_ARRAY_") || variable.first == own_array_variable;
    });
    if (job.array) environment["SLURM_ARRAY_JOB_ID"] = environment[own_array_variable] = to_string(job.array_id);
}

} // namespace stint::protocol
