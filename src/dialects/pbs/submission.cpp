#include "dialects/pbs/submission.hpp"

#include "dialects/common/data_mover.hpp"
#include "dialects/common/directive_words.hpp"
#include "dialects/common/exports.hpp"
#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/changes.hpp"
#include "dialects/pbs/exports.hpp"
#include "dialects/pbs/limits.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"
#include "os/files.hpp"

namespace stint::pbs {
namespace {

Result<std::optional<std::string>> folder_option(const JobOptions& options, std::string_view name, char letter,
                                                 const dialects::Caller& caller) {
    const auto given = options.value(name);
    if (!given) return std::nullopt;
    auto folder = *given == "." ? caller.directory : os::absolute_path(*given, caller.directory);
    if (const auto status = os::status_of(folder); status && S_ISDIR(status->st_mode)) return folder;
    return fail(Fault::Input, fmt("cannot chdir to '{}', which -{} names: there is no such folder", folder, letter));
}

// What a rented node is given is `work_dir`; the job starts there only if it asks to.
Result<> set_folders(JobSpec& spec, const JobOptions& options, const dialects::Caller& caller) {
    const auto start = TRY(folder_option(options, "directory", 'd', caller));
    spec.submit_dir = TRY(folder_option(options, "work-dir", 'w', caller)).value_or(caller.directory);
    spec.work_dir = start.value_or(spec.submit_dir);
    if (start) spec.attributes[attribute::start_in] = *start;
    return {};
}

Result<> set_array(protocol::Submit& submit, const JobOptions& options) {
    const auto range = options.value("range");
    const auto indices = options.value("indices");
    if (range && (indices || options.flavour == Dialect::Torque))
        return illegal_option('J', {}, "Torque's arrays are made by -t, and PBS Pro's by -J");
    if (!range && !indices) return {};
    if (options.has("interactive"))
        return fail(Fault::Input, "interactive and array job submission cannot be used together", {}, 2);
    auto array = TRY(range ? parse_range(*range) : parse_indices(indices.value_or("")));
    if (indices) submit.spec.attributes[attribute::torque_array] = indices_text(array.tasks);
    submit.tasks = std::move(array.tasks);
    submit.throttle = array.throttle;
    return {};
}

Result<> check_combinations(const JobOptions& options) {
    if (options.has("interactive")) {
        for (const auto* name : {"stagein", "stageout"}) {
            if (options.has(name)) return illegal_option('W', {}, fmt("{} is for batch jobs", name));
        }
    } else if (options.has("x11") || options.has("execute")) {
        return fail(Fault::Usage, "-X and -x are for interactive jobs, with -I");
    }
    if (const auto text = options.value("block"); text && !parse_boolean(*text))
        return illegal_option('W', *text, "block is true or false");
    return {};
}

Result<> set_cloud(CloudSpec& cloud, const ResourceList& list) {
    cloud.image = lookup(list, "container_image").value_or("");
    cloud.environment = lookup(list, "environment").value_or("");
    cloud.experiment = lookup(list, "experiment").value_or("");
    if (!cloud.experiment.empty() && !dialects::is_experiment_name(cloud.experiment))
        return refuse(Refusal::IllegalValue, "Resource_List.experiment",
                      fmt("it takes {}", dialects::experiment_names));
    const auto name = lookup(list, "datamover");
    const auto mover = name ? dialects::parse_data_mover(*name) : DataMover::Automatic;
    if (!mover)
        return refuse(Refusal::IllegalValue, "Resource_List.datamover", fmt("it takes {}", dialects::data_mover_names));
    cloud.mover = *mover;
    return {};
}

Result<> add_rest(JobSpec& spec, const JobOptions& options) {
    spec.partition = parse_destination(options.value("queue").value_or("")).queue;
    spec.required_nodes = join(TRY(parse_selection(options.resources)).hosts, ",");
    if (options.has("exclusive")) {
        spec.resources.exclusive = true;
        spec.attributes[attribute::exclusive] = "True";
    }
    auto arguments = dialects::split_directive(options.value("arguments").value_or(""), dialects::Comments::Nowhere);
    if (!arguments) return illegal_option('F', {}, "a quote is left open");
    spec.arguments = std::move(arguments->words);
    // PBS tells of a failure unless it is told not to. Here that takes an address.
    if (options.has("mail-users") && !options.has("mail-events")) spec.mail_events = "FAIL";
    spec.attributes[attribute::file_stem] = spec.name.substr(0, most::name_bytes);
    return {};
}

} // namespace

Result<protocol::Submit> make_submission(const JobOptions& options, const dialects::Caller& caller, std::string name,
                                         Instant now) {
    TRY(check_combinations(options));
    auto exports = TRY(exports_of(options, caller));
    auto& environment = exports.inheritance.environment;
    Job job{.spec = {.name = std::move(name), .submit_host = caller.host, .dialect = options.flavour}};
    job.spec.dependencies.cancel_if_impossible = true;
    job.spec.resources.visible_gpus = dialects::visible_gpus(caller.inheritance.environment);
    TRY(set_folders(job.spec, options, caller));

    // Torque's file names may use the job's variables.
    dialects::Caller as_job{.directory = caller.directory};
    if (options.flavour == Dialect::Torque) {
        as_job.inheritance.environment = environment;
        as_job.inheritance.environment["PBS_O_WORKDIR"] = job.spec.submit_dir;
    }
    const auto changes = TRY(changes_of(options, job.spec, as_job, now));
    protocol::Submit submit{.spec = TRY(advance(std::move(job), changes, now)).spec, .hold = options.has("hold")};
    auto& spec = submit.spec;
    TRY(add_rest(spec, options));
    TRY(set_cloud(spec.cloud, options.resources));
    TRY(set_array(submit, options));
    if (changes.throttle) submit.throttle = *changes.throttle;
    if (spec.attributes.contains(attribute::keep)) spec.attributes[attribute::home] = environment["PBS_O_HOME"];
    if (!exports.named.empty()) spec.attributes[attribute::variables] = join(exports.named, ",");
    // So that the commands in the job mean its cluster.
    if (const auto server = parse_destination(options.value("queue").value_or("")).server; !server.empty())
        environment["STINT_CLUSTER"] = server;
    submit.names_time_limit = spec.time_limit.has_value();
    submit.inheritance = std::move(exports.inheritance);
    submit.named_variables = std::move(exports.named);
    return submit;
}

} // namespace stint::pbs
