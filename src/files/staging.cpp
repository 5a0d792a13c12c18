#include "files/staging.hpp"

#include "core/fingerprint.hpp"
#include "files/exclusions.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::files {
namespace {

Result<> write_part(const std::string& staged, std::uint64_t offset, std::string_view bytes, std::string_view name) {
    auto file = TRY(os::open_file(staged, O_WRONLY));
    TRY(write_at(file, offset, bytes, name));
    return file.close_written(name);
}

} // namespace

Staging::Staging(Folder& folder, os::Store& store, std::string_view owner, Progress progress)
    : folder_(&folder), store_(&store), name_(fmt("{}{:016x}", staging_prefix, fingerprint(owner))),
      progress_(std::move(progress)) {}

std::string Staging::name_of(const Wanted& file) const {
    std::string name = name_ + '/';
    for (const unsigned char byte : hash_of(fmt("{} {}", file.from, *file.path)).substr(0, 12))
        name += fmt("{:02x}", byte);
    return name;
}

Result<> Staging::begin(const Wanted& file, std::vector<WantedPiece>& missing) {
    const auto& pieces = file.version->pieces;
    const auto staged = path_of(file);
    const auto shown = folder_->path_of(*file.path);
    const auto size = static_cast<off_t>(file.version->size() - file.from);
    const bool is_large = file.from == 0 && pieces.size() > 1;
    const bool resumes = is_large && chmod(staged.c_str(), 0600) == 0;
    if (!resumes) os::remove_file(staged);
    os::Fd target(open(staged.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    // A disk with no room is found out before the download.
    if (!target || (resumes && ftruncate(target.get(), size) != 0) ||
        (is_large && fallocate(target.get(), 0, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT)))
        return os::system_error("write", shown);
    const auto older = is_large ? folder_->open_file(*file.path, O_RDONLY).value_or(os::Fd()) : os::Fd();
    std::string bytes;
    for (std::uint64_t end = 0; const auto& piece : pieces) {
        const auto offset = std::exchange(end, end + piece.size);
        if (end <= file.from) continue;
        const auto has = [&](const os::Fd& source) {
            return source && piece.size <= piece_bytes && read_exactly(source, offset, piece.size, bytes) &&
                   hash_of(bytes) == piece.hash;
        };
        const auto skipped = file.from - std::min(file.from, offset);
        const auto take = [this, staged, shown, skipped, place = offset + skipped - file.from](std::string_view part) {
            if (progress_) progress_(part.size());
            return write_part(staged, place, part.substr(skipped), shown);
        };
        if (resumes && has(target)) continue;
        if (has(older)) TRY(take(bytes));
        else missing.push_back({&piece, take});
    }
    return {};
}

Result<Words> Staging::fetch(const std::vector<Wanted>& files) {
    Words names;
    std::vector<WantedPiece> missing;
    for (const auto& file : files) {
        if (whole_.contains(name_of(file))) continue;
        if (names.empty()) TRY(folder_->make_folder(name_, 0700));
        names.push_back(name_of(file));
        TRY(begin(file, missing));
    }
    TRY(fetch_pieces(*store_, missing));
    whole_.insert(names.begin(), names.end());
    return names;
}

void Staging::clear() {
    whole_.clear();
    os::remove_tree(folder_->path_of(name_));
}

} // namespace stint::files
