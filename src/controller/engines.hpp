// The engine of this machine, and one for each cluster and identity that has been used. A job is only ever given to
// its own.
#pragma once

#include "controller/config.hpp"
#include "controller/job_table.hpp"
#include "controller/spool.hpp"
#include "engines/remote/remote_engine.hpp"
#include "projects/uploading.hpp"
#include "protocol/home.hpp"

namespace stint::controller {

using engines::remote::RemoteEngine;

// What has gone up for a job to run in.
struct PreparedSoftware {
    std::string environment; // NAME:VERSION
    Software active;
    Words stayed;
};

// The cluster that a command means.
struct Target {
    std::string cluster{local_cluster};
    std::string workspace; // its key; empty for this machine
    bool all = false;
    RemoteEngine* engine = nullptr; // null also if the shell cannot sign in
    std::string declared_mounts;
    std::string home_folder;
    Environment activation; // the shell's variables that name its conda or virtual environment
    PreparedSoftware software;
    projects::Snapshot snapshot; // of the working directory, once it is uploaded
    // The compute instance that the controller is on, and the engine that knows of its schedules.
    std::string host;
    RemoteEngine* host_engine = nullptr;
    bool is_from_node = false; // so it reaches no other cluster's jobs, even by their ids

    [[nodiscard]] bool lists(const Job& job) const { return all || job.spec.cloud.workspace == workspace; }
    [[nodiscard]] bool reaches(const Job& job) const { return !is_from_node || lists(job); }
};

// Opens a cluster with the backend of its service.
Result<std::shared_ptr<engines::remote::Connection>> open_backend(const protocol::Site& site,
                                                                  const engines::remote::Credentials& credentials,
                                                                  const engines::remote::Owner& owner);

class Engines final : engines::remote::Host {
public:
    struct Parts {
        engines::Engine* local = nullptr;
        JobTable* jobs = nullptr;
        const Spool* spool = nullptr;
        const ConfigFile* config = nullptr;
        engines::remote::Opener open = open_backend;
        std::size_t threads = 40;
    };

    Engines(protocol::Home home, Parts parts);

    // Takes up where the last controller left off, once the jobs are loaded.
    Result<> resume();
    // The one for this site's workspace and identity, made if need be.
    RemoteEngine& remote(protocol::Site site);
    [[nodiscard]] RemoteEngine* remote_of(const CloudSpec& spec) const;
    [[nodiscard]] std::vector<RemoteEngine*> remotes() const;
    [[nodiscard]] engines::Engine* of(const JobSpec& spec) const;
    [[nodiscard]] const std::map<EngineKey, engines::Engine*>& all() const { return all_; }
    // What any identity last saw of the workspace.
    [[nodiscard]] const protocol::Site* site(const std::string& workspace) const;
    [[nodiscard]] const Partition* partition_of(const JobSpec& spec) const;
    [[nodiscard]] os::ThreadPool& threads() { return threads_; }
    // Jobs or workers are under way that someone has the credentials to follow.
    [[nodiscard]] bool has_work() const;

    [[nodiscard]] engines::remote::ClusterTerms terms_of(const JobSpec& spec) const override;
    Result<engines::Payload> payload_of(const Job& job) override;
    [[nodiscard]] std::uint32_t umask_of(const Job& job) const override;

private:
    using Jobs = engines::remote::Jobs;

    ledger::Ledger& ledger() override { return parts_.jobs->ledger(); }
    [[nodiscard]] const std::shared_ptr<projects::Index>& index() const override { return index_; }
    [[nodiscard]] const std::string& own_word() const override { return own_word_; }
    [[nodiscard]] engines::remote::StreamLocator stream_locator() const override;
    [[nodiscard]] std::string agent_socket(JobId job) const override { return home_.agent_socket(job); }
    [[nodiscard]] std::string default_partition(const JobSpec& spec) const override;
    protocol::IdRange new_id_range() override;
    [[nodiscard]] Jobs queued_as(std::string_view name) const override;
    [[nodiscard]] Jobs find(const JobRef& ref) const override;
    [[nodiscard]] Jobs earlier_namesakes(const Job& job) const override;
    bool has_failure(JobId array_id) override;
    [[nodiscard]] Words listings_in_use() const override;
    [[nodiscard]] Jobs records(const std::vector<JobId>& ids) const;

    protocol::Home home_;
    Parts parts_;
    std::string own_word_;
    std::shared_ptr<projects::Index> index_;
    os::ThreadPool threads_;
    std::map<EngineKey, std::unique_ptr<RemoteEngine>> remotes_;
    std::map<EngineKey, engines::Engine*> all_;
};

// With the default partition marked, and the cluster's default time limit.
std::vector<Partition> partitions_of(const protocol::Site& site, const ClusterConfig& settings);

} // namespace stint::controller
