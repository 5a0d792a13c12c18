// How long a node's way into Blob storage must last.
#pragma once

#include "azure/storage.hpp"
#include "protocol/flight.hpp"

namespace stint::engines::remote {

// While this machine is on, every flight is given new links this often.
inline constexpr auto link_renewal_period = std::chrono::days(1);

// Refused if the job could outlast it while this machine is off.
Result<protocol::Link> sign_link(azure::Storage& storage, const protocol::Flight& flight, bool may_write);

} // namespace stint::engines::remote
