// stint compute sizes.
#include "manage/compute/pool_fleet.hpp"
#include "manage/compute/verbs.hpp"
#include "manage/table.hpp"

namespace stint::manage {
namespace {

struct Offering {
    std::shared_ptr<const Json> sizes;
    azure::Quotas quotas;
};

Result<Offering> offering_in(azure::Workspace& workspace, const std::string& location) {
    auto sizes = TRY(workspace.sizes(location));
    auto quotas = TRY(workspace.quotas(location));
    return Offering{std::move(sizes), std::move(quotas)};
}

Result<Offering> find_offering(const Arguments& arguments) {
    const auto location = arguments.value("location").transform(region_name);
    const auto place = Place::choose(arguments);
    if (location && !arguments.has("clusters") &&
        (!place || !place->has_workspace() || arguments.has("subscription"))) {
        const auto subscription = TRY(Subscription::choose(arguments));
        azure::Workspace region({.subscription = subscription.id}, subscription.resources.session());
        return offering_in(region, *location);
    }
    if (!place) return fail(Fault::System, place.error().what, "choose a cluster with -M, or give --location");
    if (!place->has_workspace()) {
        if (location) return fail(Fault::Usage, "a Batch account has one region, so leave out --location");
        const auto pools = TRY(PoolFleet::at(*place));
        return Offering{pools.sizes, pools.account.quotas};
    }
    const auto fleet = TRY(Fleet::at(*place));
    auto& workspace = *TRY(fleet.discovered());
    return offering_in(workspace, location.value_or(workspace.location()));
}

Result<std::optional<double>> amount_option(const Arguments& arguments, std::string_view name) {
    const auto text = arguments.value(name);
    if (!text) return std::nullopt;
    const auto amount = parse_number<double>(*text).value_or(-1);
    if (amount >= 0 && amount < 1e9) return amount;
    return fail(Fault::Input, fmt("--{} takes a number, not '{}'", name, *text));
}

} // namespace

Result<int> list_sizes(const Arguments& arguments) {
    const auto cpus = TRY(count_option(arguments, "cpus")).value_or(0);
    const auto gpus = TRY(count_option(arguments, "gpus"));
    const auto gibibytes = TRY(amount_option(arguments, "memory")).value_or(0);
    const auto ceiling = TRY(amount_option(arguments, "max-price"));
    const auto offering = TRY(find_offering(arguments));
    const auto& sizes = *offering.sizes;
    if (sizes.is_null())
        return fail(Fault::System, "Azure does not list its sizes to this identity",
                    "ask for the role Reader on the subscription");
    auto kinds = azure::usable_kinds(sizes, arguments.has("spot"));
    std::ranges::sort(kinds, {},
                      [](const MachineKind& kind) { return std::tuple(!kind.hourly, kind.hourly, kind.name); });
    std::vector<std::vector<Json>> rows;
    for (const auto& kind : kinds) {
        const auto left = offering.quotas.cores_left(kind, sizes);
        const auto memory = static_cast<double>(kind.memory.count) / 1024;
        const auto is_named = [&](const std::string& part) { return lowercase(kind.name).contains(lowercase(part)); };
        if (kind.cpus < cpus || memory < gibibytes || kind.gpus < gpus.value_or(0) || (gpus == 0U && kind.gpus != 0) ||
            (ceiling && (!kind.hourly || kind.hourly > Money::dollars(*ceiling))) ||
            (arguments.has("infiniband") && !azure::has_infiniband(kind.name)) ||
            (arguments.has("available") && left.value_or(kind.cpus) < kind.cpus) ||
            (!arguments.operands.empty() && std::ranges::none_of(arguments.operands, is_named)))
            continue;
        rows.push_back({kind.name, kind.cpus,
                        kind.memory.count % 1024 == 0 ? Json(kind.memory.count / 1024) : Json(memory), kind.gpus,
                        azure::has_infiniband(kind.name), money_cell(kind.hourly, format_of(arguments)),
                        left ? Json(*left) : Json(), left ? Json(*left / kind.cpus) : Json()});
    }
    say(TRY(
        format_table(format_of(arguments),
                     {"size", "cpus", "memory_gib", "gpus", "infiniband", "hourly_price", "cpus_left", "nodes_left"},
                     rows, {"cpus", "memory_gib", "gpus", "hourly_price", "cpus_left", "nodes_left"})));
    return 0;
}

} // namespace stint::manage
