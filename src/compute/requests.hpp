// What is sent to make or change a cluster or an instance.
#pragma once

#include "compute/record.hpp"
#include "core/cloud.hpp"

namespace stint::compute {

// How long a new cluster keeps a node with no job; Azure's own default.
inline constexpr Seconds usual_node_idle_time{120};

// The limits on its length differ by kind, and are left to Azure.
Result<> check_new_name(std::string_view name);
// For an id, or VNET/SUBNET in the workspace's resource group.
Result<std::string> subnet_id(std::string_view given, const WorkspaceAddress& workspace);

// An identity that may not list the sizes leaves that to Azure.
Result<> check_size(const Compute& wanted, const Json& sizes);

Json creation_body(const Compute& wanted);
Json scale_body(const Scale& scale);

} // namespace stint::compute
