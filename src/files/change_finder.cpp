#include "files/change_finder.hpp"

#include "files/exclusions.hpp"
#include "os/processes.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unordered_set>

namespace stint::files {
namespace {

// A binary file that is open for longer is a log, and no checkpoint that would be useless in part.
constexpr auto longest_checkpoint = std::chrono::minutes(2);
// A log gets a small piece each time that it is looked at. With this many they are joined.
constexpr std::ptrdiff_t most_small_pieces = 32;
constexpr std::uint64_t sample_bytes = 64U << 10U;

bool is_within_any(std::string_view path, const Words& folders) {
    return std::ranges::any_of(folders, [&](const auto& folder) { return is_within(path, folder); });
}

std::uint64_t end_of_last_line(const os::Fd& file, std::uint64_t from, std::uint64_t end) {
    std::string bytes;
    for (; end > from; end -= bytes.size()) {
        const auto count = std::min(sample_bytes, end - from);
        if (!read_exactly(file, end - count, count, bytes)) break;
        if (const auto last = bytes.rfind('\n'); last != std::string::npos) return end - count + last + 1;
    }
    return from;
}

bool looks_like_text(const os::Fd& file, std::uint64_t size) {
    std::string bytes;
    return read_exactly(file, 0, std::min(size, sample_bytes), bytes) && !bytes.contains('\0');
}

void drop_small_pieces(std::vector<Piece>& pieces, bool is_text) {
    const auto small = std::ranges::find_if(pieces, [](const Piece& piece) { return piece.size < piece_bytes; });
    if (!is_text || pieces.end() - small >= most_small_pieces) pieces.erase(small, pieces.end());
}

bool has_been_written(const os::Fd& file, const struct stat& before) {
    struct stat after{};
    return fstat(file.get(), &after) != 0 || after.st_ino != before.st_ino || after.st_size != before.st_size ||
           Stamp::of(after).modified != Stamp::of(before).modified;
}

} // namespace

bool FolderScope::returns(std::string_view path) const { return returned.empty() || is_within_any(path, returned); }

bool ChangeFinder::is_wanted(const std::string& path, const struct stat& status, const Tracked* tracked,
                             Findings& found) const {
    if (is_within_any(path, scope_->mounts) || is_within_any(path, scope_->unwatched)) return false;
    if (scope_->is_set_aside && scope_->is_set_aside(path, status)) return false;
    if (tracked != nullptr && tracked->change.seen) return true;
    const auto exclusion = exclusion_of(fmt("{}/{}", root_, path), S_ISDIR(status.st_mode));
    if (exclusion && exclusion != Exclusion::Cache) found.excluded.push_back(path);
    return !exclusion;
}

Result<ChangeFinder::Reading> ChangeFinder::read_file(Candidate& candidate, Version version, PieceWriter& writer,
                                                      bool is_last) {
    auto& [path, status, tracked] = candidate;
    auto& change = tracked.change;
    const auto file = os::open_file(fmt("{}/{}", root_, path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (!file) return errno == ENOENT ? Reading::NotNow : Reading::Unreadable;
    auto end = size_of(*file); // a longer file may have taken the name since the walk
    const auto old = change.now && change.now->is_file() ? *change.now : Version{};
    const bool is_new = !change.now;
    const bool extends = (is_new || change.now->is_file()) && end >= old.size() && begins_with(*file, old);
    const bool is_open =
        !is_last && (being_written_.contains({status.st_dev, status.st_ino}) || has_been_written(*file, status));
    if (is_open && is_new && end == 0) return Reading::StillEmpty;
    if (is_open) {
        const auto since = open_since_.try_emplace(status.st_ino, os::tick()).first->second;
        const bool is_text = old.is_text && looks_like_text(*file, end);
        if (!extends || (!is_text && os::tick() < since + longest_checkpoint)) return Reading::NotNow;
        // Another job's lines may follow these at home.
        if (is_text && change.seen && change.rewrites == 0) end = end_of_last_line(*file, old.size(), end);
        tracked.stamp = {};
    } else {
        open_since_.erase(status.st_ino);
    }
    if (extends) std::tie(version.pieces, version.is_text) = std::tie(old.pieces, old.is_text);
    const bool grows = end > old.size();
    if (extends && grows) drop_small_pieces(version.pieces, old.is_text);
    if (!TRY(writer.add(version, *file, end))) return is_last ? Reading::Unreadable : Reading::NotNow;
    // What was read of a file that was being rewritten may be of two versions.
    if (!is_last && has_been_written(*file, status) && !begins_with(*file, version)) return Reading::NotNow;
    if (is_new || !extends || (grows && !version.is_text)) ++change.rewrites;
    change.now = std::move(version);
    return Reading::Done;
}

Result<Findings> ChangeFinder::find(const TrackedFiles& tracked, PieceWriter& writer, std::uint64_t serial,
                                    bool is_last) {
    Findings found;
    std::vector<Candidate> candidates;
    std::unordered_set<const Tracked*> present;
    Words unknown; // folders and files of which nothing can be said
    const auto unreadable = TRY(walk(root_, [&](const std::string& path, const struct stat& status) -> Result<bool> {
        const auto place = tracked.find(path);
        const auto* const known = place == tracked.end() ? nullptr : &place->second;
        if (!is_wanted(path, status, known, found)) {
            unknown.push_back(path);
            return false;
        }
        const bool is_same = known != nullptr && known->stamp == Stamp::of(status);
        if (is_same || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode))
            present.insert(known);
        if (is_same) return true;
        if (scope_->returns(path)) candidates.push_back({path, status, known != nullptr ? *known : Tracked{}});
        else if (!S_ISDIR(status.st_mode)) found.unreturned.push_back(path);
        return true;
    }));
    for (auto& candidate : candidates) candidate.tracked.stamp = Stamp::before_reading(candidate.status);
    if (!candidates.empty() && !is_last) being_written_ = os::files_being_written();
    bool is_whole = true;
    for (auto& candidate : candidates) {
        auto version = describe(fmt("{}/{}", root_, candidate.path), candidate.status);
        if (!version) continue;
        auto& change = candidate.tracked.change;
        const auto before = change.now;
        if (version->is_file()) {
            const auto reading = TRY(read_file(candidate, std::move(*version), writer, is_last));
            if (reading == Reading::Unreadable) found.unreadable.push_back(candidate.path);
            is_whole = is_whole && reading != Reading::NotNow;
            if (reading != Reading::Done) continue;
        } else {
            if (!before || !before->has_content_of(*version)) ++change.rewrites;
            change.now = std::move(version);
        }
        if (change.now != before) candidate.tracked.changed_in = serial;
        candidate.tracked.is_elsewhere = false;
        found.updates.emplace(std::move(candidate.path), std::move(candidate.tracked));
    }
    std::ranges::copy(unreadable, std::back_inserter(found.unreadable));
    std::ranges::copy(unreadable, std::back_inserter(unknown));
    // An old checkpoint must not go while the one that replaces it is held back.
    if (!is_whole || std::ranges::contains(unreadable, "")) return found;
    for (const auto& [path, known] : tracked) {
        if (!known.change.now || present.contains(&known) || known.is_elsewhere || !scope_->returns(path) ||
            is_within_any(path, unknown))
            continue;
        auto& gone = found.updates[path] = {.change = known.change, .changed_in = serial};
        gone.change.now.reset();
        ++gone.change.rewrites;
    }
    return found;
}

} // namespace stint::files
