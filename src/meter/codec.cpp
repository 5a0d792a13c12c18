#include "meter/journal.hpp"
#include "meter/meter_messages.hpp"
#include "protocol/codec_rules.hpp"

namespace stint::protocol {

STINT_ENCODABLE(meter::JournalEntry);
STINT_ENCODABLE(meter::ToMeter);
STINT_ENCODABLE(meter::Account);
STINT_ENCODABLE(std::vector<RegionTotal>);

} // namespace stint::protocol
