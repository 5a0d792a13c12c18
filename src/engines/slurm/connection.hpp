#pragma once

#include "engines/remote/backend.hpp"
#include "engines/slurm/commands.hpp"

namespace stint::engines::slurm {

// Slurm knows its users by itself, so these only say where it is. The nodes must see `folder` at the same path.
remote::Credentials credentials_for(const Installation& slurm, const std::string& folder);

Result<std::shared_ptr<remote::Connection>> open(const protocol::Site& site, const remote::Credentials& credentials,
                                                 const remote::Owner& owner);

} // namespace stint::engines::slurm
