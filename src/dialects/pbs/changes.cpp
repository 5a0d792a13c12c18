#include "dialects/pbs/changes.hpp"

#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/dependencies.hpp"
#include "dialects/pbs/file_names.hpp"
#include "dialects/pbs/limits.hpp"
#include "dialects/pbs/staging.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace stint::pbs {
namespace {

// An option that becomes an attribute as it is.
struct Kept {
    std::string_view option;
    const char* attribute;
    char letter = 'W';
    std::string_view letters; // that its value may have, unless it is n; empty for any text
};

constexpr auto kept_options = std::to_array<Kept>({
    {"join", attribute::join, 'j', "oe"},
    {"keep", attribute::keep, 'k', "oed"},
    {"remove", attribute::remove, 'R', "oe"},
    {"mail-events", "Mail_Points", 'm', "abefjp"},
    {"account", attribute::account},
    {"project", "project"},
    {"checkpoint", "Checkpoint"},
    {"shell", attribute::shell},
    {"sandbox", attribute::sandbox},
    {"stagein", attribute::stage_in},
    {"stageout", attribute::stage_out},
    {"umask", "umask"},
    {"group_list", "group_list"},
    {"release_nodes_on_stageout", "release_nodes_on_stageout"},
    {"tolerate_node_failures", "tolerate_node_failures"},
    {"x", "x"},
});

// These have done their work once a job has started.
constexpr std::string_view start_options = "join keep remove shell sandbox stagein stageout output error begin depend";

bool is_time_limit(std::string_view resource) { return resource.ends_with("walltime"); }

Result<> check_name(const std::string& name, Dialect flavour) {
    const auto is_allowed = [&](char letter) {
        const auto byte = static_cast<unsigned char>(letter);
        return flavour == Dialect::Torque ? byte > ' ' && byte != 0x7F
                                          : std::isalnum(byte) != 0 || std::string_view("-_+.").contains(letter);
    };
    if (!name.empty() && name.size() <= most::name_bytes && std::ranges::all_of(name, is_allowed)) return {};
    return illegal_option('N', name,
                          fmt("a name has up to {} {}", most::name_bytes,
                              flavour == Dialect::Torque ? "bytes, and no blank" : "letters, digits and -_+."));
}

// A job runs as whoever submits it.
Result<> check_user(const std::optional<std::string>& users) {
    for (const auto& user : split_list(users.value_or(""))) {
        if (cut(user, '@').head != os::current_user().name)
            return refuse(Refusal::BadUser, {}, fmt("a job runs as its submitter, not as {}", user));
    }
    return {};
}

Result<> keep_options(event::Update& update, const JobOptions& options) {
    for (const auto& [option, name, letter, letters] : kept_options) {
        const auto value = options.value(option);
        if (!value) continue;
        const bool is_spelt = !value->empty() && value->find_first_not_of(letters) == std::string::npos &&
                              (letter != 'j' || *value == "oe" || *value == "eo");
        if (!letters.empty() && *value != "n" && !is_spelt)
            return illegal_option(letter, *value, fmt("it takes n, or letters of '{}'", letters));
        update.attributes[name] = *value;
    }
    if (const auto sandbox = uppercase(options.value("sandbox").value_or("HOME"));
        sandbox != "HOME" && sandbox != "PRIVATE")
        return refuse(Refusal::IllegalValue, "sandbox", "it is HOME or PRIVATE");
    for (const auto* name : {"stagein", "stageout"}) TRY(check_staging(options.value(name).value_or("")));
    return {};
}

// In the record, which every dialect reads, mail's events are words.
std::string mail_words(std::string_view letters) {
    Words words;
    for (const auto& [letter, word] : {std::pair('b', "BEGIN"), std::pair('e', "END"), std::pair('a', "FAIL"),
                                       std::pair('f', "FAIL"), std::pair('j', "ARRAY_TASKS")}) {
        if (letters.contains(letter)) words.emplace_back(word);
    }
    return join(words, ",");
}

Result<> set_scheduling(event::Update& update, const JobOptions& options, Instant now) {
    if (const auto text = options.value("begin")) {
        update.begin = parse_date(*text, now);
        if (!update.begin) return illegal_option('a', *text, "it takes [[[[CC]YY]MM]DD]hhmm[.SS]");
    }
    if (const auto text = options.value("priority")) {
        const auto priority = parse_number<std::int32_t>(text->substr(text->starts_with('+') ? 1 : 0));
        if (!priority || *priority < -1024 || *priority > 1023)
            return illegal_option('p', *text, "it takes -1024 to 1023");
        update.nice = -*priority;
    }
    if (const auto text = options.value("rerunnable")) {
        if (*text != "y" && *text != "n") return illegal_option('r', *text, "it takes y or n");
        update.requeue = *text == "y" ? Requeue::AlsoAfterNodeFailure : Requeue::Never;
    }
    if (const auto text = options.value("max_run_subjobs")) {
        update.throttle = parse_number<std::uint32_t>(*text);
        if (!update.throttle) return refuse(Refusal::IllegalValue, "max_run_subjobs", "it takes a whole number");
    }
    if (const auto text = options.value("depend")) update.dependencies = TRY(parse_dependencies(*text));
    return {};
}

// A new way of asking for chunks replaces the old one.
ResourceList merged(ResourceList given, ResourceList standing) {
    const auto* const replaced = given.contains("select")  ? "nodes procs ncpus ngpus gpus mem vmem mpiprocs ompthreads"
                                 : given.contains("nodes") ? "select place procs"
                                                           : "";
    for (const auto& name : split_list(replaced, " ")) standing.erase(name);
    given.merge(standing);
    return given;
}

Result<> set_resources(event::Update& update, const JobOptions& options, const JobSpec& spec) {
    if (options.resources.empty()) return {};
    const auto standing = resource_list_of(spec);
    const auto list = merged(options.resources, standing);
    for (const auto& [name, value] : standing) update.attributes[attribute::resource_prefix + name] = "";
    for (const auto& [name, value] : list) update.attributes[attribute::resource_prefix + name] = value;
    const auto names = std::views::keys(options.resources);
    if (std::ranges::any_of(names, is_time_limit)) update.time_limit.emplace(time_limit_of(list));
    if (std::ranges::all_of(names, is_time_limit)) return {};
    const auto selection = TRY(parse_selection(list));
    auto& resources = update.resources.emplace(resources_of(selection));
    resources.visible_gpus = spec.resources.visible_gpus;
    resources.has_default_cpus =
        std::ranges::none_of(split("select nodes ncpus procs", ' '), [&](auto name) { return list.contains(name); });
    // A site defines a resource as it does a feature of its nodes.
    update.constraint = join(selection.site_words, "&");
    return {};
}

} // namespace

