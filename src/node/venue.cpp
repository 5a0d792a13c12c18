#include "node/venue.hpp"

#include "os/files.hpp"

#include <algorithm>

namespace stint::node {

Venue::Venue(const Words& words) {
    for (const auto& word : words) given.emplace(cut(word, '=').head, cut(word, '=').tail.value_or(""));
    trial = lookup(given, "trial").and_then(parse_number<std::uint32_t>).value_or(0);
    run = lookup(given, "run").or_else([] { return os::variable("AZUREML_RUN_ID"); }).value_or("");
}

std::string Venue::state_folder() const {
    return lookup(given, "state").value_or(os::parent_directory(os::own_program()) + "/state");
}

Duration Venue::poll_period() const {
    return std::clamp<Duration>(std::chrono::floor<Duration>(os::tick() - began) / 10, std::chrono::milliseconds(200),
                                Seconds(2));
}

} // namespace stint::node
