#include "manage/fleet.hpp"

#include "compute/saved_json.hpp"
#include "os/files.hpp"

#include "os/host.hpp"
#include <algorithm>
#include <unistd.h>

namespace stint::manage {
namespace {

// Resource Manager's own limit for a template.
constexpr std::size_t file_bytes = 4U << 20U;

} // namespace

compute::Moment present() { return compute::to_moment(os::now()); }

Result<Fleet> Fleet::open(const Arguments& arguments) { return at(TRY(Place::choose(arguments))); }

Result<Fleet> Fleet::at(const Place& place) {
    if (!place.has_workspace())
        return fail(Fault::System, fmt("the cluster {} is not an Azure ML workspace", place.cluster),
                    "choose one with -M");
    return Fleet(place.address, TRY(azure::Workspace::address(place.address, place.identity)));
}

Result<azure::Workspace*> Fleet::discovered() const {
    TRY(workspace_->discover());
    return workspace_.get();
}

Result<std::vector<Compute>> Fleet::list() const {
    std::vector<Compute> computes;
    for (const auto& record : TRY(calls().list())) computes.push_back(compute::parse_record(record));
    std::ranges::sort(computes, {}, &Compute::name);
    return computes;
}

Result<Json> Fleet::find_record(const std::string& name) const {
    auto record = calls().get(name);
    if (record || record.error().fault != Fault::Missing) return record;
    TRY(discovered()); // or it is the workspace that is missing
    return Json();
}

Result<std::optional<Compute>> Fleet::find(const std::string& name) const {
    const auto record = TRY(find_record(name));
    return record.is_null() ? std::nullopt : std::optional(compute::parse_record(record));
}

Result<Json> Fleet::record(const std::string& name) const {
    auto record = TRY(find_record(name));
    if (!record.is_null()) return record;
    return fail(Fault::System, fmt("the workspace {} has no compute '{}'", address_.workspace, name),
                "see 'stint compute list'");
}

Result<Compute> Fleet::get(const std::string& name) const { return compute::parse_record(TRY(record(name))); }

Result<Compute> Fleet::instance(const std::string& name) const {
    auto found = TRY(get(name));
    if (found.kind == Kind::Instance) return found;
    return fail(Fault::System, fmt("{} is not a compute instance, but of the type {}", found.name, found.type),
                found.kind == Kind::Cluster ? "a cluster's nodes come and go with its jobs; see 'stint compute update'"
                                            : "");
}

Result<std::vector<Compute>> Fleet::instances(const Words& names) const {
    auto found = names.empty() ? TRY(list()) : std::vector<Compute>{};
    std::erase_if(found, [](const Compute& compute) { return compute.kind != Kind::Instance; });
    for (const auto& name : names) {
        auto one = TRY(instance(name));
        if (!std::ranges::contains(found, one.name, &Compute::name)) found.push_back(std::move(one));
    }
    return found;
}

void Fleet::look_up_price(Compute& compute) {
    if (compute.size.empty() || prices_failed_) return;
    const auto sizes = workspace_->sizes(compute.location);
    if (!sizes) {
        prices_failed_ = true;
        return remark(fmt("stint: warning: prices are not known: {}", sizes.error().what));
    }
    auto kind = azure::kind_of(compute.size, compute.is_spot, **sizes);
    compute.size = std::move(kind.name);
    compute.hourly = kind.hourly;
}

Result<Json> read_json_file(const std::string& path) {
    const auto bytes = TRY(path == "-" ? os::read_all(STDIN_FILENO, file_bytes) : os::read_start(path, file_bytes));
    if (bytes.size() > file_bytes) return fail(Fault::Input, fmt("{} is larger than the limit of 4 MiB", path));
    return about(path, compute::parse_saved_json(bytes));
}

} // namespace stint::manage
