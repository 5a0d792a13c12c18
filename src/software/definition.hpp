// What Azure ML can build an image from: a conda file, pip's requirements, or a folder with a Dockerfile.
#pragma once

#include "azure/environments.hpp"

namespace stint::software {

// Stands for a definition that stint has.
inline constexpr std::string_view infiniband_environment = "mpi-infiniband";

struct Definition {
    std::string source;                         // its name, for people
    std::string conda_file;                     // or else
    std::map<std::string, std::string> context; // the files of a Docker build
    std::string dockerfile;                     // among those
    Words stayed;                               // what the folder has beside them

    [[nodiscard]] std::string hash() const;
};

// A list of packages, for conda or pip.
bool is_list(const std::string& given);
// Otherwise it names an environment that the workspace has. A relative path starts from `folder`.
bool is_definition(const std::string& given, const std::string& folder);
Result<Definition> read_definition(const std::string& given, const std::string& folder);
Result<> check_environment_name(const std::string& name);

// Once for each content. With no `name`, it gets one that is made from that.
Result<azure::EnvironmentVersion> register_definition(azure::Workspace& workspace, const Definition& definition,
                                                      const std::string& name = {});

} // namespace stint::software
