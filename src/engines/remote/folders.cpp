#include "engines/remote/folders.hpp"

#include "core/containers.hpp"
#include "engines/remote/first_form.hpp"
#include "engines/remote/refresh.hpp"

namespace stint::engines::remote {
namespace {

constexpr std::size_t most_scans = 4;
// A folder is left alone for this many times as long as the last look took, so a large one costs little CPU.
constexpr int rest_factor = 5;
constexpr auto longest_rest = Seconds(30);

} // namespace

std::optional<projects::Source> source_of(const JobSpec& spec) {
    const auto& cloud = spec.cloud;
    projects::Source source{spec.copied_folder()};
    const bool goes = cloud.mover == DataMover::Simple || (cloud.mover == DataMover::Sync && !cloud.is_home_folder);
    if (source.folder.empty() || !goes) return std::nullopt;
    for (const auto& mount : cloud.mounts) source.left_out.push_back(mount.path);
    return source;
}

std::string home_folder_notice(const JobSpec& spec) {
    return fmt("{} is not sent, since it is a home or system folder; submit from the project's own folder",
               spec.copied_folder());
}

Result<> add_folder(Backend& backend, protocol::Offer& offer) {
    const auto& spec = offer.job.spec;
    offer.folder.listing = spec.cloud.listing;
    offer.stayed = spec.cloud.stayed;
    if (!spec.cloud.snapshot.empty())
        offer.folder.listing =
            TRY(first_form::convert_snapshot(*TRY(backend.store()), *TRY(backend.files()), spec.cloud.snapshot));
    if (spec.cloud.mover != DataMover::Sync || spec.copied_folder().empty()) return {};
    const auto source = source_of(spec);
    if (!source) {
        offer.stayed = {home_folder_notice(spec)};
        return {};
    }
    projects::TransferProgress progress;
    auto snapshot = TRY(projects::upload(*TRY(backend.files()), *source, progress));
    offer.folder = {std::move(snapshot.listing), snapshot.taken};
    offer.stayed = std::move(snapshot.stayed);
    offer.demand.disk = snapshot.size;
    return {};
}

void FolderWatch::act(const std::vector<const protocol::OfferRecord*>& offers, const Words& delivered,
                      const SharedBackend& backend, Duration quiet) {
    struct Watched {
        std::set<std::string> left_out;
        Instant since = Instant::max();
        bool has_standby = false;
    };
    std::map<std::string, Watched> folders;
    for (const auto* offer : offers) {
        const auto source = offer->job.spec.cloud.mover == DataMover::Sync ? source_of(offer->job.spec) : std::nullopt;
        if (!source) continue;
        auto& watched = folders[source->folder];
        add_all(watched.left_out, source->left_out);
        watched.since = std::min(watched.since, protocol::time_of_offer(offer->name()));
        watched.has_standby = watched.has_standby || !offer->waits.empty();
    }
    const auto now = os::tick();
    std::erase_if(resting_, [&](const auto& folder) { return folder.second <= now; });
    due_.reset();
    if (!folders.empty()) due_ = now + std::clamp<Duration>(quiet / 8, std::chrono::milliseconds(200), Seconds(3));
    for (const auto& [folder, terms] : folders) {
        if (under_way_ == most_scans || !resting_.emplace(folder, os::Tick::max()).second) continue;
        ++under_way_;
        threads_->run(
            [backend, source = projects::Source{folder, {terms.left_out.begin(), terms.left_out.end()}},
             since = terms.since, results = terms.has_standby ? std::optional(delivered) : std::nullopt] -> Result<> {
                auto& store = *TRY(backend->files());
                TRY(upload_additions(store, source, since));
                return results ? upload_latest(store, source, *results) : Result<>();
            },
            // The rest also gives the others their turn, when there are more folders than scans.
            [this, name = folder, now, turns = folders.size() / most_scans](const Result<>& result) {
                --under_way_;
                const auto rest = logged(result) ? (os::tick() - now) * rest_factor : Seconds(2);
                resting_[name] = os::tick() + std::min<os::Tick::duration>(rest, longest_rest) + (Seconds(3) * turns);
            });
    }
}

} // namespace stint::engines::remote
