#include "cloud_node/job_files.hpp"

#include "cloud_node/mounting.hpp"
#include "cloud_node/software_copy.hpp"
#include "cloud_node/spare_copies.hpp"
#include "meter/pending_runs.hpp"
#include "node/queue_view.hpp"
#include "node/retry_queue.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::cloud_node {

namespace {

std::string source_of(const SavedChanges& changes) { return fmt("{}.{}", changes.offer, changes.share); }

} // namespace

JobFiles::JobFiles(const node::Context& context, Links& links)
    : context_(&context), objects_(links.store(), context.manifest.files),
      home_folder_(context.offer.job.spec.copied_folder()),
      is_synced_(context.offer.job.spec.cloud.mover == DataMover::Sync && !home_folder_.empty()),
      takes_additions_(is_synced_ && !context.offer.folder.listing.empty()) {
    if (const auto& parent = context.offer.job.spec.cloud.parent; parent && is_synced_) parent_ = parent->changes;
}

// A job that starts in the controller's absence gets the folder as that last saw it.
Result<> JobFiles::choose_start(protocol::ShareJournal& journal) {
    const auto& offer = context_->offer;
    if (!takes_additions_ || !offer.is_standby || journal.lives != 1) return {};
    const auto latest =
        TRY(node::read_mail<files::Latest>(objects_, files::latest_name(home_folder_))).value_or(files::Latest{});
    const Instant scanned{Duration(latest.scanned)};
    if (scanned <= journal.folder.listed) return {};
    journal.folder = {latest.listing, scanned};
    const auto is_home = [&](const protocol::Wait& wait) {
        return std::ranges::all_of(
            wait.offers, [&](const auto& one) { return std::ranges::contains(latest.delivered, one.key.name); });
    };
    if (!offer.is_from_node && std::ranges::all_of(offer.waits, is_home)) journal.inherited.clear();
    return {};
}

