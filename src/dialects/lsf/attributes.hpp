// What an LSF job keeps among its attributes. Most are bsub's options under their own names, such as "R" and "w", and
// "M" is in bytes. These are the rest.
#pragma once

#include "core/job_spec.hpp"

namespace stint::lsf {

namespace attribute {

inline constexpr const char* user = "user";                   // who submitted it; a rented node runs it as another
inline constexpr const char* limits = "limits";               // RESOURCE=MOST for setrlimit, with blanks between
inline constexpr const char* copy_in = "copy in";             // shell commands, from -f
inline constexpr const char* copy_out = "copy out";           // likewise
inline constexpr const char* error_file = "error file";       // as given, which a rented node's streams no longer say
inline constexpr const char* replaced = "replaced";           // the stream that is not added to, though the other is
inline constexpr const char* kill_reason = "LSF kill reason"; // on a job of any dialect

} // namespace attribute

// Empty for a job of another dialect, in which the same name means something else.
inline std::string attribute_of(const JobSpec& spec, std::string_view name) {
    return spec.dialect == Dialect::Lsf ? lookup(spec.attributes, name).value_or("") : "";
}

// Removes the variables that describe the job in which a command runs.
void forget_enclosing_job(Environment& environment);

} // namespace stint::lsf
