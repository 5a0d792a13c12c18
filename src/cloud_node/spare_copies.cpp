#include "cloud_node/spare_copies.hpp"

#include "core/fingerprint.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <filesystem>

namespace stint::cloud_node {
namespace {

std::string stem_of(const std::string& folder) { return fmt("{:016x}.", fingerprint(folder)); }

} // namespace

bool take_spare_copy(const std::string& spares, const std::string& folder, const std::string& path) {
    auto names = os::list_directory(spares);
    const auto is_of_folder = [stem = stem_of(folder)](const std::string& name) { return name.starts_with(stem); };
    std::ranges::partition(names, is_of_folder);
    const auto taken = std::ranges::find_if(names, [&](const std::string& name) {
        return std::rename(os::absolute_path(name, spares).c_str(), path.c_str()) == 0;
    });
    if (taken == names.end()) return false;
    // So there are never more copies than jobs have run at once.
    if (!is_of_folder(*taken)) os::remove_tree(path);
    return is_of_folder(*taken);
}

void leave_spare_copy(const std::string& spares, const std::string& folder, const std::string& path) {
    std::error_code failure;
    const auto disk = std::filesystem::space(path, failure);
    if (!failure && disk.available > disk.capacity / 4 && os::make_directories(spares, 0700))
        std::ignore = std::rename(path.c_str(), fmt("{}/{}{}", spares, stem_of(folder), os::random_word()).c_str());
}

} // namespace stint::cloud_node
