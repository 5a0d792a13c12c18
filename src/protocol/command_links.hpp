// `stint` acts by the name that it is called, so a folder of links to it is a set of commands.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::protocol {

Words command_names();

// The `stint` that belongs to the running program.
std::string stint_program();
// These are beside it in a build, and in ../libexec/stint once installed. A rented node has neither.
std::string controller_program();
std::string report_program();
// Likewise. It holds `stint-node` and its libraries.
std::string node_folder();
std::string pmix_program();

Result<> link_commands(const std::string& folder);

} // namespace stint::protocol
