#pragma once

#include "projects/index.hpp"

namespace stint::projects {

// The part of a cluster's store that holds one ledger's files.
struct FileStore {
    // `name` is the same each time for the same part.
    FileStore(std::shared_ptr<Index> known, std::string name, os::Store& whole, std::string prefix)
        : index(std::move(known)), key(std::move(name)), store(whole, std::move(prefix)) {}

    std::shared_ptr<Index> index;
    std::string key;
    os::StorePart store;

    std::mutex mutex;                                     // for what follows
    std::optional<os::Tick> checked;                      // that it has not been emptied
    std::map<std::string, files::KnownPieces> unfinished; // what failed uploads have achieved, by folder
    std::map<std::string, std::string> additions;         // the listing that was last announced, by folder
    std::map<std::string, std::string> latest;            // likewise, of the whole folder
};

// The writer of what goes up from this machine.
inline constexpr std::string_view home_writer = "home";
inline constexpr const char* mark_name = "mark";

} // namespace stint::projects
