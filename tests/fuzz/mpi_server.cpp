// Two ranks' talk with the agent's PMI server, and the messages between an agent and stint-pmix.
#include "core/text.hpp"
#include "fuzz.hpp"
#include "mpi/pmi_server.hpp"
#include "mpi/pmix_messages.hpp"
#include "protocol/codec.hpp"
#include <sys/socket.h>

namespace stint::fuzz {
namespace {

constexpr std::uint32_t ranks = 2;

class CheckingHost final : public mpi::Host {
public:
    void has_begun(std::uint32_t rank) override { require(rank < ranks); }
    void has_finalized(std::uint32_t rank) override { require(rank < ranks); }
    void has_aborted(std::uint32_t rank, std::int32_t /*code*/) override { require(rank < ranks); }
    void has_lost_a_rank() override {}
    void cannot_serve(std::string reason) override { require(!reason.empty()); }
    void gather(protocol::Gather contribution) override { gathered_ = std::move(contribution.bytes); }

    std::optional<std::string> collect_gathered() { return std::exchange(gathered_, std::nullopt); }

private:
    std::optional<std::string> gathered_;
};

} // namespace

// The ranks take turns, at each |.
void try_input(std::string_view text) {
    const mpi::Layout layout{"world", {.hosts = {"here"}, .tasks = {ranks}}, {ranks}};
    CheckingHost host;
    mpi::PmiServer server(layout, host);
    const std::array sockets{server.connect(0).value(), server.connect(1).value()};
    for (const auto& socket : sockets) os::set_nonblocking(socket);
    for (std::uint32_t turn = 0; const auto piece : split(text, '|')) {
        const auto rank = turn++ % ranks;
        (void)send(sockets.at(rank).get(), piece.data(), piece.size(), MSG_NOSIGNAL);
        server.hear(rank);
        if (const auto bytes = host.collect_gathered()) server.take_gathered(*bytes);
        for (const auto& socket : sockets) {
            while (!os::read_some(socket.get()).value_or("").empty()) {}
        }
    }
    server.take_gathered(text); // as from another node

    (void)protocol::decode<mpi::ToPmixServer>(text);
    (void)protocol::decode<mpi::FromPmixServer>(text);
}

} // namespace stint::fuzz
