#include "engines/remote/mounts.hpp"

#include "azure/http.hpp"
#include "core/limits.hpp"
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

bool mentions_path(std::string_view text, std::string_view path) {
    for (auto at = text.find(path); at != std::string_view::npos; at = text.find(path, at + 1)) {
        const auto rest = text.substr(at + path.size());
        if (rest.empty() || (std::isalnum(static_cast<unsigned char>(rest[0])) == 0 && rest[0] != '_')) return true;
    }
    return false;
}

// Nothing shows that Azure lets a job write to a datastore's root, so the folder below it is mounted.
Mount below_the_root(Mount share, const std::string& work_dir) {
    const auto inside = plain_path(work_dir);
    if (share.is_nfs || !cut(share.source, '/').tail.value_or("").empty() || !share.holds(inside) ||
        inside == share.path)
        return share;
    const auto first = cut(std::string_view(inside).substr(share.path.size() + 1), '/').head;
    return {os::absolute_path(first, share.path), fmt("{}/{}", cut(share.source, '/').head, first)};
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
                                      const std::vector<Datastore>& datastores, std::string_view mentions) {
    const auto mover = spec.cloud.mover;
    if (mover == DataMover::None || mover == DataMover::Simple || mover == DataMover::Sync) return std::vector<Mount>{};
    std::ranges::sort(known, {}, &Mount::path);
    // A workstation's own exports are out of a node's reach, so only the one that the job works in is tried.
    std::erase_if(known, [&](const Mount& mount) {
        return mount.is_nfs ? mover == DataMover::Datastore || !mount.holds(spec.work_dir) : mover == DataMover::Nfs;
    });
    if (std::ranges::any_of(known, [&](const Mount& mount) { return mount.holds(spec.work_dir); })) {
        // Azure sets up every mount before the job begins, and one that cannot be reached fails it.
        std::erase_if(known, [&](const Mount& mount) {
            return !mount.holds(spec.work_dir) && !mentions_path(mentions, mount.path);
        });
        for (auto& share : known) share = below_the_root(share, spec.work_dir);
        return known;
    }
    if (mover == DataMover::Automatic) return std::vector<Mount>{};
    if (mover == DataMover::Nfs) return fail(Fault::Refused, fmt("--datamover=nfs: {} is not on NFS", spec.work_dir));
    if (const auto named = named_in_path(spec.work_dir, datastores))
        return std::vector{below_the_root(*named, spec.work_dir)};
    return fail(Fault::Refused, fmt("--datamover=datastore: {} is not on a datastore of this workspace", spec.work_dir),
                fmt("if it is, say so in {}", mounts_variable));
}

std::optional<BlobAddress> parse_blob_url(std::string_view url) {
    constexpr std::string_view scheme = "https://";
    constexpr std::string_view service = "blob.";
    if (!url.starts_with(scheme)) return std::nullopt;
    const auto [host, rest] = cut(url.substr(scheme.size()), '/');
    const auto [account, domain] = cut(host, '.');
    const auto [container, path] = cut(rest.value_or(""), '/');
    if (!domain || !domain->starts_with(service) || container.empty() || host.contains('@')) return std::nullopt;
    return BlobAddress{{.account = lowercase(account),
                        .container = std::string(container),
                        .endpoint = lowercase(domain->substr(service.size()))},
                       azure::url_decoded(path.value_or(""))};
}

Result<std::string> plain_source(std::string_view source, const std::vector<Datastore>& datastores) {
    constexpr std::string_view stores = "/datastores/";
    const auto refuse = [&](std::string_view why) {
        return fail(Fault::Refused, fmt("cannot mount {}: {}", source, why));
    };
    std::string text(source);
    if (const auto at = source.find(stores); source.starts_with("azureml://") && at != std::string_view::npos) {
        const auto [store, rest] = cut(source.substr(at + stores.size()), '/');
        text = fmt("{}/{}", store, cut(rest.value_or(""), '/').tail.value_or(""));
    } else if (source.contains("://")) {
        const auto blob = parse_blob_url(source);
        if (!blob) return refuse("a URL must be as https://ACCOUNT.blob.core.windows.net/CONTAINER/FOLDER");
        // A datastore has credentials of its own.
        const auto store = std::ranges::find_if(datastores, [&](const Datastore& one) {
            return same_ignoring_case(one.account, blob->container.account) &&
                   one.container == blob->container.container;
        });
        return store == datastores.end() ? text : fmt("{}/{}", store->name, blob->path);
    }
    if (datastores.empty()) return refuse("only a workspace has datastores and data assets; give a blob URL");
    if (text.starts_with(asset_mark)) return text;
    const auto [name, path] = cut(text, '/');
    const auto store =
        std::ranges::find_if(datastores, [&](const auto& one) { return same_ignoring_case(one.name, name); });
    if (std::ranges::contains(split(text, '/'), "..")) return refuse("its path has .. in it");
    if (store != datastores.end()) return fmt("{}/{}", store->name, path.value_or(""));
    if (!path) return fmt("{}{}", asset_mark, text);
    Words names;
    for (const auto& one : datastores) names.push_back(one.name);
    return refuse(fmt("the workspace has no datastore '{}'; it has {}", name, join(names, ", ")));
}

Result<> add_requested(std::vector<Mount>& mounts, std::vector<Mount> requested, const std::string& work_dir,
                       const std::vector<Datastore>& datastores) {
    for (auto& mount : requested) {
        mount.path = plain_path(os::absolute_path(mount.path, work_dir));
        mount.source = TRY(plain_source(mount.source, datastores));
        if (mount.holds(plain_path(work_dir)))
            return fail(Fault::Refused, fmt("a mount at {} would hide the working directory", mount.path),
                        "mount it beside the code, as in SOURCE:data");
        if (mount.source.starts_with(asset_mark) && !mount.is_read_only)
            return fail(Fault::Refused,
                        fmt("{} is a data asset, which never changes, so it cannot be :rw", mount.source));
        std::erase_if(mounts, [&](const Mount& other) { return other.path == mount.path; });
        mounts.push_back(std::move(mount));
    }
    std::ranges::sort(mounts, {}, &Mount::path);
    if (mounts.size() <= limits::mounts) return {};
    return fail(Fault::Refused, fmt("the job needs {} mounts, and the limit is {}", mounts.size(), limits::mounts));
}

} // namespace stint::engines::remote
