// amlhpc's `deploy` and `container`.
#pragma once

#include "manage/fleet.hpp"

namespace stint::manage::deploy {

Result<int> init(const Arguments& arguments);
Result<int> partition(const Arguments& arguments);
Result<int> config(const Arguments& arguments);
Result<int> check(const Arguments& arguments);
Result<int> validate(const Arguments& arguments);
Result<int> connect(const Arguments& arguments);
Result<int> share(const Arguments& arguments);
Result<int> import_profile(const Arguments& arguments);
Result<int> invite(const Arguments& arguments);
Result<int> uninvite(const Arguments& arguments);

// Registers each folder below `path` that has a Dockerfile, or just the one that is named.
Result<> build_containers(const Arguments& arguments, const std::string& path, const std::optional<std::string>& only);

Result<> add_usual_environment(azure::Workspace& workspace);

// Runs the Azure CLI, for what needs Bicep or the directory of users, and gives its output.
Result<std::string> run_az(const Words& words);

Result<std::string> required(const Arguments& arguments, std::string_view name);

// The same options, for another command.
Words cluster_option(const Arguments& arguments);

} // namespace stint::manage::deploy
