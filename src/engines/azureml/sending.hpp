// Turns a flight into an Azure ML job.
#pragma once

#include "engines/azureml/uploads.hpp"
#include "protocol/flight.hpp"

namespace stint::engines::azureml {

// A curated one, so a new workspace has it and need build nothing. It has bash, Python and Open MPI.
inline constexpr std::string_view default_environment =
    "azureml://registries/azureml/environments/sklearn-1.5/labels/latest";

// Where one identity's flights from one ledger keep their mail, in the workspace's blob store.
struct Mailbox {
    std::string root;

    [[nodiscard]] std::string desk(std::string_view flight) const { return fmt("{}/desk/{}/", root, flight); }
    // All flights' news is under one prefix, so that one request finds it.
    [[nodiscard]] std::string news() const { return root + "/news/"; }
};

struct Sending {
    bool maybe_sent = false;  // an earlier try could have got through
    bool to_instance = false; // which is started if it is stopped
};

// These wait for the network.

// Refused only if Azure surely does not have the job. Busy while its instance is stopping.
Result<> send_flight(Uploads& uploads, const Mailbox& mailbox, protocol::Manifest manifest, Sending how);
Result<> send_orders(azure::Workspace& workspace, const Mailbox& mailbox, const std::string& flight,
                     const protocol::Orders& orders);
Result<> clear_desk(azure::Workspace& workspace, const Mailbox& mailbox, const std::string& flight);

} // namespace stint::engines::azureml
