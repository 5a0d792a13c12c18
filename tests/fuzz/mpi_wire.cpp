// What a rank says to the agent.
#include "fuzz.hpp"
#include "mpi/pmi_wire.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    for (const auto version : {mpi::PmiVersion::One, mpi::PmiVersion::Two}) {
        std::string bytes(text);
        for (bool goes_on = true; goes_on;) {
            const auto before = bytes.size();
            const auto message = mpi::take_message(bytes, version);
            goes_on = accepted(message) && message->has_value();
            require(goes_on == (bytes.size() < before));
        }
    }
}

} // namespace stint::fuzz
