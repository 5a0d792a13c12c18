#include "azure/computes.hpp"

#include "azure/json.hpp"
#include "core/enum_table.hpp"

#include <algorithm>

namespace stint::azure {
namespace {

// Each is the only version that is known to have its call.
constexpr std::string_view schedules_version = "2021-03-01-preview";
constexpr std::string_view idle_version = "2021-07-01";
constexpr std::string_view attach_version = "2020-02-02";

struct PowerCall {
    std::string_view path;
    std::string_view under_way; // the states that it leads through and to
};
constexpr EnumTable<PowerAction, PowerCall> power_calls{
    {PowerAction::Start, {"/start?", "Starting Running JobRunning"}},
    {PowerAction::Stop, {"/stop?", "Stopping Stopped"}},
    {PowerAction::Restart, {"/restart?", "Restarting"}}};

Operation operation_of(Response response) { return {std::move(response.operation)}; }

} // namespace

Result<Response> Computes::send(std::string_view method, const std::string& name, std::string_view rest,
                                std::string_view version, const std::string& body) const {
    // Encoding leaves dots alone, and "computes/.." is the workspace itself.
    if (name.find_first_not_of('.') == std::string::npos)
        return fail(Fault::Input, fmt("'{}' cannot name a compute", name));
    const auto& arm = workspace_->session_.cloud.arm;
    return workspace_->exchange(
        arm, method, fmt("{}{}{}api-version={}", arm, workspace_->compute_id(url_encoded(name)), rest, version), body);
}

Result<std::vector<Json>> Computes::list() const {
    const auto& arm = workspace_->session_.cloud.arm;
    return workspace_->pages(arm, fmt("{}{}/computes?api-version={}", arm, workspace_->id(), compute_api_version));
}

Result<Json> Computes::get(const std::string& name) const {
    auto record = parse_json(TRY(send("GET", name, "?", compute_api_version)).body);
    if (!at(record, "properties").is_object())
        return fail(Fault::Unreachable, fmt("Azure answered with no record of {}", name));
    return record;
}

Result<Operation> Computes::put(const std::string& name, const Json& body) const {
    return send("PUT", name, "?", compute_api_version, json_text(body)).transform(operation_of);
}

Result<Operation> Computes::attach(const std::string& name, const Json& body) const {
    return send("PUT", name, "?", attach_version, json_text(body)).transform(operation_of);
}

Result<Operation> Computes::patch(const std::string& name, const Json& body) const {
    return send("PATCH", name, "?", compute_api_version, json_text(body)).transform(operation_of);
}

Result<Operation> Computes::remove(const std::string& name, Removal removal) const {
    const auto query = fmt("?underlyingResourceAction={}&", removal == Removal::Delete ? "Delete" : "Detach");
    const auto asked = send("DELETE", name, query, compute_api_version).transform(operation_of);
    return !asked && asked.error().fault == Fault::Missing ? Operation{} : asked; // the first reply was lost
}

Result<Operation> Computes::power(const std::string& name, PowerAction action) const {
    const auto& call = power_calls[action];
    auto asked = send("POST", name, call.path, compute_api_version).transform(operation_of);
    if (asked || asked.error().fault != Fault::Refused) return asked;
    // What was refused may be a repeat, after a lost reply or someone else's request.
    const auto record = get(name);
    if (record && is_among(text_at(*record, "properties.properties.state"), call.under_way)) return Operation{};
    return asked;
}

Result<> Computes::set_schedules(const std::string& name, const Json& schedules) const {
    TRY(send("POST", name, "/updateSchedules?", schedules_version, json_text(schedules)));
    return {};
}

Result<> Computes::set_idle_shutdown(const std::string& name, const Json& duration) const {
    TRY(send("POST", name, "/updateIdleShutdownSetting?", idle_version,
             json_text({{"idleTimeBeforeShutdown", duration}})));
    return {};
}

Result<Json> Computes::status(const Operation& operation) const {
    return workspace_->call(workspace_->session_.cloud.arm, "GET", operation.url);
}

} // namespace stint::azure
