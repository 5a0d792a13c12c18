// Makes folders appear where the submitter has them. Mounts are the calling thread's own, and its later threads'
// and children's, so these must be called before there is a thread that uses files.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/job_spec.hpp"

#include <functional>

namespace stint::cloud_node {

// Can a process have mounts of its own?
bool can_isolate_mounts();

// False if the image does not allow it.
bool show_copy_at(const std::string& copy, const std::string& path);

// Gives the place on this node of one of the submitter's paths.
using Relocation = std::function<std::string(const std::string&)>;
// These two put all of `source` at the path, and replace an earlier job's link. The first mounts it if it may.
Result<> show_whole_at(const std::string& source, const std::string& path, bool is_read_only = false);
Result<> link_at(const std::string& source, const std::string& path);

struct Placed {
    Words warnings;
    Mount moved_share; // that holds the working directory, if it has to stay at its source
};

// `sources` says where the engine has put each, by its path.
Result<Placed> place_mounts(const JobSpec& spec, const Environment& sources, const Relocation& relocate);

} // namespace stint::cloud_node
