// The calls on a workspace's environments, and on the images that Azure builds from them.
#pragma once

#include "azure/workspace.hpp"

namespace stint::azure {

struct EnvironmentVersion {
    std::string name;
    std::string version;

    // Absent unless it is NAME:VERSION.
    static std::optional<EnvironmentVersion> parse(std::string_view text);
    [[nodiscard]] std::string text() const { return name + ':' + version; }
};

struct ImageBuild {
    std::string status; // Azure's word
    std::string log;    // empty until it has ended

    [[nodiscard]] bool has_ended() const { return is_among(status, "Succeeded Failed Canceled Error Timeout"); }
};

class Environments {
public:
    explicit Environments(Workspace& workspace) : workspace_(&workspace) {}

    [[nodiscard]] Result<Words> names() const;
    // These two are null if there is none.
    [[nodiscard]] Result<Json> find(const EnvironmentVersion& environment) const;
    [[nodiscard]] Result<Json> find_latest(const std::string& name) const;
    [[nodiscard]] Result<std::string> next_version(const std::string& name) const;
    [[nodiscard]] Result<> put(const EnvironmentVersion& environment, const Json& properties) const;

    // These go as azureml-core does, since Resource Manager says nothing of builds.
    [[nodiscard]] Result<bool> is_built(const EnvironmentVersion& environment) const;
    // Gives where to ask how it goes.
    [[nodiscard]] Result<std::string> start_build(const EnvironmentVersion& environment) const;
    [[nodiscard]] Result<ImageBuild> build_at(const std::string& url) const;

private:
    [[nodiscard]] std::string id_of(const std::string& name) const;
    [[nodiscard]] Result<Json> get(const std::string& path) const;
    [[nodiscard]] Result<Json> on_image(std::string_view method, std::string_view service_version,
                                        const EnvironmentVersion& environment) const;

    Workspace* workspace_;
};

} // namespace stint::azure
