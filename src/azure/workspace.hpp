#pragma once

#include "azure/digest.hpp"
#include "azure/quotas.hpp"
#include "azure/records.hpp"
#include "azure/session.hpp"
#include "azure/storage.hpp"
#include "os/host.hpp"

#include <atomic>

namespace stint::azure {

// Every workspace has it.
inline constexpr std::string_view blob_datastore = "workspaceblobstore";

// The same however the address is spelt.
std::string workspace_key(const WorkspaceAddress& address, const Environment& variables);

// Run history's filter for the runs that were created in that second or later.
std::string created_filter(Instant since);

struct DataAsset {
    std::string id;
    std::string type; // uri_folder, uri_file or mltable
    std::string uri;
};

// An Azure ML workspace, as one identity sees it. Its token goes only to ARM and to run history.
class Workspace {
public:
    // Signs in, and finds the workspace.
    static Result<std::shared_ptr<Workspace>> open(const WorkspaceAddress& address, const Identity& identity);
    // Asks the workspace nothing. Its location and its runs are out of reach until `discover`.
    static Result<std::shared_ptr<Workspace>> address(const WorkspaceAddress& address, const Identity& identity);
    Workspace(const WorkspaceAddress& address, Session session);
    Result<> discover();

    [[nodiscard]] const std::string& id() const { return id_; }
    [[nodiscard]] const std::string& location() const { return location_; }
    [[nodiscard]] const std::string& studio() const { return studio_; }
    // The answer of vmSizes, or null for an identity that may not ask.
    Result<std::shared_ptr<const Json>> sizes(const std::string& location);
    // None for such an identity.
    Result<Quotas> quotas(const std::string& location);
    Result<std::vector<Partition>> partitions();
    Result<std::vector<Partition>> partitions(const std::vector<Json>& computes);
    Result<std::vector<Datastore>> datastores();
    Result<Storage*> storage();
    // The SAS that a datastore gives out lasts an hour, and may not allow deleting. So full access is by key or token.
    enum class Access : std::uint8_t { Read, Full };
    // Any datastore of blobs. It must not outlive this.
    Result<std::unique_ptr<Storage>> open_storage(std::string_view datastore, Access access = Access::Read);
    // For NAME, NAME@latest or NAME:VERSION.
    Result<DataAsset> data_asset(std::string_view reference);
    // The account that has the workspace's own container.
    Result<StorageAccount> storage_account();
    [[nodiscard]] const Session& session() const { return session_; }

    [[nodiscard]] std::string compute_id(std::string_view name) const;
    // For NAME, NAME@latest, NAME:VERSION or an id.
    Result<std::string> environment_id(const std::string& name);
    // Registers the image under a name made from its own, so that two images can never be swapped.
    Result<std::string> environment_of_image(const std::string& image);

    // Sending a job again under the same name does not run it again.
    Result<> put_job(const std::string& name, const Json& body);
    // Succeeds if the job has ended already, or never was.
    Result<> cancel_job(const std::string& name);
    Result<Run> run(const std::string& name);
    Result<std::vector<Run>> unfinished_runs(const std::string& compute);
    Result<std::vector<Run>> runs_since(const std::string& compute, Instant created);
    // Then those two see only the newest runs.
    [[nodiscard]] bool refuses_filters() const { return refuses_filters_; }
    // The end of what the run printed, or else of what the build of its image did, with words that say which.
    Result<std::string> log_tail(const std::string& name, std::string_view experiment);

private:
    friend class Computes;
    friend class Environments;
    friend class History;

    Result<Response> exchange(const std::string& origin, std::string_view method, const std::string& url,
                              const std::string& body = {}) const;
    Result<Json> call(const std::string& origin, std::string_view method, const std::string& url,
                      const std::string& body = {});
    Result<Json> arm(std::string_view method, const std::string& path, const std::string& body = {});
    Result<std::vector<Json>> pages(const std::string& origin, std::string url);
    // `wanted` does what the filter does, should that be refused.
    Result<std::vector<Run>> runs_on(const std::string& compute, const std::string& filter,
                                     const std::function<bool(const Run&)>& wanted);
    Result<std::string> read_log(const std::string& run, std::string_view experiment, std::string_view path);
    [[nodiscard]] std::string arm_url(const std::string& path) const;
    Result<StorageSecret> storage_secret(const Datastore& store, bool may_be_sas);

    std::string subscription_;
    std::string id_;
    Session session_;
    std::string location_;
    std::string storage_id_;
    std::string history_; // the root of run history
    std::string studio_;  // an origin
    std::atomic<bool> refuses_filters_ = false;

    std::mutex mutex_;                                         // for what follows
    std::map<std::string, std::shared_ptr<const Json>> sizes_; // by location
    std::unique_ptr<Storage> storage_;
    std::map<std::string, std::string> images_;
    Quotas quotas_;
    os::Tick quotas_good_until_;
};

} // namespace stint::azure