Result<event::Update> changes_of(const JobOptions& options, const JobSpec& spec, const dialects::Caller& caller,
                                 Instant now) {
    event::Update update{.name = options.value("name"),
                         .account = options.value("account"),
                         .mail_user = options.value("mail-users"),
                         .mail_events = options.value("mail-events").transform(mail_words)};
    if (update.name) {
        if (update.name->starts_with('=')) update.name->erase(0, 1); // PSI/J writes -N="NAME"
        TRY(check_name(*update.name, options.flavour));
    }
    TRY(check_user(options.value("user")));
    if (options.flavour == Dialect::Torque) TRY(check_user(options.value("project"))); // there -P is a proxy user
    TRY(keep_options(update, options));
    TRY(set_scheduling(update, options, now));
    TRY(set_resources(update, options, spec));
    const auto pattern = [&](const std::string& given) {
        return stream_pattern(given, caller.directory, caller.inheritance.environment, options.flavour);
    };
    update.output = options.value("output").transform(pattern);
    update.error = options.value("error").transform(pattern);
    return update;
}

Result<event::Update> alteration_of(const JobOptions& options, const Job& job, const dialects::Caller& caller,
                                    Instant now) {
    const auto fixed = [&](std::string_view what, std::string_view why) {
        return refuse(Refusal::BadRequest, fmt("{}: {} {}", id_text(job), what, why));
    };
    for (const auto* name : {"umask", "block"}) {
        if (options.has(name)) return fixed(name, "is fixed at submission");
    }
    for (const auto* name : {"container_image", "environment", "experiment", "datamover"}) {
        if (options.resources.contains(name)) return fixed(name, "is fixed at submission");
    }
    auto update = TRY(changes_of(options, job.spec, caller, now));
    for (const auto name : split(start_options, ' ')) {
        if (!options.has(name)) continue;
        if (job.state != State::Pending) return refuse(Refusal::JobIsRunning, fmt("{} {}", name, id_text(job)));
        if (!is_pbs_job(job.spec) && name != "begin" && name != "depend")
            return fixed(name, "can be changed only in a job from qsub");
    }
    if (update.resources && is_pbs_job(job.spec)) {
        const auto hosts = TRY(parse_selection(merged(options.resources, resource_list_of(job.spec)))).hosts;
        if (!hosts.empty() && join(hosts, ",") != job.spec.required_nodes)
            return fixed("host", "is fixed at submission");
        update.resources->exclusive = update.resources->exclusive || job.spec.attributes.contains(attribute::exclusive);
    }
    if (!is_pbs_job(job.spec)) update.attributes.clear(); // they are another dialect's
    return update;
}

} // namespace stint::pbs
