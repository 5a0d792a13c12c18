// Which of a shell's variables go to rented nodes, where others can read them.
#pragma once

#include "core/environment.hpp"
#include "core/job_spec.hpp"

namespace stint::offers {

// By its name and its value together, since TOKEN and KEY are also everyday words.
bool looks_secret(std::string_view name, std::string_view value);
// Does it describe this machine? `spec` says which of its folders the job has too.
bool is_of_this_machine(std::string_view name, std::string_view value, const JobSpec& spec);

// Takes out both kinds, but for the variables that were `named`, and gives the names of what it took.
// A search path keeps the folders that the job has.
Words withhold(Inheritance& inheritance, const Words& named, const JobSpec& spec);
// Those of them that the script would miss.
Words mentioned_in(std::string_view script, const Words& withheld);

} // namespace stint::offers
