#include "engines/remote/mounts.hpp"

#include "os/files.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

// The kernel writes a blank as \040.
std::string unescaped(std::string_view field) {
    std::string text;
    for (std::size_t at = 0; at < field.size(); ++at) {
        unsigned code = 0;
        const auto* const first = std::to_address(field.begin()) + at + 1;
        const bool is_escape =
            field[at] == '\\' && at + 3 < field.size() && std::from_chars(first, first + 3, code, 8).ptr == first + 3;
        text += is_escape ? static_cast<char>(code) : field[at];
        at += is_escape ? 3 : 0;
    }
    return text;
}

bool is_datastore(std::string_view name, const std::vector<Datastore>& datastores) {
    return std::ranges::contains(datastores, name, &Datastore::name);
}

// //ACCOUNT.file.SUFFIX/SHARE/FOLDER
std::optional<std::string> share_source(std::string_view device, const std::vector<Datastore>& datastores) {
    const auto [host, path] = cut(device.substr(std::min<std::size_t>(2, device.size())), '/');
    const auto [share, folder] = cut(path.value_or(""), '/');
    for (const auto& store : datastores) {
        if (same_ignoring_case(cut(host, '.').head, store.account) && share == store.container)
            return fmt("{}/{}", store.name, folder.value_or(""));
    }
    return std::nullopt;
}

// As amlhpc has it: a folder that is named after a datastore is that datastore.
std::optional<Mount> named_in_path(std::string path, const std::vector<Datastore>& datastores) {
    for (; path != os::parent_directory(path); path = os::parent_directory(path)) {
        if (is_datastore(os::base_name(path), datastores)) return Mount{path, os::base_name(path) + '/'};
    }
    return std::nullopt;
}

} // namespace

Result<std::vector<Mount>> known_mounts(std::string_view table, std::string_view declared,
                                        const std::vector<Datastore>& datastores) {
    std::vector<Mount> mounts;
    for (const auto line : split(table, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 3) continue;
        const auto device = unescaped(fields[0]);
        const auto path = unescaped(fields[1]);
        if (fields[2] == "nfs" || fields[2] == "nfs4") {
            mounts.push_back({path, device, true});
        } else if (fields[2].starts_with("fuse") && is_datastore(os::base_name(path), datastores)) {
            mounts.push_back({path, os::base_name(path) + '/'});
        } else if (const auto source =
                       fields[2] == "cifs" || fields[2] == "smb3" ? share_source(device, datastores) : std::nullopt) {
            mounts.push_back({path, *source});
        }
    }
    for (const auto& entry : split_list(declared, ":")) {
        const auto [path, source] = cut(entry, '=');
        if (!path.starts_with('/') || !source)
            return fail(Fault::Refused,
                        fmt("{} has '{}', which is not /FOLDER=DATASTORE/PATH", mounts_variable, entry));
        if (const auto store = cut(*source, '/').head; !is_datastore(store, datastores))
            return fail(Fault::Refused,
                        fmt("{} names the datastore '{}', which the workspace lacks", mounts_variable, store));
        const auto folder = path.substr(0, std::max<std::size_t>(1, path.find_last_not_of('/') + 1));
        std::erase_if(mounts, [&](const Mount& mount) { return mount.path == folder; });
        mounts.push_back({std::string(folder), std::string(*source)});
    }
    return mounts;
}

Result<std::vector<Mount>> mounts_for(const JobSpec& spec, std::vector<Mount> known,
                                      const std::vector<Datastore>& datastores) {
    const auto mover = spec.cloud.mover;
    if (mover == DataMover::None || mover == DataMover::Simple) return std::vector<Mount>{};
    std::ranges::sort(known, {}, &Mount::path);
    // A workstation's own exports are out of a node's reach, so only the one that the job works in is tried.
    std::erase_if(known, [&](const Mount& mount) {
        return mount.is_nfs ? mover == DataMover::Datastore || !mount.holds(spec.work_dir) : mover == DataMover::Nfs;
    });
    if (std::ranges::any_of(known, [&](const Mount& mount) { return mount.holds(spec.work_dir); })) return known;
    if (mover == DataMover::Automatic) return std::vector<Mount>{};
    if (mover == DataMover::Nfs) return fail(Fault::Refused, fmt("--datamover=nfs: {} is not on NFS", spec.work_dir));
    if (const auto named = named_in_path(spec.work_dir, datastores)) return std::vector{*named};
    return fail(Fault::Refused, fmt("--datamover=datastore: {} is not on a datastore of this workspace", spec.work_dir),
                fmt("if it is, say so in {}", mounts_variable));
}

} // namespace stint::engines::remote
