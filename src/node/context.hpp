#pragma once

#include "core/containers.hpp"
#include "node/assignment.hpp"
#include "node/work_dir.hpp"
#include "os/host.hpp"
#include "os/store.hpp"
#include "protocol/mail_paths.hpp"

namespace stint::node {

// What a worker or a runner is given. Threads use it, so it must last until the process ends.
struct Context {
    // `words` are NAME=VALUE.
    explicit Context(const Words& words);
    // Reads a runner's assignment, which has the manifest. A worker has that from `read`.
    Result<> load(const std::function<Result<std::string>(const std::string&)>& read);

    [[nodiscard]] bool is_runner() const { return given.contains("assignment"); }
    [[nodiscard]] const BackendTraits& backend() const { return traits_of(manifest.service); }
    [[nodiscard]] protocol::MailPaths mail() const { return {manifest.mail}; }
    // Where the first node leaves the assignment for the others.
    [[nodiscard]] std::string current_assignment() const {
        return fmt("{}current.{}", mail().allocation(manifest.allocation), worker);
    }
    // 0 on the allocation's first node.
    [[nodiscard]] std::uint32_t rank() const;
    static constexpr std::uint32_t any_rank = ~0U; // the first node gives it one

    // Where this process keeps its own files, and where all the worker's runners do.
    [[nodiscard]] std::string state_folder() const;
    [[nodiscard]] std::string node_folder() const { return lookup(given, "node_state").value_or(state_folder()); }
    // How often the store is asked for something new. More is likely to come while a job is young.
    [[nodiscard]] Duration poll_period() const;

    Environment given;
    std::uint32_t worker = 0;
    std::string run; // the service's name for it
    os::Tick began = os::tick();
    protocol::Manifest manifest;
    os::Store* store = nullptr;
    std::size_t threads = 0; // for that; a folder needs none

    // Of a runner.
    Assignment assignment;
    protocol::Offer offer;
    protocol::ShareJournal journal; // as this life begins
    std::vector<protocol::Orders> first_orders;
    std::unique_ptr<WorkDir> work_dir; // null if the node sees all that the job needs
};

} // namespace stint::node
