// What a worker and its runners say to each other. A runner is a process that runs one share.
#pragma once

#include "offers/waits.hpp"

namespace stint::node {

struct Assignment {
    protocol::Manifest manifest;
    protocol::OfferKey key;
    std::uint32_t share = 0;
    std::optional<offers::Inherited> inherited; // if it was taken from standby
    std::vector<std::uint32_t> cpus;            // by their places among the node's; empty for the whole node
    std::vector<std::uint32_t> gpus;
    bool may_have_begun = false; // in an earlier life of the worker
    // For the job's other nodes, whose worker has left if there is none.
    std::optional<protocol::Offer> offer;
    std::string word; // tells one from the next

    [[nodiscard]] protocol::ShareId id() const { return {key.name, share}; }
};

struct RunnerEnd {
    protocol::ShareId share;
    int status = 0;      // that the service should see, if this was its only job
    std::string failure; // unless the controller has been told how every task ended
};

} // namespace stint::node
