#include "core/notification.hpp"
#include "protocol/agent_messages.hpp"
#include "protocol/codec_rules.hpp"
#include "protocol/controller_messages.hpp"
#include "protocol/node_messages.hpp"
#include "protocol/remote_records.hpp"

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
STINT_ENCODABLE(Offer);
STINT_ENCODABLE(QueueOrders);
STINT_ENCODABLE(Report);
STINT_ENCODABLE(WorkerReport);
STINT_ENCODABLE(ChildResult);
STINT_ENCODABLE(NodeRequest);
STINT_ENCODABLE(Frame);
STINT_ENCODABLE(OfferRecord);
STINT_ENCODABLE(AllocationRecord);
STINT_ENCODABLE(WorkerUse);
STINT_ENCODABLE(std::vector<Reply>);
STINT_ENCODABLE(ShareJournal);

STINT_ENCODABLE(Site);
STINT_ENCODABLE(Notification);
STINT_ENCODABLE(Downward);
STINT_ENCODABLE(Upward);

} // namespace stint::protocol
