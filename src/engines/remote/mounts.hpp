// Which of this machine's folders a node can mount too.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"

namespace stint::engines::remote {

inline constexpr std::string_view mounts_variable = "STINT_AZURE_MOUNTS";

// `table` is the text of /proc/self/mounts, and `declared` is the variable: PATH=DATASTORE/FOLDER:...
Result<std::vector<Mount>> known_mounts(std::string_view table, std::string_view declared,
                                        const std::vector<Datastore>& datastores);

// The shares that the job gets: that of its working directory, if its data mover allows, and with that any other that
// `mentions` has the path of. Parents come first.
Result<std::vector<Mount>> mounts_for(const JobSpec& spec, std::vector<Mount> known,
                                      const std::vector<Datastore>& datastores, std::string_view mentions);

inline constexpr std::string_view asset_mark = "azureml:";
// A source as DATASTORE/PATH where that is possible, and otherwise as azureml:ASSET or an https URL.
Result<std::string> plain_source(std::string_view source, const std::vector<Datastore>& datastores);
// Adds what was asked for, with absolute paths and plain sources. For one path the last wins.
Result<> add_requested(std::vector<Mount>& mounts, std::vector<Mount> requested, const std::string& work_dir,
                       const std::vector<Datastore>& datastores);

// Of https://ACCOUNT.blob.ENDPOINT/CONTAINER/PATH.
struct BlobAddress {
    Datastore container;
    std::string path;
};
std::optional<BlobAddress> parse_blob_url(std::string_view url);

} // namespace stint::engines::remote
