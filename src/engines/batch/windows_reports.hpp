#pragma once

#include "engines/batch/windows_files.hpp"

namespace stint::engines::batch {

// Writes the reports of an offer whose nodes have no agent, from what Batch says of its tasks. A new one begins each
// file again, at its first byte.
class WindowsReports {
public:
    // `changed` are the tasks whose state may have, by share. It waits for the network.
    Result<std::vector<remote::Received<protocol::Report>>>
    report(const protocol::OfferRecord& offer, const std::map<std::uint32_t, azure::BatchTask>& changed,
           const WindowsSources& sources);
    [[nodiscard]] std::size_t running() const { return running_.size(); }

private:
    struct Followed {
        azure::BatchTask task;
        std::uint64_t output_read = 0;
        std::uint64_t error_read = 0;
        bool announced = false;
    };

    static Result<protocol::Report> report_of(const protocol::OfferRecord& offer, std::uint32_t share,
                                              Followed& followed, const WindowsSources& sources);

    std::map<std::uint32_t, Followed> running_;
};

} // namespace stint::engines::batch
