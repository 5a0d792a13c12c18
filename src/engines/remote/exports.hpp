#pragma once

#include "core/environment.hpp"

namespace stint::engines::remote {

// Does it describe this machine, or look like a secret?
bool stays_behind(std::string_view name, std::string_view value);

// Takes out what must not go to a shared workspace, but for the variables that were `named`, and
// gives the names of what it took.
Words withhold(Inheritance& inheritance, const Words& named);

} // namespace stint::engines::remote
