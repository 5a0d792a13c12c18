#pragma once

#include "azure/identity.hpp"
#include "engines/remote/backend.hpp"

namespace stint::engines::batch {

azure::Identity identity_of(const protocol::Site& site, const remote::Credentials& credentials);

// Signs in to a Batch account that is a cluster by itself. Its partitions are its pools.
Result<std::shared_ptr<remote::Connection>> open(const protocol::Site& site, const remote::Credentials& credentials,
                                                 const remote::Owner& owner);

} // namespace stint::engines::batch
