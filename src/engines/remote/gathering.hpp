// Reading the nodes' news. It waits for the network.
#pragma once

#include "engines/remote/carrier.hpp"

namespace stint::engines::remote {

using Cursors = std::map<std::string, std::map<std::uint32_t, protocol::Flight::Trial>, std::less<>>; // by flight

struct Post {
    std::vector<Letter> letters;  // in order for each trial
    std::vector<Letter> spent;    // read before, or for a flight that is over
    std::set<std::string> behind; // flights that have more
};

// Reads what follows the cursors. Of the trials that have only more output, it reads `output_budget`.
Result<Post> gather_news(Carrier& carrier, const Cursors& cursors, std::size_t output_budget);

} // namespace stint::engines::remote
