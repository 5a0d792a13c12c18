#include "compute/templates.hpp"

#include "azure/computes.hpp"
#include "compute/durations.hpp"
#include "compute/requests.hpp"
#include "compute/schedule_json.hpp"
#include "compute/template_values.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

constexpr std::string_view schemas = "https://schema.management.azure.com/schemas/2019-04-01";

// What one place in a file says, with its expressions not yet worked out.
struct Mention {
    Json name;
    Json schedules;
    Json idle;
};

void find_instances(const Json& value, std::vector<Mention>& found) {
    const auto& details = member(value, "properties.properties");
    if (!member(details, "schedules").is_null()) {
        found.push_back(
            {member(value, "name"), member(details, "schedules"), member(details, "idleTimeBeforeShutdown")});
    } else if (value.is_structured()) {
        for (const auto& inner : value) find_instances(inner, found);
    }
}

bool is_entry(const Json& value) { return !member(value, "cron").is_null() || !member(value, "recurrence").is_null(); }

void find_lists(const Json& value, const std::string& key, std::vector<Mention>& found) {
    if (!member(value, "computeStartStop").is_null() || (value.is_array() && std::ranges::any_of(value, is_entry))) {
        found.push_back({key, value, {}});
    } else if (is_entry(value)) {
        found.push_back({key, Json::array({value}), {}});
    } else if (value.is_structured()) {
        for (const auto& [name, inner] : value.items()) {
            if (!azure::is_among(name, "metadata allowedValues definitions"))
                find_lists(inner, azure::is_among(name, "value defaultValue") ? key : name, found);
        }
    }
}

Result<Mention> choose(const std::vector<Mention>& mentions, const Json& document, const Json& given,
                       const std::string& instance) {
    if (mentions.empty()) return fail(Fault::Input, "it has no computeStartStop schedules");
    const auto says_the_same = [&](const Mention& other) {
        return other.schedules == mentions[0].schedules && other.idle == mentions[0].idle;
    };
    if (std::ranges::all_of(mentions, says_the_same)) return mentions[0];
    Words names;
    for (const auto& mention : mentions) {
        const auto name = TemplateValues(document, given).resolve(mention.name).value_or(mention.name);
        const auto path = name.is_string() ? name.get<std::string>() : "";
        names.push_back(path.substr(path.rfind('/') + 1));
        if (!instance.empty() && same_ignoring_case(names.back(), instance)) return mention;
    }
    return fail(Fault::Input,
                fmt("it has different schedules for {}; name one of those as the instance", join(names, ", ")));
}

} // namespace

Result<Plan> import_plan(const Json& document, const Json& parameters, const std::string& instance, Moment now) {
    const auto& given = member(parameters, "parameters").is_object() ? member(parameters, "parameters") : parameters;
    std::vector<Mention> mentions;
    find_instances(document, mentions);
    if (mentions.empty()) find_lists(document, "", mentions);
    const auto mention = TRY(choose(mentions, document, given, instance));
    TemplateValues values(document, given);
    const auto schedules = TRY(values.resolve(mention.schedules));
    const auto& entries = schedules.is_array() ? schedules : member(schedules, "computeStartStop");
    if (!entries.is_array()) return fail(Fault::Input, "its computeStartStop is missing, or not a list");
    Plan plan;
    for (const auto& entry : entries) {
        const auto schedule = parse_schedule(entry, Source::File);
        if (const auto sound = schedule.and_then([&](const Schedule& one) { return check_meaning(one, now); }); !sound)
            return fail(Fault::Input, fmt("schedule {}: {}", plan.schedules.size() + 1, sound.error().what));
        plan.schedules.push_back(*schedule);
        plan.schedules.back().id.clear();
    }
    const auto idle = TRY(values.resolve(mention.idle));
    const auto idle_text = as_text(idle);
    if (!idle.is_null() && !idle_text.empty()) plan.idle = TRY(parse_idle_shutdown(idle_text));
    return plan;
}

Json parameter_block(const Plan& plan) { return {{"schedules", {{"value", schedules_json(plan)}}}}; }

Json parameter_file(const Plan& plan) {
    return {{"$schema", fmt("{}/deploymentParameters.json#", schemas)},
            {"contentVersion", "1.0.0.0"},
            {"parameters", parameter_block(plan)}};
}

Json deployment_template(const Compute& instance, const std::string& workspace) {
    Json parameters;
    const auto parameter = [&](const std::string& name, const Json& usual) {
        parameters[name] = {{"type", usual.is_string() ? "string" : "object"}, {"defaultValue", usual}};
        return fmt("parameters('{}')", name);
    };
    auto resource = creation_body(instance);
    auto& details = resource["properties"]["properties"];
    details["vmSize"] = fmt("[{}]", parameter("vmSize", instance.size));
    details["schedules"] = fmt("[{}]", parameter("schedules", schedules_json(instance.plan)));
    resource["location"] = fmt("[{}]", parameter("location", instance.location));
    resource["name"] =
        fmt("[concat({}, '/', {})]", parameter("workspaceName", workspace), parameter("computeName", instance.name));
    resource["type"] = "Microsoft.MachineLearningServices/workspaces/computes";
    resource["apiVersion"] = azure::compute_api_version;
    return {{"$schema", fmt("{}/deploymentTemplate.json#", schemas)},
            {"contentVersion", "1.0.0.0"},
            {"parameters", parameters},
            {"resources", Json::array({resource})}};
}

} // namespace stint::compute
