#include "protocol/python_package.hpp"

#include "os/files.hpp"
#include "protocol/command_links.hpp"

#include <algorithm>
#include <cstdio>
#include <unistd.h>

namespace stint::protocol {

Result<> unpack_python_package(const std::string& folder) {
    for (const auto& [name, text] : python_files()) {
        const auto path = os::absolute_path(name, folder);
        if (os::read_file(path) == text) continue;
        // Many ranks may do this at once, while others import.
        const auto draft = fmt("{}.{}", path, getpid());
        TRY(os::make_directories(os::parent_directory(path), 0777));
        TRY(os::write_file(draft, text, 0644));
        if (std::rename(draft.c_str(), path.c_str()) != 0) return os::system_error("write", path);
    }
    return os::replace_link(stint_program(), folder + "/stint/_program");
}

void add_python_path(Environment& environment, const std::string& folder) {
    auto& path = environment["PYTHONPATH"];
    if (!std::ranges::contains(split(path, ':'), folder)) path += (path.empty() ? "" : ":") + folder;
}

} // namespace stint::protocol
