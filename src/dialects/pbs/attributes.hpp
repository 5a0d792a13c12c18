// What a PBS job keeps in JobSpec::attributes. qstat -f shows each under its name, unless that begins with a dot.
#pragma once

#include "core/job_spec.hpp"

namespace stint::pbs {

namespace attribute {

inline constexpr const char* resource_prefix = "Resource_List.";
inline constexpr const char* account = "Account_Name";
inline constexpr const char* join = "Join_Path";
inline constexpr const char* keep = "Keep_Files";
inline constexpr const char* remove = "Remove_Files";
inline constexpr const char* shell = "Shell_Path_List";
inline constexpr const char* sandbox = "sandbox";
inline constexpr const char* stage_in = "stagein";
inline constexpr const char* stage_out = "stageout";
inline constexpr const char* exclusive = "node_exclusive";
inline constexpr const char* start_in = "init_work_dir";
inline constexpr const char* holds = ".holds";          // which letters an administrator's hold stands for
inline constexpr const char* variables = ".variables";  // the names from -v; their values stay out of the ledger
inline constexpr const char* file_stem = ".stem";       // the job's first name, which its files keep
inline constexpr const char* home = ".home";            // the submitter's, for files that are kept there
inline constexpr const char* torque_array = ".indices"; // set if -t made the array

} // namespace attribute

inline bool is_pbs_job(const JobSpec& spec) { return spec.dialect == Dialect::Pbs || spec.dialect == Dialect::Torque; }

// Empty if the job lacks it.
inline std::string attribute_of(const JobSpec& spec, std::string_view name) {
    return is_pbs_job(spec) ? lookup(spec.attributes, name).value_or("") : "";
}

} // namespace stint::pbs
