#include "engines/remote/links.hpp"
#include "os/host.hpp"

namespace stint::engines::remote {
namespace {

// A job may wait this long for a node, and no service keeps one for longer than the second.
constexpr auto longest_wait = std::chrono::days(30);
constexpr auto longest_life = std::chrono::days(180);

} // namespace

Result<protocol::Link> sign_link(azure::Storage& storage, const protocol::AllocationRecord& allocation,
                                 bool may_write) {
    constexpr auto longest_without_key = std::chrono::floor<std::chrono::days>(azure::Storage::longest_delegation);
    if (allocation.job.spec.time_limit.value_or(longest_life) > longest_without_key && !TRY(storage.has_key()))
        return fail(Fault::Refused,
                    fmt("without the storage account's key, a node's link to it lasts a week, so ask for at most {} "
                        "days with --time",
                        longest_without_key.count()));
    const auto life = std::min<Seconds>(allocation.time_limit.value_or(longest_life) + longest_wait, longest_life);
    const auto expires =
        os::now() + (TRY(storage.has_key()) ? life : std::min(life, azure::Storage::longest_delegation));
    const auto signatures = TRY(storage.signatures(life, may_write));
    return protocol::Link{storage.url(), signatures, expires};
}

} // namespace stint::engines::remote
