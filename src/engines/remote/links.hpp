// How long a node's way into Blob storage must last.
#pragma once

#include "azure/storage.hpp"
#include "protocol/remote_records.hpp"

namespace stint::engines::remote {

// Refused if its first job could outlast it while this machine is off.
Result<protocol::Link> sign_link(azure::Storage& storage, const protocol::AllocationRecord& allocation, bool may_write);

} // namespace stint::engines::remote
