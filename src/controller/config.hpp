#pragma once

#include "azure/identity.hpp"
#include "core/cluster.hpp"
#include "engines/local/machine.hpp"

#include <map>

namespace stint::controller {

// As an alias, it stands for every partition that has none of its own.
inline constexpr std::string_view catch_all = "*";

struct ClusterConfig {
    std::map<std::string, std::string, std::less<>> aliases;
    Words accounts;
    std::string prolog; // paths
    std::string epilog;
    Seconds kill_wait{30};
    Seconds requeue_delay{10};
    engines::local::MachineSettings machine;
    Metering metering;
    std::optional<double> pue;
    std::optional<double> emissions_factor; // g CO2e/kWh
    std::string prices;                     // a path
    std::string notify;                     // a shell command or a URL
    // For any but this machine.
    std::optional<WorkspaceAddress> address;
    std::optional<azure::SignIn> sign_in;
    std::string default_partition;
    std::string environment;
    std::optional<JobIdentity> job_identity;
    std::optional<Seconds> default_time = std::chrono::days(1); // so that a forgotten job stops costing
    std::optional<Money> max_cost;
    std::optional<Money> budget;            // for a month
    std::optional<Seconds> keep_warm;       // absent for the backend's own; zero turns it off
    DataMover data_mover = DataMover::Sync; // for a job that names none, and is on no share
    std::vector<Mount> mounts;
    // For a Slurm cluster: paths.
    std::string slurm_commands;
    std::string slurm_conf;
    std::string shared_folder;

    [[nodiscard]] std::string folder_in(const std::string& state, const std::string& name) const {
        return shared_folder.empty() ? fmt("{}/clusters/{}", state, name) : shared_folder;
    }
};

struct Config {
    std::string default_cluster;
    std::string notify;                 // for a cluster that has none of its own
    std::chrono::days keep_details{90}; // scripts and profiles, after a job has ended
    std::map<std::string, ClusterConfig, std::less<>> clusters;

    [[nodiscard]] bool has(std::string_view name) const { return name == local_cluster || clusters.contains(name); }
    // The defaults, for a cluster that is not in the file.
    [[nodiscard]] const ClusterConfig& of(std::string_view name) const;
};

// Can it be a bare key in the file, and one word in a list?
bool is_cluster_name(std::string_view name);

// `path` names the file in errors, and is where relative paths start.
Result<Config> parse_config(std::string_view saved, const std::string& path);

// The config file, read again whenever it has changed. A missing file is an empty one.
class ConfigFile {
public:
    explicit ConfigFile(std::string path) : path_(std::move(path)) {}

    // True if there are new settings. A bad file leaves the last good ones in force.
    bool refresh();
    [[nodiscard]] const Config& settings() const { return settings_; }
    [[nodiscard]] const ClusterConfig& of(const JobSpec& spec) const { return settings_.of(spec.cluster); }
    [[nodiscard]] const Result<>& health() const { return health_; }
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
    std::optional<std::string> text_;
    Config settings_;
    Result<> health_;
};

} // namespace stint::controller
