#include "engines/remote/backend.hpp"

#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::remote {

Result<projects::FileStore*> Backend::files() {
    auto& whole = *TRY(store());
    const std::scoped_lock lock(files_mutex_);
    if (!files_) files_ = std::make_unique<projects::FileStore>(owner_.index, files_key(), whole, owner_.files());
    return files_.get();
}

Result<> Backend::put_manifest(const protocol::AllocationRecord& allocation) {
    const auto& spec = allocation.job.spec;
    protocol::Manifest manifest{.allocation = allocation.name,
                                .service = spec.cloud.service,
                                .machine = allocation.packing.machine,
                                .nodes = spec.resources.nodes,
                                .workers = allocation.packing.shares,
                                .first = allocation.first,
                                .is_reserved = allocation.is_reserved,
                                .keep_warm = allocation.keep_warm,
                                .time_limit = allocation.time_limit,
                                .mail = mail().root,
                                .files = owner_.files()};
    TRY(add_links(allocation, manifest));
    return TRY(store())->put(mail().manifest(allocation.name), protocol::encode(manifest));
}

Result<> Backend::renew(const protocol::AllocationRecord& allocation) {
    return allocation.has_manifest && allocation.job.spec.backend().is_rented ? put_manifest(allocation) : Result<>();
}

Result<> Backend::clear(const protocol::AllocationRecord& allocation) {
    // Release 0.1.0 kept all in the offer's folder, which goes with that.
    return os::remove_below(*TRY(store()), mail().allocation(allocation.name));
}

bool is_passing(const Error& error) {
    return std::ranges::contains(std::array{Fault::Unreachable, Fault::NeedsLogin, Fault::Busy}, error.fault);
}

} // namespace stint::engines::remote
