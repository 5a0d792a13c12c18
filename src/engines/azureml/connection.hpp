#pragma once

#include "engines/remote/backend.hpp"

namespace stint::engines::azureml {

// Signs in to a workspace. Its partitions are its computes, and the pools of the Batch accounts that are attached.
Result<std::shared_ptr<remote::Connection>> open(const protocol::Site& site, const remote::Credentials& credentials,
                                                 const remote::Owner& owner);

} // namespace stint::engines::azureml
