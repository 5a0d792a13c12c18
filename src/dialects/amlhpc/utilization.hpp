#pragma once

#include "core/energy.hpp"

namespace stint::amlhpc {

// What amlhpc's sstat prints, from the job's own profile on each of its nodes.
std::string utilization_text(std::string_view job, std::span<const Profile> profiles, bool each_minute);

} // namespace stint::amlhpc
