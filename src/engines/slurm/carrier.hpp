#pragma once

#include "engines/remote/carrier.hpp"
#include "engines/slurm/commands.hpp"
#include "engines/slurm/listings.hpp"

namespace stint::engines::slurm {

// A flight is a Slurm job, or an array with a task for each of ours. It is known by the path of its script.
class SlurmCarrier final : public remote::Carrier {
public:
    // The nodes must see `folder` at the same path.
    SlurmCarrier(Installation slurm, const std::string& folder, remote::Mailbox mailbox);

    Result<os::Store*> store() override { return &store_; }
    Result<std::string> send(const protocol::Flight& flight, protocol::Manifest manifest, remote::Sending how) override;
    Result<> tell(const protocol::Flight& flight, const protocol::Orders& orders) override;
    Result<> cancel(const protocol::Flight& flight) override;
    Result<> close(const protocol::Flight& flight) override;
    Result<remote::Findings> survey(const remote::Survey& survey) override;

private:
    using Queue = std::map<std::string, std::vector<Entry>>; // by script

    [[nodiscard]] std::string desk(const protocol::Flight& flight) const {
        return store_.path_of(mailbox().desk(flight.name()));
    }
    [[nodiscard]] std::string script(const protocol::Flight& flight) const { return desk(flight) + flight.name(); }
    [[nodiscard]] Result<Queue> queue() const;
    Result<std::string> tools();
    void explain(const protocol::Flight& flight, Sighting& sighting) const;

    Installation slurm_;
    os::FolderStore store_;
    std::mutex mutex_;
    std::string tools_;
};

} // namespace stint::engines::slurm
