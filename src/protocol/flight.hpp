// What the controller keeps in the ledger of its dealings with an engine. New fields go last.
#pragma once

#include "protocol/mailbox.hpp"

namespace stint::protocol {

// Recorded before it is sent, and kept until nothing of it is left at the engine.
struct Flight {
    struct Trial {
        std::uint32_t life = 0;
        std::uint32_t next_news = 0;
        std::string run;
        bool over = false;
    };
    Job job; // as it was handed over
    Packing packing;
    bool accepted = false;
    Orders told; // what its nodes know, less the members that have ended
    std::map<std::uint32_t, Trial> trials;
    Seconds kill_wait{};
    std::string receipt; // the id that the engine gave it, if it goes by its own
    std::optional<Pool> pool;

    [[nodiscard]] const std::string& name() const { return job.handover.name; }
};

// A workspace as one identity last saw it.
struct Site {
    WorkspaceAddress address;
    std::string workspace; // its key
    std::string identity;
    std::string cluster;
    std::string sign_in;   // empty if the way to sign in has a secret
    Environment variables; // likewise
    std::vector<Partition> partitions;
    std::vector<Datastore> datastores;
    std::optional<Instant> history_from; // others' jobs that were created in this span are in the ledger
    Instant history_to;
    std::string region;
};

} // namespace stint::protocol
