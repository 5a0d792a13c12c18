#include "engines/remote/carrier.hpp"

#include "azure/digest.hpp"
#include "os/thread_pool.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <sys/random.h>

namespace stint::engines::remote {
namespace {

Result<std::string> random_word() {
    std::string noise(32, '\0');
    if (std::cmp_not_equal(getrandom(noise.data(), noise.size(), 0), noise.size()))
        return fail(Fault::System, "there are no random numbers");
    return azure::sha256(noise);
}

} // namespace

Result<projects::FileStore*> Carrier::files() {
    auto& whole = *TRY(store());
    const std::scoped_lock lock(files_mutex_);
    if (!files_) files_ = std::make_unique<projects::FileStore>(mailbox_.index, files_key(), whole, mailbox_.files());
    return files_.get();
}

Result<> Carrier::renew(const protocol::Flight& flight) {
    auto& shelf = *TRY(store());
    const auto name = mailbox_.desk(flight.name()) + "manifest";
    const auto bytes = shelf.get(name);
    if (!bytes) return bytes.error().fault == Fault::Missing ? Result<>() : std::unexpected(bytes.error());
    auto manifest = protocol::decode<protocol::Manifest>(*bytes);
    if (!manifest || manifest->link.url.empty()) return {};
    TRY(add_links(flight, *manifest));
    return shelf.put(name, protocol::encode(*manifest));
}

Result<> Carrier::put_manifest(const protocol::Flight& flight, protocol::Manifest& manifest) {
    auto& shelf = *TRY(store());
    const auto name = mailbox_.desk(manifest.job.handover.name) + "manifest";
    // Its nodes must agree on the two words, and one may have read those of an earlier try.
    if (manifest.job.spec.resources.nodes > 1 && TRY(shelf.has(name))) return {};
    manifest.desk = mailbox_.desk(flight.name());
    manifest.news = mailbox_.news() + flight.name() + '/';
    manifest.files = mailbox_.files();
    TRY(add_links(flight, manifest));
    manifest.call = TRY(random_word());
    manifest.response = TRY(random_word());
    return shelf.put(name, protocol::encode(manifest));
}

Result<> Carrier::tell(const protocol::Flight& flight, const protocol::Orders& orders) {
    return TRY(store())->put(fmt("{}orders/{:020}", mailbox_.desk(flight.name()), orders.number),
                             protocol::encode(orders));
}

Result<> Carrier::close(const protocol::Flight& flight) {
    auto& shelf = *TRY(store());
    const auto blobs = TRY(shelf.list(mailbox_.desk(flight.name())));
    return os::in_parallel(blobs.size(), [&](std::size_t at) { return shelf.remove(blobs[at].name); });
}

TaskSet dropped_trials(const protocol::Flight& flight, const protocol::Orders& orders) {
    const auto members = protocol::members_of(flight.job);
    std::vector<TaskIndex> dropped;
    for (const auto member : flight.told.wanted.without(orders.wanted).indices()) {
        const auto trial = members.position(member) / flight.packing.tasks_per_trial;
        if (!flight.trials.contains(trial) &&
            protocol::members_of_trial(flight.job, flight.packing, trial).common(orders.wanted).empty())
            dropped.push_back(trial);
    }
    return TaskSet::of(std::move(dropped));
}

bool is_passing(const Error& error) {
    return std::ranges::contains(std::array{Fault::Unreachable, Fault::NeedsLogin, Fault::Busy}, error.fault);
}

} // namespace stint::engines::remote
