#pragma once

namespace stint::protocol {

// Set for a command that is meant for a real Slurm. Our own commands refuse it, so that no link, copy or wrapper
// can make stint submit to itself.
inline constexpr const char* seeking_variable = "STINT_SEEKS_SLURM";

} // namespace stint::protocol
