// stint compute list, and show.
#include "compute/audit.hpp"
#include "compute/durations.hpp"
#include "compute/firings.hpp"
#include "manage/compute/pool_fleet.hpp"
#include "manage/compute/verbs.hpp"
#include "manage/fleet.hpp"
#include "manage/table.hpp"

namespace stint::manage {
namespace {

const Words columns{"name", "kind", "state", "size", "spot", "nodes", "min_nodes", "max_nodes", "idle", "hourly_price"};

std::vector<Json> row_of(const Compute& compute, std::string_view format) {
    std::vector<Json> row{compute.name, compute.type, compute.state};
    const bool is_cluster = compute.kind == Kind::Cluster;
    if (is_cluster || compute.kind == Kind::Instance) {
        const auto idle = is_cluster ? compute.scale.idle : compute.plan.idle;
        row.insert(row.end(),
                   {compute.size, compute.is_spot, compute.nodes, is_cluster ? Json(compute.scale.least) : Json(),
                    is_cluster ? Json(compute.scale.most) : Json(),
                    idle ? Json(compute::spoken_duration(*idle)) : Json(), money_cell(compute.hourly, format)});
    }
    row.resize(columns.size());
    return row;
}

void say_details(const Compute& compute) {
    const auto line = [](std::string_view label, std::string_view text) {
        if (!text.empty()) say(fmt("{:<14}{}\n", label, text));
    };
    const auto row = row_of(compute, "table");
    for (std::size_t at = 0; at < row.size(); ++at) {
        if (!row[at].is_null()) line(columns[at], row[at].is_string() ? row[at].get<std::string>() : row[at].dump());
    }
    line("provisioning", compute.provisioning);
    line("location", compute.location);
    line("subnet", compute.subnet);
    line("resource_id", compute.resource_id);
    line("uptime", uptime_text(compute, present()));
    for (const auto& schedule : compute.plan.schedules) line("schedule", describe(schedule));
    for (const auto& unreadable : compute.plan.unreadable) line("schedule", "unreadable: " + unreadable.why);
    if (const auto stop = next_stop(compute.plan, present())) line("next_stop", spoken_time(stop->moment, stop->zone));
    if (const auto finding = audit(compute, present())) line("warning", finding->detail);
    for (const auto& error : compute.errors) line("error", error);
}

// Azure's own record, so that `attach --from` and azureml-core can read it, with our columns beside.
Json with_summary(Json record, const Compute& compute) {
    const auto row = row_of(compute, "json");
    for (std::size_t at = 0; at < row.size(); ++at) record[columns[at]] = row[at];
    record["errors"] = compute.errors;
    return record;
}

// These two add the prices.
Result<std::vector<Compute>> all_computes(const Place& place) {
    std::vector<Compute> computes;
    if (place.has_workspace()) {
        auto fleet = TRY(Fleet::at(place));
        computes = TRY(fleet.list());
        for (auto& compute : computes) fleet.look_up_price(compute);
        return computes;
    }
    const auto pools = TRY(PoolFleet::at(place));
    for (const auto& record : TRY(pools.calls().list())) computes.push_back(pools.describe(record));
    return computes;
}

Result<std::pair<Json, Compute>> one_compute(const Place& place, const std::string& name) {
    if (!place.has_workspace()) {
        const auto pools = TRY(PoolFleet::at(place));
        const auto record = TRY(pools.record(name));
        return std::pair(record, pools.describe(record));
    }
    auto fleet = TRY(Fleet::at(place));
    const auto record = TRY(fleet.record(name));
    auto compute = compute::parse_record(record);
    fleet.look_up_price(compute);
    return std::pair(record, compute);
}

} // namespace

Result<int> list_computes(const Arguments& arguments) {
    std::vector<std::vector<Json>> rows;
    for (const auto& compute : TRY(all_computes(TRY(Place::choose(arguments)))))
        rows.push_back(row_of(compute, format_of(arguments)));
    say(TRY(format_table(format_of(arguments), columns, rows)));
    return 0;
}

Result<int> show_compute(const Arguments& arguments) {
    const auto [record, compute] = TRY(one_compute(TRY(Place::choose(arguments)), arguments.operands[0]));
    const auto format = format_of(arguments);
    if (format == "json") say_json(with_summary(record, compute));
    else if (format == "csv") say(TRY(format_table(format, columns, {row_of(compute, format)})));
    else say_details(compute);
    return 0;
}

} // namespace stint::manage
