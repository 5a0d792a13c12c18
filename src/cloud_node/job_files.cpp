#include "cloud_node/job_files.hpp"

#include "cloud_node/mounting.hpp"
#include "meter/pending_runs.hpp"
#include "node/retry_queue.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::cloud_node {

JobFiles::JobFiles(const protocol::Manifest& manifest, Links& links)
    : objects_(links.store(), manifest.files), home_folder_(manifest.job.spec.copied_folder()),
      listing_(manifest.listing), listed_(manifest.listed),
      takes_additions_(manifest.job.spec.cloud.mover == DataMover::Sync && !listing_.empty()) {}

Result<> JobFiles::make_copy(const protocol::Manifest& manifest, const node::Venue& venue) {
    const auto& spec = manifest.job.spec;
    files::FolderScope scope{.returned = protocol::returned_folders(spec),
                             .is_set_aside = std::bind_front(&JobFiles::is_set_aside, this)};
    for (const auto& mount : spec.cloud.mounts) {
        if (files::is_within(mount.path, home_folder_))
            scope.mounts.push_back(mount.path.substr(os::absolute_path("", home_folder_).size()));
    }
    if (spec.cloud.mover == DataMover::Sync) {
        place_ = copy_ = venue.state_folder() + "/work";
        TRY(os::make_directories(copy_, 0777));
        if (show_copy_at(copy_, home_folder_)) place_ = home_folder_;
        else if (!listing_.empty())
            warnings_.push_back(
                fmt("this image cannot have the folder at {}, so the job works in {}", home_folder_, copy_));
    } else {
        // In the engine's own folder, since Azure ML keeps the outputs/ that is there.
        place_ = copy_ = TRY(os::current_directory());
        scope.unwatched = {"user_logs", "system_logs", "azureml-logs", "stint.log"};
        for (const auto& name : os::list_directory(copy_)) {
            if (name.starts_with(".stint")) scope.unwatched.push_back(name);
        }
    }
    replica_.emplace(copy_, objects_, protocol::writer_of(manifest.job.handover.name, venue.trial), std::move(scope));
    return {};
}

Result<std::unique_ptr<JobFiles>> JobFiles::set_up(const protocol::Manifest& manifest, const node::Venue& venue,
                                                   Links& links) {
    const auto& spec = manifest.job.spec;
    auto made = std::make_unique<JobFiles>(manifest, links);
    TRY(os::make_directories(venue.state_folder(), 0700));
    for (const auto* name : {"outputs", "logs"}) TRY(os::make_directories(name, 0777));
    if (!made->home_folder_.empty()) TRY(made->make_copy(manifest, venue));
    Environment sources;
    for (std::size_t at = 0; const auto& mount : spec.cloud.mounts) {
        const auto name = fmt("share{}", at++);
        const auto blobs = manifest.copies.find(mount.path);
        if (blobs == manifest.copies.end()) {
            sources[mount.path] = lookup(venue.given, name).value_or("");
            continue;
        }
        auto& data = made->data_.emplace_back(links.data_store(mount.path), blobs->second.path, mount.is_read_only);
        sources[mount.path] =
            TRY(about("cannot mount " + mount.source,
                      node::persist([&] { return data.download(fmt("{}/{}", venue.state_folder(), name)); })));
    }
    const auto warnings = TRY(place_mounts(spec, sources, [&](const std::string& path) {
        const auto& home = made->home_folder_;
        return !home.empty() && files::is_within(path, home) ? made->place_ + path.substr(home.size()) : path;
    }));
    std::ranges::copy(warnings, std::back_inserter(made->warnings_));
    if (!made->replica_ && made->warnings_.empty()) return nullptr;
    return made;
}

void JobFiles::clear_away() const {
    if (os::read_link(home_folder_) == copy_) os::remove_file(home_folder_);
}

void JobFiles::show_stream(const std::string& path, const std::string& stand_in) {
    const auto inode = os::status_of(stand_in).transform(files::Stamp::of).value_or(files::Stamp{}).inode;
    const std::scoped_lock lock(mutex_);
    // Without sync the engine's folder has it in logs/.
    streams_["logs/" + os::base_name(stand_in)] = inode;
    if (!takes_additions_ || !files::is_within(path, home_folder_) || path == home_folder_) return;
    const auto name = path.substr(os::absolute_path("", home_folder_).size());
    const auto shown = os::absolute_path(name, copy_);
    // Tasks that share a file each have their own here, and only the first is shown.
    if (!streams_.emplace(name, inode).second || !os::make_directories(os::parent_directory(shown), 0777)) return;
    os::remove_file(shown);
    std::ignore = link(stand_in.c_str(), shown.c_str());
}

bool JobFiles::is_set_aside(const std::string& path, const struct stat& status) {
    if (S_ISDIR(status.st_mode)) {
        // A monitor's journals are merged at home, which needs those of all the nodes together.
        return os::base_name(path) == meter::pending_name
                   ? moment_ == Moment::Running
                   : os::base_name(os::parent_directory(path)) == meter::pending_name && moment_ != Moment::Last &&
                         meter::is_being_written(os::absolute_path(path, copy_));
    }
    const std::scoped_lock lock(mutex_);
    const auto stream = streams_.find(path);
    return stream != streams_.end() && stream->second == status.st_ino;
}

Result<> JobFiles::fill(const std::string& changes) {
    return replica_ ? replica_->fill(listing_, changes) : Result<>();
}

Result<> JobFiles::take_additions(bool has_begun) {
    if (!takes_additions_ || !replica_) return {};
    const auto bytes = objects_.get(files::additions_name(home_folder_));
    if (!bytes) return bytes.error().fault == Fault::Missing ? Result<>() : std::unexpected(bytes.error());
    const auto additions = protocol::decode<files::Additions>(*bytes).value_or(files::Additions{});
    if (Instant(Duration(additions.scanned)) <= listed_ || additions.listing == additions_) return {};
    TRY(replica_->add(additions.listing, has_begun));
    additions_ = additions.listing;
    return {};
}

Result<JobFiles::Saved> JobFiles::save(Moment moment) {
    moment_ = moment;
    for (auto& data : data_) {
        if (moment != Moment::Running) TRY(data.upload());
    }
    if (!replica_) return Saved{};
    auto saved = TRY(replica_->save(moment == Moment::Last));
    return Saved{std::move(saved.changes), replica_->take_warnings(), std::move(saved.notes)};
}

Result<std::uint64_t> JobFiles::merge(const std::string& node, const std::string& changes) {
    return replica_ ? replica_->merge(node, changes) : 0;
}

Result<> JobFiles::follow(const std::string& listing, std::uint64_t merged) {
    return replica_ ? replica_->follow(listing, merged) : Result<>();
}

} // namespace stint::cloud_node
