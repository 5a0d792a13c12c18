#include "protocol/agent_messages.hpp"
#include "protocol/codec_rules.hpp"
#include "protocol/controller_messages.hpp"
#include "protocol/flight.hpp"
#include "protocol/node_messages.hpp"

namespace stint::protocol {

STINT_ENCODABLE(Job);
STINT_ENCODABLE(Reason);
STINT_ENCODABLE(Step);
STINT_ENCODABLE(Profile);
STINT_ENCODABLE(Inheritance);
STINT_ENCODABLE(Envelope);
STINT_ENCODABLE(Request);
STINT_ENCODABLE(Reply);
STINT_ENCODABLE(ToAgent);
STINT_ENCODABLE(FromAgent);
STINT_ENCODABLE(RunEntry);
STINT_ENCODABLE(Manifest);
STINT_ENCODABLE(Orders);
STINT_ENCODABLE(News);
STINT_ENCODABLE(Logbook);
STINT_ENCODABLE(Flight);
STINT_ENCODABLE(Site);
STINT_ENCODABLE(Downward);
STINT_ENCODABLE(Upward);

} // namespace stint::protocol
