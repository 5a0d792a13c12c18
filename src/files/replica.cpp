#include "files/replica.hpp"

#include "files/replica_record.hpp"

#include <algorithm>

namespace stint::files {
namespace {

std::optional<struct stat> status_without_following(const std::string& path) {
    struct stat status{};
    return lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

void add_note(Words& notes, Words paths, std::string_view text) {
    std::ranges::sort(paths);
    if (!paths.empty()) notes.push_back(fmt("{}: {}", text, some_of(paths)));
}

} // namespace

Replica::Replica(std::string root, os::Store& store, std::string writer, FolderScope scope)
    : root_(std::move(root)), store_(&store), writer_(std::move(writer)), scope_(std::move(scope)),
      finder_(root_, scope_) {}

Result<> Replica::receive(const std::map<std::string, std::optional<Version>>& versions,
                          const std::function<void(Tracked&)>& mark) {
    std::vector<Arrival> arrivals;
    for (const auto& [path, version] : versions) {
        const auto is_its_mount = std::bind_front(is_within, std::string_view(path));
        if (!is_plain_path(path) || std::ranges::any_of(scope_.mounts, is_its_mount)) continue;
        const auto known = tracked_.find(path);
        arrivals.push_back({path, known == tracked_.end() ? std::nullopt : known->second.change.now, version});
    }
    if (arrivals.empty()) return {};
    shared_.clear();
    Record record(*this, [&](const Arrival& arrival, std::optional<Stamp> stamp) {
        if (!versions.contains(arrival.path)) return;
        auto& tracked = tracked_[arrival.path];
        tracked = {.change = {arrival.version, arrival.version, 0, false, tracked.change.generation + 1},
                   .stamp = stamp.value_or(Stamp{})};
        mark(tracked);
    });
    auto folder = TRY(Folder::open(root_));
    return deliver(folder, *store_, record, {.job = "here"}, std::move(arrivals));
}

bool Replica::is_untouched(const std::string& path, const Tracked* tracked) const {
    const auto whole = fmt("{}/{}", root_, path);
    const auto status = status_without_following(whole);
    if (tracked == nullptr || !tracked->change.now || tracked->is_elsewhere) return !status;
    const auto& version = *tracked->change.now;
    // A stamp that was too fresh to trust leaves the file's own size and time to go by.
    const auto found = status ? describe(whole, *status) : std::nullopt;
    return found && found->kind == version.kind && found->target == version.target &&
           (!version.is_file() || (found->modified == version.modified && Stamp::of(*status).size == version.size()));
}

Result<> Replica::add(const std::string& listing, bool has_begun) {
    auto added = TRY(get_list<Listing>(*store_, listing));
    std::map<std::string, std::optional<Version>> versions;
    for (const auto& [path, tracked] : tracked_) {
        if (!tracked.follows_home || tracked.changed_in != 0) continue;
        const auto found = added.find(path);
        const auto version = found == added.end() ? std::nullopt : std::optional(found->second);
        if (version != tracked.change.now && is_untouched(path, &tracked)) versions[path] = version;
    }
    for (auto& [path, version] : added) {
        const auto parent = os::parent_directory(path);
        // The job may have removed its folder, or put something else in that place.
        const auto above = status_without_following(fmt("{}/{}", root_, parent));
        const bool has_place = above ? S_ISDIR(above->st_mode) : versions.contains(parent);
        if (has_place && !tracked_.contains(path) && is_untouched(path, nullptr)) versions[path] = std::move(version);
    }
    return receive(versions, [&](Tracked& tracked) {
        tracked.follows_home = true;
        tracked.change.came_late = has_begun;
    });
}

Result<Replica::Saved> Replica::save(bool is_last) {
    for (const auto& [path, tracked] : tracked_) {
        if (tracked.change.now) add_pieces(stored_, *tracked.change.now);
    }
    const auto serial = saved_.serial + 1;
    PieceWriter writer(*store_, writer_, stored_);
    auto found = TRY(finder_.find(tracked_, writer, serial, is_last));
    TRY(writer.finish());
    stored_.clear();
    for (auto& [path, tracked] : found.updates) {
        has_unsaved_ = has_unsaved_ || tracked.changed_in == serial;
        tracked_[path] = std::move(tracked);
    }
    if (has_unsaved_) {
        shared_.clear();
        Changes changes{.serial = serial};
        for (const auto& [path, tracked] : tracked_) {
            if (tracked.changed_in != 0) changes.by_path.emplace_hint(changes.by_path.end(), path, tracked.change);
        }
        saved_ = {TRY(put_list(*store_, writer_, changes)), serial};
        has_unsaved_ = false;
    }
    auto saved = saved_;
    add_note(saved.notes, std::move(found.unreturned),
             fmt("these files do not come back, since only {}/ do without --datamover=sync",
                 join(scope_.returned, "/ and ")));
    add_note(saved.notes, std::move(found.excluded), "version control and environments do not come back");
    add_note(saved.notes, std::move(found.unreadable), "these cannot be read on the node, so they do not come back");
    return saved;
}

Result<std::string> Replica::share() {
    if (!shared_.empty()) return shared_;
    Listing listing;
    for (const auto& [path, tracked] : tracked_) {
        if (tracked.change.now && scope_.returns(path)) listing.emplace_hint(listing.end(), path, *tracked.change.now);
    }
    return shared_ = TRY(put_list(*store_, writer_, listing));
}

void Replica::pass_on(const Arrival& arrival) {
    auto& tracked = tracked_[arrival.path];
    tracked.change.now = arrival.version;
    ++tracked.change.rewrites;
    tracked.changed_in = saved_.serial + 1;
    tracked.is_elsewhere = has_unsaved_ = true;
    if (const auto status = status_without_following(fmt("{}/{}", root_, arrival.path)))
        tracked.stamp = Stamp::of(*status);
}

Result<std::uint64_t> Replica::merge(const std::string& node, const std::string& changes) {
    const auto theirs = TRY(get_list<Changes>(*store_, changes));
    auto& merged = merged_[node];
    const auto unmerged = [&] {
        std::vector<Arrival> arrivals;
        for (const auto& [path, change] : theirs.by_path) {
            const auto last = merged.find(path);
            auto arrival = Arrival::of(path, change, last == merged.end() ? nullptr : &last->second);
            if (arrival && is_plain_path(path)) arrivals.push_back(std::move(*arrival));
        }
        return arrivals;
    };
    Record record(*this, [&](const Arrival& arrival, std::optional<Stamp>) {
        if (const auto change = theirs.by_path.find(arrival.path); change != theirs.by_path.end())
            merged[arrival.path] = change->second;
        if (arrival.version) add_pieces(stored_, *arrival.version);
    });
    auto folder = TRY(Folder::open(root_));
    const auto done = deliver(folder, *store_, record, {.run = node, .job = node}, unmerged());
    if (done) return theirs.serial;
    if (done.error().fault != Fault::System) return std::unexpected(done.error());
    // They are in the store, so they can go home even so.
    record.say("files that other nodes wrote go home, but are not on the first node: " + done.error().what);
    for (const auto& arrival : unmerged()) {
        if (arrival.version) pass_on(arrival);
        merged[arrival.path] = theirs.by_path.at(arrival.path);
    }
    return theirs.serial;
}

Result<> Replica::follow(const std::string& listing, std::uint64_t merged) {
    auto theirs = TRY(get_list<Listing>(*store_, listing));
    std::map<std::string, std::optional<Version>> versions;
    for (auto& [path, tracked] : tracked_) {
        auto& change = tracked.change;
        auto entry = theirs.extract(path);
        const auto version = entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
        if (tracked.changed_in > merged || !scope_.returns(path) || (!version && tracked.follows_home)) continue;
        if (version != change.now) {
            if (is_untouched(path, &tracked)) versions[path] = version;
        } else if (std::exchange(tracked.changed_in, 0) != 0) {
            change = {change.now, change.now, 0, false, change.generation + 1};
        }
    }
    for (auto& [path, version] : theirs) {
        if (is_untouched(path, nullptr)) versions[path] = std::move(version);
    }
    return receive(versions, [](Tracked&) {});
}

} // namespace stint::files
