// Azure keeps no record of idle nodes in run history, so a cluster's runs are played again against its settings.
#pragma once

#include "usage/catalog.hpp"

#include <functional>

namespace stint::usage {

class IdleNodes {
public:
    using Owner = std::uint32_t;
    struct Spell {
        Instant from;
        Instant to;
        std::uint32_t nodes = 0;
        std::optional<Owner> owner; // of the run that left them; absent if they are kept for the cluster's minimum
    };

    void note_run(Instant from, Instant to, std::uint32_t nodes, Owner owner);
    // A run takes the nodes that were left last, which is the least idle time that the settings allow.
    void visit_spells(const Rental& rental, Instant until, const std::function<void(const Spell&)>& visit);

private:
    struct Change {
        Instant time;
        std::int32_t nodes = 0; // taken, or if negative left
        Owner owner = 0;
    };

    std::vector<Change> changes_;
};

} // namespace stint::usage
