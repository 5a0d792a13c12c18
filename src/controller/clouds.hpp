#pragma once

#include "controller/config.hpp"
#include "engines/remote/remote_engine.hpp"

namespace stint::controller {

using engines::remote::RemoteEngine;

// The cluster that a command means.
struct Target {
    std::string cluster{local_cluster};
    std::string workspace; // its key; empty for this machine
    bool all = false;
    RemoteEngine* engine = nullptr; // null also if the shell cannot sign in
    std::string declared_mounts;
    std::string home_folder;
    projects::Snapshot snapshot; // of the working directory, once it is uploaded
    // The compute instance that the controller is on, and the engine that knows of its schedules.
    std::string host;
    RemoteEngine* host_engine = nullptr;

    [[nodiscard]] bool lists(const Job& job) const { return all || job.spec.cloud.workspace == workspace; }
};

// An engine for each cluster and identity that has been used. A job is only ever given to its own.
class Clouds {
public:
    void open(engines::remote::Base base) { base_ = std::move(base); }
    // The one for this site's workspace and identity, made if need be.
    RemoteEngine& engine(protocol::Site site);
    [[nodiscard]] RemoteEngine* engine_of(const CloudSpec& spec) const;
    // What any identity last saw of the workspace.
    [[nodiscard]] const protocol::Site* site(const std::string& workspace) const;
    [[nodiscard]] const Partition* partition_of(const JobSpec& spec) const;
    [[nodiscard]] std::vector<RemoteEngine*> engines() const;
    [[nodiscard]] os::ThreadPool& threads() { return threads_; }

    // Jobs are under way that someone has the credentials to follow.
    [[nodiscard]] bool has_work() const;

private:
    static constexpr std::size_t most_threads = 40;

    engines::remote::Base base_;
    os::ThreadPool threads_{most_threads};
    std::map<std::pair<std::string, std::string>, std::unique_ptr<RemoteEngine>> engines_;
};

// With the default partition marked, and the cluster's default time limit.
std::vector<Partition> partitions_of(const protocol::Site& site, const ClusterConfig& settings);

} // namespace stint::controller
