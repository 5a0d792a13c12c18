// Reading what nodes have left in the store. It waits for the network.
#pragma once

#include "engines/remote/backend.hpp"

#include <set>

namespace stint::engines::remote {

// The next report that is wanted of a share or a worker.
struct Cursor {
    std::uint32_t life = 0;
    std::uint32_t number = 0;

    auto operator<=>(const Cursor&) const = default;
};

// Of each offer or allocation that is known. One that has no entry for a share or worker is at its beginning.
using Cursors = std::map<std::string, std::map<std::uint32_t, Cursor>, std::less<>>;

struct Wanted {
    Cursors offers;
    Cursors allocations;
    std::set<std::string> in_hand; // requests
    std::size_t output_budget = 0; // how many of the shares that have only more output are read
};

struct Reading {
    std::vector<Received<protocol::Report>> shares;        // in order for each
    std::vector<Received<protocol::WorkerReport>> workers; // the last of each life, in order
    std::vector<Received<protocol::NodeRequest>> requests;
    Words spent;                   // read before, or overtaken
    std::set<std::string> unknown; // of no offer or allocation that was named
    std::set<std::string> behind;  // offers that have more
};

Result<Reading> read_reports(Backend& backend, const Wanted& wanted);

} // namespace stint::engines::remote
