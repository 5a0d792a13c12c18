#include "node/assignment.hpp"

#include "protocol/codec_rules.hpp"

namespace stint::protocol {

STINT_ENCODABLE(node::Assignment);
STINT_ENCODABLE(node::RunnerEnd);

} // namespace stint::protocol
