#include "files/folder.hpp"

#include "files/exclusions.hpp"

#include <algorithm>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <set>
#include <unistd.h>

namespace stint::files {
namespace {

// With more, one wait for the whole file system is quicker, though it also waits for what others have written.
constexpr std::size_t most_synced_singly = 32;

std::string draft_name() { return fmt("{}{}", staging_prefix, getpid()); }

} // namespace

bool is_plain_path(std::string_view path) {
    return std::ranges::none_of(
        split(path, '/'), [](auto part) { return part.empty() || part == "." || part == ".." || part.contains('\0'); });
}

Result<Folder> Folder::open(const std::string& root) {
    return Folder(root, TRY(os::open_file(root, O_RDONLY | O_DIRECTORY)));
}

int Folder::parent_of(const std::string& path) {
    auto parts = split(path, '/');
    parts.pop_back();
    int folder = top_.get();
    for (const auto part : parts) {
        folder = openat(folder, std::string(part).c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (folder < 0) break;
        parent_ = os::Fd(folder);
    }
    return folder;
}

Result<> Folder::checked(int status, std::string_view verb, const std::string& path) const {
    return status >= 0 ? Result<>() : os::system_error(verb, path_of(path));
}

Result<std::optional<struct stat>> Folder::status(const std::string& path) {
    struct stat found{};
    const int parent = parent_of(path);
    if (parent >= 0 && fstatat(parent, os::base_name(path).c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0) return found;
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return std::nullopt;
    return os::system_error("write", path_of(path));
}

Result<os::Fd> Folder::open_file(const std::string& path, int flags) {
    const int parent = parent_of(path);
    os::Fd file(parent < 0
                    ? parent
                    : openat(parent, os::base_name(path).c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
    TRY(checked(file.get(), "open", path));
    return file;
}

Result<> Folder::make_folder(const std::string& path, std::uint32_t mode) {
    const int parent = parent_of(path);
    if (parent < 0 || (mkdirat(parent, os::base_name(path).c_str(), 0700) != 0 && errno != EEXIST))
        return os::system_error("create", path_of(path));
    set_mode(path, mode);
    return {};
}

bool is_unchanged(const std::optional<struct stat>& before, const std::optional<struct stat>& now) {
    if (!before || !now) return !before && !now;
    const auto [was, is] = std::pair(Stamp::of(*before), Stamp::of(*now));
    return was.inode == is.inode && (S_ISDIR(now->st_mode) || (was.size == is.size && was.modified == is.modified));
}

Result<> Folder::move_in(const std::string& staged, const std::string& path,
                         const std::optional<struct stat>& expected) {
    const int parent = parent_of(path);
    TRY(checked(parent, "write", path));
    const auto name = os::base_name(path);
    const auto move = [&](unsigned how) { return renameat2(AT_FDCWD, staged.c_str(), parent, name.c_str(), how) == 0; };
    const auto busy = [&] { return fail(Fault::Busy, path_of(path) + " keeps changing"); };
    // Someone may save the file at this very moment, so what was taken out is looked at afterwards.
    if (move(expected ? RENAME_EXCHANGE : RENAME_NOREPLACE)) {
        if (struct stat taken{}; expected && lstat(staged.c_str(), &taken) == 0 && !is_unchanged(expected, taken)) {
            move(RENAME_EXCHANGE);
            return busy();
        }
        if (expected) os::remove_file(staged);
        return {};
    }
    if (errno == EEXIST) return busy();
    if (errno != EXDEV && move(0)) return {}; // NFS has neither way
    if (errno != EXDEV) return os::system_error("write", path_of(path));
    // Another file system is mounted there.
    const auto draft = fmt("/proc/self/fd/{}/{}", parent, draft_name());
    std::error_code error;
    os::remove_file(draft);
    if (std::filesystem::copy_file(staged, draft, error))
        std::filesystem::last_write_time(draft, std::filesystem::last_write_time(staged, error), error);
    errno = error.value();
    const auto copy = error ? os::Fd() : os::Fd(::open(draft.c_str(), O_RDONLY | O_CLOEXEC));
    const auto moved =
        checked(copy && fsync(copy.get()) == 0 ? renameat(parent, draft_name().c_str(), parent, name.c_str()) : -1,
                "write", path);
    os::remove_file(draft);
    return moved;
}

Result<> Folder::make_link(const std::string& target, const std::string& path) {
    const int parent = parent_of(path);
    TRY(checked(parent, "create", path));
    unlinkat(parent, draft_name().c_str(), 0);
    TRY(checked(symlinkat(target.c_str(), parent, draft_name().c_str()), "create", path));
    return checked(renameat(parent, draft_name().c_str(), parent, os::base_name(path).c_str()), "create", path);
}

Result<> Folder::rename(const std::string& path, const std::string& name) {
    const int parent = parent_of(path);
    return checked(parent < 0 ? parent : renameat(parent, os::base_name(path).c_str(), parent, name.c_str()), "rename",
                   path);
}

Result<> Folder::remove(const std::string& path, bool is_folder) {
    const int parent = parent_of(path);
    if (parent >= 0 && unlinkat(parent, os::base_name(path).c_str(), is_folder ? AT_REMOVEDIR : 0) == 0) return {};
    if (errno == ENOENT || errno == ENOTEMPTY || errno == EEXIST || errno == EBUSY) return {};
    return os::system_error("remove", path_of(path));
}

void Folder::set_mode(const std::string& path, std::uint32_t mode) {
    // By way of a descriptor, since chmod follows links.
    const auto file = open_file(path, O_PATH);
    struct stat found{};
    if (!file || fstat(file->get(), &found) != 0 || S_ISLNK(found.st_mode)) return;
    // Later results must still be able to go into a folder.
    const auto kept = S_ISDIR(found.st_mode) ? 0700U | (found.st_mode & S_ISGID) : 0;
    chmod(fmt("/proc/self/fd/{}", file->get()).c_str(), (mode & 0777U) | kept);
}

void Folder::set_time(const std::string& path, std::int64_t modified) {
    const auto times = file_times(modified);
    if (const int parent = parent_of(path); parent >= 0)
        utimensat(parent, os::base_name(path).c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

Result<> Folder::sync(const Words& paths) {
    if (paths.size() > most_synced_singly) return checked(syncfs(top_.get()), "write", "");
    std::set all(paths.begin(), paths.end());
    for (const auto& path : paths) all.insert(os::parent_directory(path));
    for (const auto& path : all) {
        // Some file systems cannot sync a folder, and say so with EINVAL.
        if (const auto file = open_file(path, O_RDONLY); file && fsync(file->get()) != 0 && errno != EINVAL)
            return os::system_error("write", path_of(path));
    }
    return {};
}

} // namespace stint::files
