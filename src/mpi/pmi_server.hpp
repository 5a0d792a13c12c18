#pragma once

#include "mpi/host.hpp"
#include "mpi/pmi_wire.hpp"
#include "os/poller.hpp"

namespace stint::mpi {

// Serves PMI-1 and PMI-2, which MPICH and Intel MPI speak, to one node's ranks of a step.
class PmiServer {
public:
    static constexpr std::string_view gather_key = "pmi";

    PmiServer(const Layout& layout, Host& host);

    // Gives the rank's end of its socket.
    Result<os::Fd> connect(std::uint32_t rank);
    // Takes a caller as the only rank, if its first message has that id.
    void admit(os::Fd caller, std::string password);
    [[nodiscard]] bool has_clients() const;
    void watch(os::Poller& poller);
    // Hears what the rank has said, without waiting.
    void hear(std::uint32_t rank);
    void take_gathered(std::string_view bytes);

private:
    struct Client {
        os::Fd socket;
        std::string password; // until it has been given
        std::string unread;
        PmiVersion version = PmiVersion::One;
        Fields request; // the latest
        bool is_in_barrier = false;
        bool awaits_attribute = false;
        bool is_spawning = false; // a request of many lines
    };

    static void reply(Client& client, std::string_view command, Reply fields = {});
    static void greet(Client& client);
    bool answer_pmi1(std::uint32_t rank, Client& client, std::string_view command);
    void answer_pmi2(std::uint32_t rank, Client& client, const std::string& command);
    void answer_attribute_waiters();
    void enter_barrier(Client& client);

    const Layout* layout_;
    Host* host_;
    std::map<std::uint32_t, Client> clients_; // by rank
    Fields values_;
    Fields unshared_; // put since the last barrier
    Fields node_attributes_;
    std::uint32_t in_barrier_ = 0;
};

} // namespace stint::mpi
