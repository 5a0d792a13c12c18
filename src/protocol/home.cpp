#include "protocol/home.hpp"

#include "os/files.hpp"
#include "os/host.hpp"

#include <unistd.h>

namespace stint::protocol {
namespace {

Result<std::string> xdg_folder(const char* variable, std::string_view in_home) {
    if (const auto folder = os::variable(variable); folder && folder->starts_with('/')) return *folder + "/stint";
    const auto home = os::variable("HOME").or_else([] { return std::optional(os::current_user().home); }).value_or("");
    if (home.empty())
        return fail(Fault::System, "this user has no home folder", "set STINT_HOME to a folder for stint's state");
    return fmt("{}/{}/stint", home, in_home);
}

} // namespace

Result<Home> Home::from_environment(Words clusters) {
    // Not TMPDIR or XDG_RUNTIME_DIR: every shell and cron job must find the same place, and it must
    // outlast a login.
    auto sockets = os::variable("STINT_SOCKET_DIR").value_or(fmt("/tmp/stint-{}", geteuid()));
    auto own = os::variable("STINT_HOME");
    if (own && !own->starts_with('/')) own = os::absolute_path(*own, TRY(os::current_directory()));
    auto state = own ? *own : TRY(xdg_folder("XDG_STATE_HOME", ".local/state"));
    const auto settings = own ? *own : TRY(xdg_folder("XDG_CONFIG_HOME", ".config"));
    auto home = TRY(at(std::move(state), settings + "/config.toml", std::move(sockets)));
    home.clusters_ = std::move(clusters);
    return home;
}

Result<Home> Home::at(std::string state, std::string config, std::string sockets) {
    auto status = os::status_of(state);
    if (!status) {
        TRY(os::make_directories(state, 0700));
        status = os::status_of(state);
    }
    if (!status || !S_ISDIR(status->st_mode))
        return fail(Fault::System, fmt("the state folder {} is not a folder", state));
    Home home;
    // Named by inode, which is short and the same however the path is spelt.
    home.socket_stem_ = fmt("{}/{:x}-{:x}", sockets, status->st_dev, status->st_ino);
    home.state_ = std::move(state);
    home.config_ = std::move(config);
    home.sockets_ = std::move(sockets);
    return home;
}

std::string Home::file(std::string_view name) const { return os::absolute_path(name, state_); }

Result<> Home::prepare_sockets() const {
    TRY(os::make_directories(sockets_, 0700));
    struct stat status{};
    if (lstat(sockets_.c_str(), &status) != 0) return os::system_error("inspect", sockets_);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        return fail(Fault::System, fmt("{} is not a folder that only you can write to", sockets_),
                    "set STINT_SOCKET_DIR to one that is, on a local disk");
    }
    return {};
}

} // namespace stint::protocol
