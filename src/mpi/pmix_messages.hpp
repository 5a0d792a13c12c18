// Between an agent and stint-pmix, which are always of one build. Messages go over its standard input, and the ranks'
// connections are passed over its standard output.
#pragma once

#include "mpi/host.hpp"

namespace stint::mpi {

// What ranks take the server to be called.
inline constexpr const char* pmix_server_name = "stint";

using ToPmixServer = std::variant<Layout, protocol::Gathered>;

struct RankEvent {
    enum class Kind : std::uint8_t { Began, Finalized, Aborted, Lost };
    Kind kind = Kind::Began;
    std::uint32_t rank = 0;
    std::int32_t code = 0;
};
// Done comes once every rank has hung up.
using FromPmixServer = std::variant<Error, protocol::Done, RankEvent, protocol::Gather>;

} // namespace stint::mpi
