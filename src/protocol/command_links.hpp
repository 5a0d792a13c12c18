// `stint` acts by the name that it is called, so a folder of links to it is a set of commands.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::protocol {

Words command_names();

// The `stint` that belongs to the running program.
std::string stint_program();
// The `stint-report` beside it, which a rented node lacks.
std::string report_program();

Result<> link_commands(const std::string& folder);

} // namespace stint::protocol