Result<> JobFiles::make_copy() {
    const auto& [context, spec] = std::tie(*context_, context_->offer.job.spec);
    files::FolderScope scope{.returned = protocol::returned_folders(spec),
                             .is_set_aside = std::bind_front(&JobFiles::is_set_aside, this)};
    const auto leave_out = [&](const std::string& path) {
        if (path != home_folder_ && files::is_within(path, home_folder_))
            scope.mounts.push_back(path.substr(os::absolute_path("", home_folder_).size()));
    };
    for (const auto& mount : spec.cloud.mounts) leave_out(mount.path);
    for (const auto& part : spec.cloud.software.parts) leave_out(part.path);
    if (spec.cloud.mover == DataMover::Sync) {
        place_ = copy_ = context.state_folder() + "/work";
        is_used_ = take_spare_copy(context.node_folder() + "/spare", home_folder_, copy_);
        TRY(os::make_directories(copy_, 0777));
        if (show_copy_at(copy_, home_folder_)) place_ = home_folder_;
        else if (takes_additions_)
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
    replica_.emplace(copy_, objects_, protocol::writer_of(context.offer.key.name, context.assignment.share),
                     std::move(scope));
    return {};
}

Result<> JobFiles::place_all(const Environment& sources) {
    const auto& spec = context_->offer.job.spec;
    const auto relocate = [this](const std::string& path) {
        return !home_folder_.empty() && files::is_within(path, home_folder_) ? place_ + path.substr(home_folder_.size())
                                                                             : path;
    };
    auto placed = TRY(place_mounts(spec, sources, relocate));
    std::ranges::move(placed.warnings, std::back_inserter(warnings_));
    moved_share_ = std::move(placed.moved_share);
    const auto cache = fmt("{}/stint-software-{}",
                           os::variable("AZ_BATCH_NODE_SHARED_DIR").value_or(context_->node_folder()), getuid());
    software_ = TRY(about("the submitter's environment cannot be put on the node",
                          place_software(spec.cloud.software, objects_, cache, relocate)));
    for (const auto& bind : spec.cloud.binds) {
        const auto source = relocate(bind.source);
        if (source == bind.path) continue;
        // The copy is still empty, and its files will be put in place by renaming.
        if (bind.is_folder) (void)os::make_directories(source, 0777);
        TRY(about("--container-mounts",
                  bind.is_folder ? show_whole_at(source, bind.path, bind.is_read_only) : link_at(source, bind.path)));
    }
    return {};
}

Result<std::unique_ptr<JobFiles>> JobFiles::set_up(node::Context& context, Links& links) {
    const auto& [manifest, spec] = std::tie(context.manifest, context.offer.job.spec);
    auto made = std::make_unique<JobFiles>(context, links);
    TRY(os::make_directories(context.state_folder(), 0700));
    for (const auto* name : {"outputs", "logs"}) TRY(os::make_directories(name, 0777));
    if (!made->home_folder_.empty()) TRY(made->make_copy());
    TRY(node::persist([&] { return made->choose_start(context.journal); }));
    Environment sources;
    for (std::size_t at = 0; const auto& mount : spec.cloud.mounts) {
        const auto name = fmt("share{}", at++);
        const auto blobs = manifest.copies.find(mount.path);
        if (blobs == manifest.copies.end()) {
            sources[mount.path] = lookup(context.given, name).value_or("");
            continue;
        }
        auto& data = made->data_.emplace_back(links.data_store(mount.path), blobs->second.path, mount.is_read_only);
        sources[mount.path] =
            TRY(about("cannot mount " + mount.source,
                      node::persist([&] { return data.download(fmt("{}/{}", context.state_folder(), name)); })));
    }
    TRY(made->place_all(sources));
    if (!made->replica_ && made->warnings_.empty() && made->software_.empty()) return nullptr;
    return made;
}

void JobFiles::clear_away(bool keeps_copy) const {
    if (os::read_link(home_folder_) == copy_) os::remove_file(home_folder_);
    if (keeps_copy && is_synced_) leave_spare_copy(context_->node_folder() + "/spare", home_folder_, copy_);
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

Result<> JobFiles::fill(const protocol::ShareJournal& journal) {
    if (!replica_) return {};
    listed_ = journal.folder.listed;
    files::Replica::Start start{
        .listing = journal.folder.listing, .changes = journal.changes.list, .is_used = is_used_};
    for (const auto& changes : journal.inherited) start.inherited.emplace_back(source_of(changes), changes.list);
    return replica_->fill(start);
}

Result<> JobFiles::take_results(const SavedChanges& changes) {
    return replica_ ? replica_->take_in(source_of(changes), changes.list) : Result<>();
}

// As from home, since submitit writes a job's file after sbatch has returned.
Result<> JobFiles::follow_parent() {
    if (!parent_ || !replica_) return {};
    const auto journal = TRY(node::read_mail<protocol::ShareJournal>(
        *context_->store, context_->mail().journal(parent_->offer, parent_->share)));
    if (journal && journal->changes.serial > parent_->serial) TRY(replica_->take_new(journal->changes.list));
    const bool runs = journal && !std::ranges::all_of(journal->tasks, [](const auto& task) {
                          return task.second.outcome || task.second.returned;
                      });
    parent_ = runs ? std::optional(journal->changes) : std::nullopt;
    return {};
}

Result<> JobFiles::take_additions(bool has_begun) {
    TRY(follow_parent());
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
    return Saved{std::move(saved.changes), replica_->take_warnings(), std::move(saved.notes), saved.serial};
}

Result<std::uint64_t> JobFiles::merge(const std::string& node, const std::string& changes) {
    return replica_ ? replica_->merge(node, changes) : 0;
}

Result<> JobFiles::follow(const std::string& listing, std::uint64_t merged) {
    return replica_ ? replica_->follow(listing, merged) : Result<>();
}

} // namespace stint::cloud_node
