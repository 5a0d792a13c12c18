#include "engines/remote/folders.hpp"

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

Result<> add_folder(Carrier& carrier, protocol::Manifest& manifest) {
    const auto& spec = manifest.job.spec;
    manifest.listing = spec.cloud.listing;
    manifest.stayed = spec.cloud.stayed;
    if (!spec.cloud.snapshot.empty())
        manifest.listing =
            TRY(first_form::convert_snapshot(*TRY(carrier.store()), *TRY(carrier.files()), spec.cloud.snapshot));
    if (spec.cloud.mover != DataMover::Sync || spec.copied_folder().empty()) return {};
    const auto source = source_of(spec);
    if (!source) {
        manifest.stayed = {home_folder_notice(spec)};
        return {};
    }
    projects::TransferProgress progress;
    auto snapshot = TRY(projects::upload(*TRY(carrier.files()), *source, progress));
    manifest.listing = std::move(snapshot.listing);
    manifest.listed = snapshot.taken;
    manifest.stayed = std::move(snapshot.stayed);
    return {};
}

void FolderWatch::act(const std::vector<const protocol::Flight*>& flights, const std::shared_ptr<Carrier>& carrier,
                      Duration quiet) {
    std::map<std::string, std::pair<std::set<std::string>, Instant>> folders; // with what is left out, and since when
    for (const auto* flight : flights) {
        const auto source =
            flight->job.spec.cloud.mover == DataMover::Sync ? source_of(flight->job.spec) : std::nullopt;
        if (!source || !flight->created) continue;
        auto& [left_out, since] =
            folders.try_emplace(source->folder, std::set<std::string>(), *flight->created).first->second;
        left_out.insert(source->left_out.begin(), source->left_out.end());
        since = std::min(since, *flight->created);
    }
    const auto now = os::tick();
    std::erase_if(resting_, [&](const auto& folder) { return folder.second <= now; });
    due_.reset();
    if (!folders.empty()) due_ = now + std::clamp<Duration>(quiet / 8, std::chrono::milliseconds(200), Seconds(3));
    for (const auto& [folder, terms] : folders) {
        if (under_way_ == most_scans || !resting_.emplace(folder, os::Tick::max()).second) continue;
        ++under_way_;
        threads_->run(
            [carrier, source = projects::Source{folder, {terms.first.begin(), terms.first.end()}},
             since = terms.second] {
                return carrier->files().and_then([&](auto* store) { return upload_additions(*store, source, since); });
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
