#include "compute/record.hpp"

#include "azure/http.hpp"
#include "azure/json.hpp"
#include "compute/durations.hpp"
#include "compute/schedule_json.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

using azure::at;
using azure::count_at;
using azure::is_among;
using azure::text_at;

void collect_messages(const Json& error, Words& messages) {
    if (error.is_array()) {
        for (const auto& one : error) collect_messages(one, messages);
    }
    if (!error.is_object()) return;
    const auto code = text_at(error, "code");
    const auto message = azure::safe_line(text_at(error, "message"));
    const auto text = code.empty() || code == "UserError" ? message
                      : message.empty()                   ? code
                                                          : fmt("{}: {}", code, message);
    if (!text.empty() && !std::ranges::contains(messages, text)) messages.push_back(text);
    for (const auto* key : {"error", "details"}) collect_messages(at(error, key), messages);
}

void read_cluster(Compute& cluster, const Json& details) {
    cluster.scale = {count_at(details, "scaleSettings.minNodeCount"), count_at(details, "scaleSettings.maxNodeCount"),
                     parse_duration(text_at(details, "scaleSettings.nodeIdleTimeBeforeScaleDown"))};
    cluster.nodes = count_at(details, "currentNodeCount");
    cluster.idle_nodes = count_at(details, "nodeStateCounts.idleNodeCount");
    const auto allocation = text_at(details, "allocationState");
    if (is_among(cluster.provisioning, "Succeeded") && !allocation.empty()) cluster.state = allocation;
}

void read_instance(Compute& instance, const Json& details) {
    if (const auto state = text_at(details, "state"); !state.empty()) instance.state = state;
    instance.nodes = instance.is_in("Stopped CreateFailed Failed Canceled") ? 0 : 1;
    instance.plan = parse_plan(details);
    const auto& last = at(details, "lastOperation");
    instance.last_operation_failed = lowercase(text_at(last, "operationStatus")).ends_with("failed");
    if (instance.nodes != 0 && is_among(text_at(last, "operationName"), "Create Start Restart Reimage"))
        instance.running_since = azure::parse_timestamp(text_at(last, "operationTime")).transform(to_moment);
}

} // namespace

bool Compute::is_changing() const {
    return is_among(provisioning, "Creating Updating Deleting") ||
           is_in("Creating Deleting Restarting SettingUp Starting Stopping UserSettingUp");
}

std::optional<Money> Compute::cost_of(std::uint32_t count, Seconds time) const {
    const auto hours = in_hours(time);
    return hourly.transform(
        [&](Money price) { return Money{std::llround(static_cast<double>(price.millionths) * count * hours)}; });
}

Words error_messages(const Json& errors) {
    Words messages;
    collect_messages(errors, messages);
    return messages;
}

Compute parse_record(const Json& record) {
    const auto& properties = at(record, "properties");
    const auto& details = at(properties, "properties");
    Compute compute{.name = text_at(record, "name"),
                    .type = text_at(properties, "computeType"),
                    .location = text_at(properties, "computeLocation"),
                    .provisioning = text_at(properties, "provisioningState"),
                    .state = text_at(properties, "provisioningState"),
                    .errors =
                        error_messages(Json::array({at(properties, "provisioningErrors"), at(details, "errors")})),
                    .size = text_at(details, "vmSize"),
                    .is_spot = is_among(text_at(details, "vmPriority"), "LowPriority Spot"),
                    .subnet = text_at(details, "subnet.id"),
                    .is_attached = at(properties, "isAttachedCompute") == true,
                    .resource_id = text_at(properties, "resourceId")};
    if (compute.location.empty()) compute.location = text_at(record, "location");
    if (is_among(compute.type, "AmlCompute")) {
        std::tie(compute.kind, compute.type) = std::pair(Kind::Cluster, "cluster");
        read_cluster(compute, details);
    } else if (is_among(compute.type, "ComputeInstance")) {
        std::tie(compute.kind, compute.type) = std::pair(Kind::Instance, "instance");
        read_instance(compute, details);
    } else if (is_among(compute.type, "Batch")) {
        std::tie(compute.kind, compute.type, compute.is_attached) = std::tuple(Kind::Batch, "batch", true);
    }
    return compute;
}

} // namespace stint::compute
