#include "mpi/pmix_messages.hpp"

#include "protocol/codec_rules.hpp"

namespace stint::protocol {

STINT_ENCODABLE(Environment);
STINT_ENCODABLE(mpi::ToPmixServer);
STINT_ENCODABLE(mpi::FromPmixServer);

} // namespace stint::protocol
