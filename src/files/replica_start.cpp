// What a copy is given: a folder, and what other jobs have done to it.
#include "files/replica_record.hpp"

#include "os/thread_pool.hpp"

#include <fcntl.h>

namespace stint::files {
namespace {

using Versions = std::map<std::string, std::optional<Version>>;

// A listing from home may have some of the lines that these jobs added, so such a file starts as the first of them saw
// it.
void rewind_tables(Versions& versions, const std::vector<Changes>& inherited) {
    Versions earliest;
    for (const auto& changes : inherited) {
        for (const auto& [path, change] : changes.by_path) {
            const auto arrival = Arrival::of(path, change, nullptr);
            if (!arrival || !arrival->merges || !change.seen) continue;
            if (auto& first = earliest[path]; !first || change.seen->size() < first->size()) first = change.seen;
        }
    }
    for (auto& [path, version] : earliest) versions[path] = std::move(version);
}

bool is_intact(const std::string& path, const struct stat& status, const Version& version) {
    if (!version.is_file()) return S_ISDIR(status.st_mode) && version.kind == Version::Kind::Folder;
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1 || Stamp::of(status).size != version.size()) return false;
    const auto file = os::open_file(path, O_RDONLY | O_NOFOLLOW);
    return file && begins_with(*file, version);
}

} // namespace

Result<> Replica::keep_only(const Versions& versions) {
    TRY(walk(root_, [&](const std::string& path, const struct stat& status) -> Result<bool> {
        if (std::ranges::contains(scope_.mounts, path)) return false;
        if (std::ranges::any_of(scope_.mounts, [&](const auto& mount) { return is_within(mount, path); })) return true;
        const auto whole = fmt("{}/{}", root_, path);
        const auto wanted = versions.find(path);
        const auto version = wanted == versions.end() ? std::nullopt : wanted->second;
        if (S_ISDIR(status.st_mode)) chmod(whole.c_str(), status.st_mode | S_IRWXU);
        if (version && is_intact(whole, status, *version)) {
            const auto found = describe(whole, status).value_or(Version{});
            auto kept = *version;
            std::tie(kept.mode, kept.modified) = std::tie(found.mode, found.modified);
            tracked_[path] = {{kept, kept}, Stamp::of(status)};
            return true;
        }
        os::remove_tree(whole);
        if (struct stat left{}; lstat(whole.c_str(), &left) == 0)
            return fail(Fault::System, fmt("cannot remove {}, which an earlier job left", whole));
        return false;
    }));
    return {};
}

Result<> Replica::fill(const Start& start) {
    Versions versions;
    for (auto& [path, version] : TRY(get_list<Listing>(*store_, start.listing))) versions[path] = std::move(version);
    std::vector<Changes> inherited(start.inherited.size());
    TRY(os::in_parallel(inherited.size(), [&](std::size_t at) -> Result<> {
        inherited[at] = TRY(get_list<Changes>(*store_, start.inherited[at].second));
        return {};
    }));
    auto earlier = TRY(get_list<Changes>(*store_, start.changes));
    rewind_tables(versions, inherited);
    const auto add_earlier = [&] {
        for (const auto& [path, change] : earlier.by_path) versions[path] = change.now;
    };
    if (inherited.empty()) add_earlier();
    if (start.is_used) TRY(keep_only(versions));
    merged_.clear();
    TRY(receive(std::exchange(versions, {}), [](Tracked&) {}));
    for (std::size_t at = 0; at < inherited.size(); ++at) TRY(take_in(start.inherited[at].first, inherited[at]));
    if (!inherited.empty()) add_earlier();
    TRY(receive(versions, [](Tracked&) {}));
    for (auto& [path, change] : earlier.by_path) {
        auto& tracked = tracked_[path];
        tracked.change = std::move(change);
        tracked.changed_in = earlier.serial;
    }
    saved_ = {start.changes, earlier.serial};
    TRY(walk(root_, [this](const std::string& path, const struct stat& status) -> Result<bool> {
        const auto folder = S_ISDIR(status.st_mode) ? describe(path, status) : std::nullopt;
        tracked_.try_emplace(path, Tracked{{folder, folder}, Stamp::of(status)});
        return !std::ranges::contains(scope_.mounts, path) && !std::ranges::contains(scope_.unwatched, path);
    }));
    return {};
}

