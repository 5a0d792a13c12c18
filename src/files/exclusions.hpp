// The kinds of file that do not travel by default.
#pragma once

#include "files/disk.hpp"

namespace stint::files {

// Where files wait, at the top of a folder, until they are whole.
inline constexpr std::string_view staging_prefix = ".stint-arriving-";

enum class Exclusion : std::uint8_t {
    VersionControl,
    Environment,
    Cache, // which its tool makes again, so nobody misses it
};

// These belong to one machine, so they go neither up nor home. `path` is absolute.
std::optional<Exclusion> exclusion_of(const std::string& path, bool is_folder);
bool is_version_control(std::string_view name);

bool has_secret_name(std::string_view name, bool is_folder);
// For a file of any name.
bool holds_private_key(const std::string& path, const struct stat& status);

// A file that is kept beside another has a longer name. Rules about names go by the one that it had.
std::string kept_name(std::string_view name, bool was_a_jobs, std::string_view job, int repeat);
std::string_view name_before_keeping(std::string_view name);

} // namespace stint::files
