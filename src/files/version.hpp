// A folder as a list of paths and contents, and what a job did to one. Stored: new fields and values go last.
#pragma once

#include "core/text.hpp"

#include <cstdint>
#include <map>

namespace stint::files {

// A file is read in pieces, so memory does not grow with its size and only changed pieces travel.
inline constexpr std::size_t piece_bytes = 4U << 20U;

struct Piece {
    std::string hash; // SHA-256
    std::uint32_t size = 0;
    std::string object; // that holds it in the store, perhaps among others
    std::uint32_t offset = 0;
};

// What a path holds at one time.
struct Version {
    enum class Kind : std::uint8_t { File, Folder, Link };
    Kind kind = Kind::File;
    std::uint32_t mode = 0;
    std::int64_t modified = 0; // of a file, in nanoseconds since 1970
    std::vector<Piece> pieces;
    bool is_text = true;
    std::string target; // of a link

    [[nodiscard]] bool is_file() const { return kind == Kind::File; }
    [[nodiscard]] std::uint64_t size() const;
    // False also for equal bytes that are cut into other pieces.
    [[nodiscard]] bool has_content_of(const Version& other) const;
    bool operator==(const Version& other) const {
        return mode == other.mode && modified == other.modified && has_content_of(other);
    }
};

// By path below the folder, so a folder comes before what it holds.
using Listing = std::map<std::string, Version>;

struct Change {
    std::optional<Version> seen; // what the job was given
    std::optional<Version> now;  // absent if it is deleted
    // How often it has changed by more than added text. While this stays the same, each version extends the last.
    std::uint32_t rewrites = 0;
    bool came_late = false;       // it was given after the job began, which may never have noticed
    std::uint32_t generation = 0; // counts the times that `seen` was replaced
};

// All that a job has changed so far, so that the latest list takes the place of all before it.
struct Changes {
    std::map<std::string, Change> by_path;
    std::uint64_t serial = 0;
};

// Names the files that have appeared in a folder since its oldest running job was sent.
struct Additions {
    std::int64_t scanned = 0; // in microseconds since 1970
    std::string listing;
};

// Names all of a folder as it was last seen, for the jobs that workers start in the controller's absence.
struct Latest {
    std::int64_t scanned = 0;
    std::string listing;
    Words delivered; // offers that jobs wait for, and whose results it has
};

inline constexpr std::string_view additions_prefix = "additions/";
// Where the store has them.
std::string additions_name(std::string_view folder);
inline std::string latest_name(std::string_view folder) { return additions_name(folder) + ".all"; }

// Is `path` that folder, or below it?
bool is_within(std::string_view path, std::string_view folder);
// "a, b, c and 4 more"
std::string some_of(const Words& paths);

} // namespace stint::files
