#include "engines/slurm/connection.hpp"

#include "engines/slurm/backend.hpp"
#include "os/files.hpp"

namespace stint::engines::slurm {
namespace {

class SlurmConnection final : public remote::Connection {
public:
    SlurmConnection(Installation slurm, const std::string& folder, const remote::Owner& owner)
        : slurm_(std::move(slurm)), backend_(std::make_shared<SlurmBackend>(slurm_, folder, owner)) {}

    Result<remote::Catalog> catalog() override {
        return remote::Catalog{.partitions = parse_partitions(
                                   TRY(slurm_.table({"sinfo", "--Node", "--format", node_format}, node_fields)))};
    }
    remote::SharedBackend backend(Service /*service*/) override { return backend_; }

private:
    Installation slurm_;
    std::shared_ptr<SlurmBackend> backend_;
};

} // namespace

remote::Credentials credentials_for(const Installation& slurm, const std::string& folder) {
    return {"slurm", {{"commands", slurm.folder}, {"configuration", slurm.configuration}, {"folder", folder}}};
}

Result<std::shared_ptr<remote::Connection>> open(const protocol::Site& /*site*/, const remote::Credentials& credentials,
                                                 const remote::Owner& owner) {
    const auto setting = [&](std::string_view name) { return lookup(credentials.variables, name).value_or(""); };
    Installation slurm{setting("commands"), setting("configuration")};
    TRY(slurm.version());
    TRY(os::make_directories(setting("folder"), 0700));
    return std::make_shared<SlurmConnection>(std::move(slurm), setting("folder"), owner);
}

} // namespace stint::engines::slurm
