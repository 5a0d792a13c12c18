#include "engines/azureml/connection.hpp"

#include "azure/computes.hpp"
#include "azure/json.hpp"
#include "engines/azureml/backend.hpp"
#include "engines/batch/backend.hpp"
#include "engines/batch/connection.hpp"
#include "engines/remote/mounts.hpp"
#include "os/log.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>

namespace stint::engines::azureml {
namespace {

// For a pool, whose nodes copy what Azure ML's would mount.
Result<batch::DataSource> open_data(azure::Workspace& workspace, std::string source) {
    if (source.starts_with(remote::asset_mark)) {
        const auto asset = TRY(workspace.data_asset(std::string_view(source).substr(remote::asset_mark.size())));
        source = TRY(remote::plain_source(asset.uri, TRY(workspace.datastores())));
    }
    if (source.contains("://")) return batch::DataSource{.path = std::move(source)};
    const auto [store, path] = cut(source, '/');
    return batch::DataSource{TRY(workspace.open_storage(store, azure::Workspace::Access::Full)),
                             std::string(path.value_or(""))};
}

class WorkspaceConnection final : public remote::Connection {
public:
    WorkspaceConnection(std::shared_ptr<azure::Workspace> workspace, const remote::Owner& owner)
        : workspace_(std::move(workspace)), batch_(std::make_shared<azure::Batch>(workspace_->session())),
          jobs_(std::make_shared<WorkspaceBackend>(workspace_, owner)),
          tasks_(std::make_shared<batch::PoolBackend>(
              batch_, owner, [workspace = workspace_] { return workspace->storage_account(); },
              [workspace = workspace_](const std::string& source) { return open_data(*workspace, source); })) {}

    Result<remote::Catalog> catalog() override {
        remote::Catalog found{.region = workspace_->location(), .studio = workspace_->studio()};
        TRY(os::in_parallel(2, [&](std::size_t part) -> Result<> {
            if (part == 0) return read_computes(found);
            found.datastores = TRY(workspace_->datastores());
            return {};
        }));
        return found;
    }

    remote::SharedBackend backend(Service service) override { return service == Service::Batch ? tasks_ : jobs_; }
    std::shared_ptr<azure::Workspace> workspace() override { return workspace_; }

private:
    Result<> read_computes(remote::Catalog& found) {
        const auto records = TRY(azure::Computes(*workspace_).list());
        found.partitions = TRY(workspace_->partitions(records));
        found.sizes = azure::kinds_cheaper_than(found.partitions, *TRY(workspace_->sizes(found.region)));
        for (const auto& record : records) {
            auto one = compute::parse_record(record);
            if (one.kind == compute::Kind::Batch) TRY(add_pools(one, found.partitions));
            if (one.kind == compute::Kind::Instance) found.instances.push_back(std::move(one));
        }
        return {};
    }

    // An account that is gone, or that this identity may not use, must not keep it from the workspace's own computes.
    Result<> add_pools(const compute::Compute& attached, std::vector<Partition>& partitions) {
        auto pools = batch_->partitions(attached.resource_id);
        if (!pools && pools.error().fault == Fault::Unreachable) return std::unexpected(pools.error());
        if (!pools) os::log(fmt("the pools of {} cannot be listed: {}", attached.name, pools.error().what));
        for (auto& pool : std::move(pools).value_or(std::vector<Partition>{})) {
            if (std::ranges::contains(partitions, pool.name, &Partition::name))
                pool.name = fmt("{}-{}", attached.name, pool.name);
            partitions.push_back(std::move(pool));
        }
        return {};
    }

    std::shared_ptr<azure::Workspace> workspace_;
    std::shared_ptr<azure::Batch> batch_;
    remote::SharedBackend jobs_;
    remote::SharedBackend tasks_;
};

} // namespace

Result<std::shared_ptr<remote::Connection>> open(const protocol::Site& site, const remote::Credentials& credentials,
                                                 const remote::Owner& owner) {
    return std::make_shared<WorkspaceConnection>(
        TRY(azure::Workspace::open(site.address, batch::identity_of(site, credentials))), owner);
}

} // namespace stint::engines::azureml
