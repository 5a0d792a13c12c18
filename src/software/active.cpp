#include "software/active.hpp"

#include "files/version.hpp"
#include "os/files.hpp"

namespace stint::software {
namespace {

// Other environments and conda's cache, then files that are made for passwords.
constexpr std::string_view left_at_top = "envs pkgs conda-bld .condarc condarc pip.conf conda-meta/state";

// Compiled files come and go with every import, and would make each submission a new upload.
bool is_needed(const std::string& path) {
    return os::base_name(path) != "__pycache__" && !std::ranges::contains(split(left_at_top, ' '), path);
}

std::optional<std::string> setting_in(const std::string& path, std::string_view name) {
    for (const auto& line : split_list(os::read_file(path, 1U << 16U).value_or(""), "\n")) {
        if (const auto [key, value] = cut(line, '='); trim(key) == name && value) return std::string(trim(*value));
    }
    return std::nullopt;
}

// A virtual environment has only a link to its Python, which an image may well lack.
Result<> add_interpreter(Software& software) {
    const auto python = os::real_path(software.prefix + "/bin/python");
    const auto home = setting_in(software.prefix + "/pyvenv.cfg", "home");
    if (!home || !os::exists(python))
        return fail(Fault::Input, fmt("{} is not a virtual environment with a working Python", software.prefix));
    const bool is_copy = files::is_within(python, os::real_path(software.prefix));
    const auto base = os::parent_directory(is_copy ? *home : os::parent_directory(python));
    if (!std::ranges::contains(Words{"/", "/usr", "/usr/local"}, base)) {
        software.parts.push_back({base});
        // It looks for its library by the name that it was made with.
        if (const auto named = os::parent_directory(*home); named != base && os::same_file(named, base))
            software.parts.push_back({named});
        return {};
    }
    if (!is_copy) software.parts.push_back({.path = python, .is_file = true, .is_of_system = true});
    for (const auto& version : os::list_directory(software.prefix + "/lib")) {
        for (const auto* libraries : {"lib", "lib64"}) {
            const auto folder = os::absolute_path(libraries, base);
            if (os::exists(fmt("{}/{}/os.py", folder, version)))
                software.parts.push_back({.path = fmt("{}/{}", folder, version), .is_of_system = true});
            if (const auto shared = fmt("{}/lib{}.so.1.0", folder, version); os::exists(shared))
                software.parts.push_back({.path = shared, .is_file = true, .is_of_system = true});
        }
    }
    return {};
}

} // namespace

Result<Software> find_active(const Environment& shell) {
    const auto venv = lookup(shell, "VIRTUAL_ENV");
    const auto prefix = venv.or_else([&] { return lookup(shell, "CONDA_PREFIX"); });
    if (!prefix)
        return fail(Fault::Input, "--environment active needs a conda or virtual environment, and this shell has none",
                    "activate one, so that VIRTUAL_ENV or CONDA_PREFIX is set");
    Software software{plain_path(*prefix), !venv, {{plain_path(*prefix)}}};
    if (!prefix->starts_with('/') || (software.is_conda && !os::exists(software.prefix + "/conda-meta")))
        return fail(Fault::Input, fmt("this shell's environment is said to be {}, and there is none", *prefix));
    if (!software.is_conda) TRY(add_interpreter(software));
    return software;
}

Result<Software> upload(projects::FileStore& store, Software software, projects::TransferProgress& progress) {
    for (auto& part : software.parts) {
        const auto is_it = [name = os::base_name(part.path)](const std::string& path) { return path == name; };
        auto snapshot = TRY(projects::upload(
            store,
            part.is_file ? projects::Source{.folder = os::parent_directory(part.path), .software = is_it}
                         : projects::Source{.folder = part.path, .software = is_needed},
            progress));
        if (!snapshot.stayed.empty()) return fail(Fault::Refused, fmt("{}: {}", part.path, snapshot.stayed.front()));
        part.listing = std::move(snapshot.listing);
    }
    return software;
}

} // namespace stint::software
