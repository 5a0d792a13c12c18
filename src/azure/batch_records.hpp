// Azure Batch's answers, as far as we use them.
#pragma once

#include "azure/quotas.hpp"
#include "azure/records.hpp"

namespace stint::azure {

struct BatchAccount {
    std::string endpoint; // an origin
    std::string location;
    std::string storage; // the ARM id of the storage account that is linked to it, if one is
    Quotas quotas;
};

struct BatchTask {
    std::string id;
    Phase phase = Phase::Waiting; // Cancelled if it was terminated, or reached its time limit
    std::optional<Instant> started;
    std::optional<Instant> ended;
    std::optional<std::int32_t> exit_code; // absent if its program never ran
    std::uint32_t requeues = 0;
    std::string node;
    std::string failure;
};

BatchAccount parse_batch_account(const Json& record);
// `counts` is the pool's entry in nodecounts, and `sizes` the answer of vmSizes. Either may be null.
Partition parse_pool(const Json& record, const Json& counts, const Json& sizes);
// Whether it is over, and if so whether it was cut short.
Phase parse_batch_job(const Json& record);
BatchTask parse_task(const Json& record);
// With its code first, and then the values that tell what was wrong. Empty if it is not one of Batch's errors.
std::string describe_batch_error(const Json& error);

} // namespace stint::azure