// Each file then holds what no job has had, which is stored so that later versions can build on it.
Result<> Replica::append(const std::string& source, const std::vector<Arrival>& arrivals) {
    auto folder = TRY(Folder::open(root_));
    for (const auto& arrival : arrivals) {
        auto& tracked = tracked_[arrival.path];
        auto version = tracked.change.now.value_or(Version{});
        Record record(*this, [](const Arrival&, std::optional<Stamp>) {});
        // After a failure below, its lines are there already.
        if (is_untouched(arrival.path, &tracked))
            TRY(deliver(folder, *store_, record, {.run = source, .job = source}, {arrival}));
        const auto file = TRY(folder.open_file(arrival.path, O_RDONLY));
        const auto stamp = TRY(folder.status(arrival.path)).transform(Stamp::of).value_or(Stamp{});
        if (stamp.size < version.size() || !begins_with(file, version)) version.pieces.clear();
        version.modified = stamp.modified;
        PieceWriter writer(*store_, writer_, stored_);
        if (!TRY(writer.add(version, file, stamp.size))) return os::system_error("read", folder.path_of(arrival.path));
        TRY(writer.finish());
        tracked = {.change = {version, version, 0, false, tracked.change.generation + 1}};
        merged_[source][arrival.path] = appending_.extract(arrival.path).mapped();
    }
    shared_.clear();
    return {};
}

Result<> Replica::take_in(const std::string& source, const Changes& theirs) {
    auto& merged = merged_[source];
    Versions versions;
    std::vector<Arrival> appends;
    for (const auto& [path, change] : theirs.by_path) {
        const auto last = merged.find(path);
        auto arrival = Arrival::of(path, change, last == merged.end() ? nullptr : &last->second);
        const auto known = tracked_.find(path);
        const auto* const tracked = known == tracked_.end() ? nullptr : &known->second;
        if (!arrival || !is_plain_path(path) || (!is_untouched(path, tracked) && !appending_.contains(path))) continue;
        const auto own = tracked != nullptr ? tracked->change.now : std::nullopt;
        const bool is_as_expected =
            own && arrival->expected ? own->has_content_of(*arrival->expected) : !own && !arrival->expected;
        if (!is_as_expected && tracked != nullptr && tracked->changed_in != 0) continue;
        if (arrival->merges && !is_as_expected && own && own->is_file()) {
            appending_[path] = change;
            appends.push_back(std::move(*arrival));
        } else {
            versions[path] = change.now;
        }
    }
    TRY(receive(versions, [](Tracked&) {}));
    for (const auto& [path, version] : versions) merged[path] = theirs.by_path.at(path);
    return append(source, appends);
}

Result<> Replica::take_in(const std::string& source, const std::string& changes) {
    return take_in(source, TRY(get_list<Changes>(*store_, changes)));
}

Result<> Replica::take_new(const std::string& changes) {
    Versions versions;
    for (auto& [path, change] : TRY(get_list<Changes>(*store_, changes)).by_path) {
        const auto known = tracked_.find(path);
        // One that came so may have come in part.
        const bool is_new = known == tracked_.end()
                                ? is_untouched(path, nullptr)
                                : known->second.change.came_late && known->second.changed_in == 0 &&
                                      known->second.change.now != change.now && is_untouched(path, &known->second);
        if (change.now && is_new) versions[path] = std::move(change.now);
    }
    return receive(versions, [](Tracked& tracked) { tracked.change.came_late = true; });
}

} // namespace stint::files
