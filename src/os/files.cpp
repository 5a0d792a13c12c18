#include "os/files.hpp"
#include "core/saved_text.hpp"

#include <array>
#include <climits>
#include <cstdio>
#include <dirent.h>
#include <fcntl.h>
#include <filesystem>
#include <memory>
#include <sys/file.h>
#include <unistd.h>
#include <utility>

namespace stint::os {

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
    Fd file(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
    if (!file) return system_error("open", path);
    return file;
}

Result<std::string> read_start(const std::string& path, std::size_t most) {
    const auto file = TRY(open_file(path, O_RDONLY));
    auto bytes = read_all(file.get(), most);
    if (!bytes) return system_error("read", path);
    return bytes;
}

Result<std::string> read_file(const std::string& path, std::size_t most) {
    const auto too_large = [&] {
        errno = EFBIG;
        return fail(Fault::Input, fmt("{} is larger than the limit of {}", path,
                                      most < (1U << 20U) ? fmt("{} KiB", most >> 10U) : fmt("{} MiB", most >> 20U)));
    };
    const auto file = TRY(open_file(path, O_RDONLY));
    if (struct stat status{}; fstat(file.get(), &status) == 0 && std::cmp_greater(status.st_size, most))
        return too_large();
    auto bytes = read_all(file.get(), most);
    if (!bytes) return system_error("read", path);
    if (bytes->size() > most) return too_large();
    return bytes;
}

Result<std::string> read_text(const std::string& path, std::size_t most) {
    return about(path, saved_text(TRY(read_file(path, most))));
}

Result<> write_file(const std::string& path, std::string_view bytes, mode_t mode) {
    auto file = TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
    if (!write_all(file.get(), bytes)) return system_error("write", path);
    return file.close_written(path);
}

Result<> write_file_durably(const std::string& path, std::string_view bytes) {
    const auto draft = path + ".new";
    const auto file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC));
    if (!write_all(file.get(), bytes) || fdatasync(file.get()) != 0) {
        auto error = system_error("write", path);
        remove_file(draft);
        return error;
    }
    return rename_durably(draft, path);
}

Result<> rename_durably(const std::string& from, const std::string& to) {
    if (rename(from.c_str(), to.c_str()) != 0) return system_error("create", to);
    const auto directory = TRY(open_file(parent_directory(to), O_RDONLY | O_DIRECTORY));
    // Some file systems cannot sync a directory, and say so with EINVAL.
    if (fsync(directory.get()) != 0 && errno != EINVAL) return system_error("write", to);
    return {};
}

Result<> make_directories(const std::string& path, mode_t mode) {
    if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
    if (const auto parent = parent_directory(path); errno == ENOENT && parent != path) {
        TRY(make_directories(parent, mode));
        if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
    }
    return system_error("create", path);
}

void remove_file(const std::string& path) { unlink(path.c_str()); }

void remove_tree(const std::string& path) {
    namespace fs = std::filesystem;
    if (rmdir(path.c_str()) == 0 || errno == ENOENT) return;
    std::error_code error;
    fs::remove_all(path, error);
    if (error != std::errc::permission_denied || fs::is_symlink(path, error)) return;
    // Tools such as Go leave folders that cannot be written.
    chmod(path.c_str(), 0700);
    for (const auto& name : list_directory(path)) remove_tree(fmt("{}/{}", path, name));
    rmdir(path.c_str());
}

Result<> make_private_folder(const std::string& path) {
    if (mkdir(path.c_str(), 0700) == 0) return {};
    if (errno != EEXIST) return system_error("create", path);
    if (struct stat status{};
        lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid())
        return fail(Fault::System, path + " belongs to someone else");
    return {};
}

Words list_directory(const std::string& path) {
    Words names;
    const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> directory(opendir(path.c_str()));
    while (const dirent* entry = directory ? readdir(directory.get()) : nullptr) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    return names;
}

std::optional<struct stat> status_of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return status;
}

bool same_file(const std::string& left, const std::string& right) {
    const auto one = status_of(left);
    const auto other = status_of(right);
    return one && other && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

std::optional<std::string> read_link(const std::string& path) {
    std::array<char, PATH_MAX> target{};
    const auto size = readlink(path.c_str(), target.data(), target.size());
    if (size < 0) return std::nullopt;
    return std::string(target.data(), static_cast<std::size_t>(size));
}

Result<> replace_link(const std::string& target, const std::string& path) {
    if (read_link(path) == target) return {};
    const auto draft = fmt("{}.{}", path, getpid());
    if (symlink(target.c_str(), draft.c_str()) == 0 && rename(draft.c_str(), path.c_str()) == 0) return {};
    auto error = system_error("create", path);
    remove_file(draft);
    return error;
}

Result<bool> try_lock(const Fd& file) {
    if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return true;
    if (errno == EWOULDBLOCK) return false;
    return system_error("lock a file");
}

Result<std::string> current_directory() {
    std::array<char, PATH_MAX> path{};
    if (getcwd(path.data(), path.size()) == nullptr) return system_error("find the current directory");
    return path.data();
}

std::string absolute_path(std::string_view path, std::string_view base) {
    if (path.starts_with('/')) return std::string(path);
    return fmt("{}{}{}", base, base.ends_with('/') ? "" : "/", path);
}

std::string real_path(const std::string& path) {
    std::error_code error;
    const auto real = std::filesystem::weakly_canonical(path, error);
    return error ? path : real.string();
}

std::string parent_directory(std::string_view path) {
    const auto slash = path.rfind('/');
    if (slash == std::string_view::npos) return ".";
    return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::optional<std::string> find_program(std::string_view name, std::string_view search_path, std::string_view base) {
    if (name.contains('/')) return absolute_path(name, base);
    for (const auto folder : split(search_path, ':')) {
        auto path = absolute_path(name, absolute_path(folder, base));
        const auto status = status_of(path);
        if (status && S_ISREG(status->st_mode) && access(path.c_str(), X_OK) == 0) return path;
    }
    return std::nullopt;
}

} // namespace stint::os
