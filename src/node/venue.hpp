#pragma once

#include "os/store.hpp"
#include "protocol/mailbox.hpp"

#include <memory>

namespace stint::node {

// What the engine that started this process gives it.
struct Venue {
    // `words` are NAME=VALUE. On Batch the places are in a container, and elsewhere they are folders.
    static Result<Venue> read(const Words& words);

    Environment given;
    std::unique_ptr<os::Store> desk;
    std::unique_ptr<os::Store> news;
    std::unique_ptr<os::Store> objects;
    std::uint32_t trial = 0;
    std::string run;          // the engine's name for the trial
    Duration shortest_poll{}; // of the desk
};

} // namespace stint::node
