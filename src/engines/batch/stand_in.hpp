#pragma once

#include "azure/batch.hpp"
#include "engines/remote/carrier.hpp"

namespace stint::engines::batch {

// Writes the news of a flight whose nodes have no agent, from what Batch says of its tasks. A new one begins each
// file again, at its first byte.
class StandIn {
public:
    struct Sources {
        azure::Batch* batch;
        azure::Batch::JobName job;
        os::Store* store;
        projects::FileStore* files;
        std::string desk;
    };

    // `changed` are the tasks whose state may have, by trial. It waits for the network.
    Result<std::vector<remote::Letter>> report(const protocol::Flight& flight,
                                               const std::map<std::uint32_t, azure::BatchTask>& changed,
                                               const Sources& sources);
    [[nodiscard]] std::size_t running() const { return running_.size(); }

private:
    struct Followed {
        azure::BatchTask task;
        std::uint64_t output_read = 0;
        std::uint64_t error_read = 0;
        bool announced = false;
    };

    static Result<protocol::News> news_of(const protocol::Flight& flight, std::uint32_t trial, Followed& followed,
                                          const Sources& sources);

    std::map<std::uint32_t, Followed> running_;
};

} // namespace stint::engines::batch
