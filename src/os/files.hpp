#pragma once

#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/fd.hpp"

#include <sys/stat.h>

namespace stint::os {

// `flags` are open(2)'s; the descriptor is closed on exec.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);
// Refuses one that is larger than `most`.
Result<std::string> read_file(const std::string& path, std::size_t most = limits::file_bytes);
// Likewise for one that a user has written, as `saved_text` reads it.
Result<std::string> read_text(const std::string& path, std::size_t most);
// Stops early once it has more than `most` bytes.
Result<std::string> read_start(const std::string& path, std::size_t most);
Result<> write_file(const std::string& path, std::string_view bytes, mode_t mode = 0600);
// The file appears whole or not at all, and survives a power cut.
Result<> write_file_durably(const std::string& path, std::string_view bytes);
Result<> rename_durably(const std::string& from, const std::string& to);
Result<> make_directories(const std::string& path, mode_t mode);
void remove_file(const std::string& path);
void remove_tree(const std::string& path);
// In a folder such as /tmp. One that is there already must be ours.
Result<> make_private_folder(const std::string& path);
Words list_directory(const std::string& path);

std::optional<struct stat> status_of(const std::string& path);
inline bool exists(const std::string& path) { return status_of(path).has_value(); }
bool same_file(const std::string& left, const std::string& right);
std::optional<std::string> read_link(const std::string& path);
// Points `path` at `target` in one step, replacing what was there.
Result<> replace_link(const std::string& target, const std::string& path);

// The lock belongs to the open file, so it passes to whoever is handed the descriptor.
// False when another holds it.
Result<bool> try_lock(const Fd& file);

Result<std::string> current_directory();
std::string absolute_path(std::string_view path, std::string_view base);
// Through any links, as far as it exists.
std::string real_path(const std::string& path);
std::string parent_directory(std::string_view path);
std::string base_name(std::string_view path);
// As a shell finds a command. Relative folders are taken from `base`.
std::optional<std::string> find_program(std::string_view name, std::string_view search_path, std::string_view base);

} // namespace stint::os
