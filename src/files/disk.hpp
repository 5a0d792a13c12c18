// Looking at a folder on this machine's disk.
#pragma once

#include "files/version.hpp"
#include "os/files.hpp"

#include <array>
#include <functional>

namespace stint::files {

// Tells, without reading a file, that it has not changed.
struct Stamp {
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::int64_t modified = 0;
    std::int64_t changed = 0;

    static Stamp of(const struct stat& status);
    // For a file that is about to be read. One that was written within the clock's last tick could be written again
    // with no sign, so it gets a stamp that matches none.
    static Stamp before_reading(const struct stat& status);
    bool operator==(const Stamp&) const = default;
};

// As utimensat takes them.
std::array<timespec, 2> file_times(std::int64_t modified);

// With no pieces. Absent for a socket, a device or the like.
std::optional<Version> describe(const std::string& path, const struct stat& status);

// Visits all below `root`, and follows no link. `visit` says whether to go into a folder.
// Gives the folders that could not be read.
using Visitor = std::function<Result<bool>(const std::string& path, const struct stat& status)>;
Result<Words> walk(const std::string& root, const Visitor& visit);

[[nodiscard]] bool read_exactly(const os::Fd& file, std::uint64_t offset, std::size_t count, std::string& bytes);
Result<> write_at(const os::Fd& file, std::uint64_t offset, std::string_view bytes, std::string_view name);
std::uint64_t size_of(const os::Fd& file);
bool begins_with(const os::Fd& file, const Version& version);

} // namespace stint::files
