#include "controller/amlhpc_profiles.hpp"

#include "compute/saved_json.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <filesystem>

namespace stint::controller {
namespace {

using azure::Json;

constexpr std::size_t file_bytes = 1U << 20U;

// Null if there is nothing.
Result<Json> read_json(const std::string& path) {
    if (!os::exists(path)) return Json();
    const auto text = TRY(os::read_start(path, file_bytes));
    if (trim(text).empty()) return Json();
    const auto wrong = [&](std::string_view why) {
        return fail(Fault::System, fmt("amlhpc's profiles in {} cannot be read: {}", path, why),
                    "mend the file, or name a cluster with STINT_CLUSTER");
    };
    if (text.size() > file_bytes) return wrong("it is larger than the limit of 1 MiB");
    auto json = compute::parse_saved_json(text);
    if (!json) return wrong(json.error().what);
    if (const auto& clusters = compute::member(*json, "clusters");
        !json->is_object() || (!clusters.is_null() && !clusters.is_object()))
        return wrong("it needs an object \"clusters\"");
    return json;
}

void set_member(Json& object, const std::string& key, Json value) {
    std::erase_if(object.get_ref<Json::object_t&>(),
                  [&](const auto& entry) { return same_ignoring_case(entry.first, key); });
    object[key] = std::move(value);
}

// The path may be a link.
Result<> write_json(const std::string& path, const Json& json) {
    return os::write_file_durably(os::real_path(path), json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

} // namespace

Result<AmlhpcProfiles> AmlhpcProfiles::read(const Environment& variables) {
    const auto home = lookup(variables, "HOME");
    AmlhpcProfiles profiles{lookup(variables, "STINT_AMLHPC_CONFIG")
                                .value_or((home ? *home : os::current_user().home) + "/.amlhpc/config.json")};
    const auto json = TRY(read_json(profiles.path));
    profiles.current = compute::text_member(json, "current");
    for (const auto& [name, profile] : compute::member(json, "clusters").items()) {
        profiles.by_name[name] = {compute::text_member(profile, "subscription"),
                                  compute::text_member(profile, "resource_group"),
                                  compute::text_member(profile, "workspace")};
    }
    return profiles;
}

Result<WorkspaceAddress> AmlhpcProfiles::address_of(const std::string& name) const {
    const auto found = by_name.find(name);
    if (found == by_name.end()) {
        Words names;
        for (const auto& [known, address] : by_name) names.push_back(known);
        return fail(Fault::System,
                    fmt("no cluster profile named '{}'; known profiles: {}", name,
                        names.empty() ? "(none)" : join(names, ", ")),
                    "they are in " + path);
    }
    const auto& address = found->second;
    if (address.subscription.empty() || address.resource_group.empty() || address.workspace.empty())
        return fail(Fault::System,
                    fmt("the profile '{}' in {} needs subscription, resource_group and workspace", name, path));
    return address;
}

Result<> AmlhpcProfiles::make_current(const std::string& name) const {
    TRY(address_of(name));
    auto json = TRY(read_json(path));
    set_member(json, "current", name);
    return write_json(path, json);
}

Result<> AmlhpcProfiles::add(const std::string& name, const WorkspaceAddress& address, bool as_current) const {
    auto json = TRY(read_json(path));
    if (json.is_null()) json = {{"current", nullptr}};
    auto clusters = compute::member(json, "clusters");
    clusters[name] = {{"subscription", address.subscription},
                      {"resource_group", address.resource_group},
                      {"workspace", address.workspace}};
    set_member(json, "clusters", clusters);
    if (as_current) set_member(json, "current", name);
    TRY(os::make_directories(os::parent_directory(path), 0700));
    return write_json(path, json);
}

} // namespace stint::controller
