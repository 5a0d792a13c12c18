#pragma once

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace stint::protocol {

// Where one user's stint keeps its things, and where its programs find each other.
class Home {
public:
    // From STINT_HOME, or else the XDG folders.
    static Result<Home> from_environment(Words clusters = {});
    // Creates the state folder if need be.
    static Result<Home> at(std::string state, std::string config, std::string sockets);

    [[nodiscard]] const std::string& state() const { return state_; }
    [[nodiscard]] const std::string& config() const { return config_; }
    [[nodiscard]] const std::string& sockets() const { return sockets_; }
    // Those that the command named.
    [[nodiscard]] const Words& clusters() const { return clusters_; }
    [[nodiscard]] std::string file(std::string_view name) const;
    [[nodiscard]] std::string command_folder() const { return file("bin"); }
    [[nodiscard]] std::string python_folder() const { return file("python"); }
    [[nodiscard]] std::string controller_socket() const { return socket_stem_; }
    [[nodiscard]] std::string agent_socket(JobId job) const { return socket_stem_ + '.' + to_string(job); }
    // That of a launcher which a submitter has lent has its process id after this.
    [[nodiscard]] std::string launcher_stem() const { return socket_stem_ + "-launcher-"; }
    [[nodiscard]] std::string memory_folder() const { return socket_stem_ + "-memory"; }
    [[nodiscard]] bool serves(std::string_view agent_socket) const {
        return agent_socket.starts_with(socket_stem_ + '.');
    }
    // Creates the sockets' folder if need be, and checks that it is ours alone.
    [[nodiscard]] Result<> prepare_sockets() const;

private:
    std::string state_;
    std::string config_;
    std::string sockets_;
    std::string socket_stem_;
    Words clusters_;
};

} // namespace stint::protocol
