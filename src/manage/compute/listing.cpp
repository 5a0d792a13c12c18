// stint compute list, and show.
#include "compute/audit.hpp"
#include "compute/durations.hpp"
#include "compute/firings.hpp"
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

} // namespace

Result<int> list_computes(const Arguments& arguments) {
    auto fleet = TRY(Fleet::open(arguments));
    std::vector<std::vector<Json>> rows;
    for (auto& compute : TRY(fleet.list())) {
        fleet.look_up_price(compute);
        rows.push_back(row_of(compute, format_of(arguments)));
    }
    say(TRY(format_table(format_of(arguments), columns, rows)));
    return 0;
}

Result<int> show_compute(const Arguments& arguments) {
    auto fleet = TRY(Fleet::open(arguments));
    const auto record = TRY(fleet.record(arguments.operands[0]));
    auto compute = compute::parse_record(record);
    fleet.look_up_price(compute);
    const auto format = format_of(arguments);
    if (format == "json") say_json(with_summary(record, compute));
    else if (format == "csv") say(TRY(format_table(format, columns, {row_of(compute, format)})));
    else say_details(compute);
    return 0;
}

} // namespace stint::manage
