#include "engines/remote/uploads.hpp"

#include "azure/digest.hpp"
#include "os/files.hpp"
#include "os/thread_pool.hpp"
#include "protocol/command_links.hpp"

#include <algorithm>

namespace stint::engines::remote {

Result<std::string> Uploads::send_once(const std::map<std::string, std::string>& paths_by_name) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = prefixes_.find(paths_by_name); known != prefixes_.end()) return known->second;
    std::string hashes;
    for (const auto& [name, path] : paths_by_name) hashes += name + azure::sha256(TRY(os::read_file(path)));
    const auto prefix = fmt("stint/agents/{}/", azure::sha256(hashes));
    auto& storage = *TRY(store_());
    const auto present = TRY(storage.list(prefix));
    std::vector<std::pair<std::string, std::string>> missing;
    for (const auto& [name, path] : paths_by_name) {
        if (!std::ranges::contains(present, prefix + name, &os::Stored::name))
            missing.emplace_back(prefix + name, path);
    }
    TRY(os::in_parallel(missing.size(),
                        [&](std::size_t at) { return storage.put_file(missing[at].first, missing[at].second); }));
    return prefixes_[paths_by_name] = prefix;
}

Result<std::string> Uploads::programs() {
    const auto folder = protocol::node_folder();
    std::map<std::string, std::string> paths{{"stint", protocol::stint_program()},
                                             {"stint-node", folder + "/stint-node"}};
    for (const auto& name : os::list_directory(folder)) paths[name] = fmt("{}/{}", folder, name);
    return send_once(paths);
}

Result<std::string> Uploads::certificates(const std::string& path) {
    constexpr auto name = "certificates.pem";
    return path.empty() ? "" : TRY(send_once({{name, path}})) + name;
}

} // namespace stint::engines::remote
