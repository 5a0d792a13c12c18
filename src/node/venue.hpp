#pragma once

#include "node/work_dir.hpp"
#include "os/host.hpp"
#include "os/store.hpp"
#include "protocol/mailbox.hpp"

#include <memory>

namespace stint::node {

// What the engine that started this process gives it. Threads use it, so it must last until the process ends.
struct Venue {
    // `words` are NAME=VALUE. The stores are left for the caller to fill in.
    explicit Venue(const Words& words);

    // Where the node keeps its own files.
    [[nodiscard]] std::string state_folder() const;
    // How often the store is asked for something new. More is likely to come while a job is young.
    [[nodiscard]] Duration poll_period() const;

    Environment given;
    std::uint32_t trial = 0;
    std::string run; // the engine's name for the trial
    os::Tick began = os::tick();
    std::unique_ptr<os::Store> desk;
    std::unique_ptr<os::Store> news;
    std::unique_ptr<WorkDir> work_dir; // null if the node sees all that the job needs
    std::size_t threads = 0;           // for the stores; a folder needs none
};

} // namespace stint::node
