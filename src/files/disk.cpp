#include "files/disk.hpp"

#include "files/objects.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <filesystem>
#include <unistd.h>

namespace stint::files {
namespace {

std::int64_t nanoseconds_of(timespec time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; }

} // namespace

Stamp Stamp::of(const struct stat& status) {
    return {status.st_ino, static_cast<std::uint64_t>(status.st_size), nanoseconds_of(status.st_mtim),
            nanoseconds_of(status.st_ctim)};
}

Stamp Stamp::before_reading(const struct stat& status) {
    using std::chrono::nanoseconds;
    const auto stamp = of(status);
    const nanoseconds tick = status.st_ctim.tv_nsec == 0 ? Seconds(2) : std::chrono::milliseconds(20);
    return std::chrono::abs(os::now().time_since_epoch() - nanoseconds(stamp.changed)) < tick ? Stamp{} : stamp;
}

std::array<timespec, 2> file_times(std::int64_t modified) {
    const std::chrono::nanoseconds time(modified);
    const auto whole = std::chrono::floor<Seconds>(time);
    return {timespec{.tv_nsec = UTIME_OMIT}, timespec{whole.count(), (time - whole).count()}};
}

std::optional<Version> describe(const std::string& path, const struct stat& status) {
    using enum Version::Kind;
    const auto mode = status.st_mode & 0777U;
    if (S_ISREG(status.st_mode)) return Version{File, mode, nanoseconds_of(status.st_mtim)};
    if (S_ISDIR(status.st_mode)) return Version{Folder, mode};
    return os::read_link(path).transform(
        [](std::string target) { return Version{.kind = Link, .target = std::move(target)}; });
}

Result<Words> walk(const std::string& root, const Visitor& visit) {
    Words unreadable;
    for (Words folders{""}; !folders.empty();) {
        const auto folder = std::move(folders.back());
        folders.pop_back();
        std::error_code error;
        bool is_whole = true;
        for (std::filesystem::directory_iterator entry(fmt("{}/{}", root, folder), error), end; !error && entry != end;
             entry.increment(error)) {
            struct stat status{};
            if (lstat(entry->path().c_str(), &status) != 0) {
                is_whole = is_whole && errno == ENOENT;
                continue;
            }
            auto path = folder + entry->path().filename().native();
            if (TRY(visit(path, status)) && S_ISDIR(status.st_mode)) folders.push_back(std::move(path) + '/');
        }
        if (!is_whole || (error && error != std::errc::no_such_file_or_directory)) unreadable.push_back(folder);
    }
    return unreadable;
}

std::uint64_t size_of(const os::Fd& file) {
    struct stat status{};
    return fstat(file.get(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

bool read_exactly(const os::Fd& file, std::uint64_t offset, std::size_t count, std::string& bytes) {
    bytes.resize(count);
    for (std::size_t filled = 0; filled < count;) {
        const auto more = pread(file.get(), &bytes[filled], count - filled, static_cast<off_t>(offset + filled));
        if (more <= 0) return false;
        filled += static_cast<std::size_t>(more);
    }
    return true;
}

Result<> write_at(const os::Fd& file, std::uint64_t offset, std::string_view bytes, std::string_view name) {
    for (std::size_t done = 0; done < bytes.size();) {
        const auto more = pwrite(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (more < 0) return os::system_error("write", name);
        done += static_cast<std::size_t>(more);
    }
    return {};
}

bool begins_with(const os::Fd& file, const Version& version) {
    std::string bytes;
    std::uint64_t offset = 0;
    return std::ranges::all_of(version.pieces, [&](const Piece& piece) {
        return piece.size <= piece_bytes &&
               read_exactly(file, std::exchange(offset, offset + piece.size), piece.size, bytes) &&
               hash_of(bytes) == piece.hash;
    });
}

} // namespace stint::files
