#include "files/version.hpp"

#include "core/fingerprint.hpp"
#include "protocol/codec_rules.hpp"

#include <algorithm>

namespace stint::protocol {
STINT_ENCODABLE(files::Version);
STINT_ENCODABLE(files::Listing);
STINT_ENCODABLE(files::Change);
STINT_ENCODABLE(files::Changes);
STINT_ENCODABLE(files::Additions);
STINT_ENCODABLE(files::Latest);
} // namespace stint::protocol

namespace stint::files {

std::uint64_t Version::size() const {
    std::uint64_t bytes = 0;
    for (const auto& piece : pieces) bytes += piece.size;
    return bytes;
}

bool Version::has_content_of(const Version& other) const {
    return kind == other.kind && target == other.target &&
           std::ranges::equal(pieces, other.pieces, {}, &Piece::hash, &Piece::hash);
}

std::string additions_name(std::string_view folder) { return fmt("{}{:016x}", additions_prefix, fingerprint(folder)); }

bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) &&
           (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

std::string some_of(const Words& paths) {
    constexpr std::size_t named = 8;
    if (paths.size() <= named) return join(paths, ", ");
    return fmt("{} and {} more", join(std::span(paths).first(named), ", "), paths.size() - named);
}

} // namespace stint::files
