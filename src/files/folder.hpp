#pragma once

#include "files/disk.hpp"

namespace stint::files {

// Changes what is below one folder. It goes down one name at a time and through no link, so nothing outside can be
// reached. Paths are relative to it.
class Folder {
public:
    static Result<Folder> open(const std::string& root);

    [[nodiscard]] const std::string& root() const { return root_; }
    [[nodiscard]] std::string path_of(std::string_view path) const { return os::absolute_path(path, root_); }

    // Absent also where the way to it is not all folders.
    Result<std::optional<struct stat>> status(const std::string& path);
    Result<os::Fd> open_file(const std::string& path, int flags);
    Result<> make_folder(const std::string& path, std::uint32_t mode);
    // These two replace a file or link in one step. The first is Busy unless what it replaces is `expected`.
    Result<> move_in(const std::string& staged, const std::string& path, const std::optional<struct stat>& expected);
    Result<> make_link(const std::string& target, const std::string& path);
    // `name` is in the same folder.
    Result<> rename(const std::string& path, const std::string& name);
    // A folder that is not empty stays, and that is no error.
    Result<> remove(const std::string& path, bool is_folder);
    // As far as the file system has them.
    void set_mode(const std::string& path, std::uint32_t mode);
    void set_time(const std::string& path, std::int64_t modified);
    // Puts the files, and their names, beyond the reach of a power cut.
    Result<> sync(const Words& paths);

private:
    Folder(std::string root, os::Fd top) : root_(std::move(root)), top_(std::move(top)) {}

    // Valid until the next call. Negative, with errno, on failure.
    int parent_of(const std::string& path);
    Result<> checked(int status, std::string_view verb, const std::string& path) const;

    std::string root_;
    os::Fd top_;
    os::Fd parent_;
};

// Whether a path has been left alone between two looks. A new name or mode does not count.
bool is_unchanged(const std::optional<struct stat>& before, const std::optional<struct stat>& now);

// Is it relative, with no step that leads up or nowhere?
bool is_plain_path(std::string_view path);

} // namespace stint::files
