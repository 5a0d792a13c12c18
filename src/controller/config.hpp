#pragma once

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
};

// `path` names the file in errors, and is where relative paths start.
Result<ClusterConfig> parse_config(std::string_view text, const std::string& path);

// The config file, read again whenever it has changed. A missing file is an empty one.
class ConfigFile {
public:
    explicit ConfigFile(std::string path) : path_(std::move(path)) {}

    // True if there are new settings. A bad file leaves the last good ones in force.
    bool refresh();
    [[nodiscard]] const ClusterConfig& settings() const { return settings_; }
    [[nodiscard]] const Result<>& health() const { return health_; }
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
    std::optional<std::string> text_;
    ClusterConfig settings_;
    Result<> health_;
};

} // namespace stint::controller
