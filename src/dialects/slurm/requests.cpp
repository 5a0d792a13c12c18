#include "dialects/slurm/requests.hpp"

#include "core/enum_table.hpp"
#include "dialects/common/exports.hpp"
#include "dialects/common/variable_lists.hpp"
#include "dialects/slurm/cpu_binding.hpp"
#include "dialects/slurm/directives.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

std::unexpected<Error> invalid_gres(std::string advice) {
    return fail(Fault::Input, "Invalid generic resource (gres) specification", std::move(advice));
}

// An absurd request must stay absurd, not wrap round to a small one.
std::uint32_t product(std::uint64_t left, std::uint64_t right) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(left * right, std::numeric_limits<std::uint32_t>::max()));
}

// What a job has whatever --export says: the scheduler's own variables, and what a login would set.
Environment bare_environment(const Environment& caller, bool with_login) {
    auto kept = dialects::own_variables(caller);
    for (const auto& [name, value] : caller) {
        if (name.starts_with("SLURM_")) kept.emplace(name, value);
    }
    if (with_login) kept.merge(dialects::login_variables(caller));
    return kept;
}

// Adds the variables that were asked for by name to `named`.
Result<Inheritance> exported(const JobOptions& options, const Caller& caller, Words* named = nullptr) {
    auto inheritance = dialects::whole_inheritance(caller);
    auto& environment = inheritance.environment;
    if (same_ignoring_case(options.value("propagate").value_or(""), "NONE")) inheritance.limits.clear();
    const auto list = options.value("export").value_or("");
    auto entries = dialects::split_variable_list(list, true);
    const auto says = [&](std::string_view word) {
        return std::erase_if(entries, [&](auto& entry) { return same_ignoring_case(entry, word); }) > 0;
    };
    const bool all = entries.empty() ? !options.has("export-file") : says("ALL");
    const bool nil = says("NIL");
    says("NONE");
    if (const auto file = options.value("export-file")) {
        const auto text = TRY(os::read_file(parse_number<int>(*file) ? "/dev/fd/" + *file : *file, limits::list_bytes));
        std::ranges::move(split_list(text, {"\0", 1}), std::back_inserter(entries));
    }
    if (!all) environment = bare_environment(environment, !nil);
    for (const auto& entry : entries) {
        const auto [name, given] = cut(entry, '=');
        const auto value = given ? std::optional<std::string>(*given) : lookup(caller.inheritance.environment, name);
        if (value) environment[std::string(name)] = *value;
        if (named != nullptr) named->emplace_back(name);
    }
    if (!list.empty() && !same_ignoring_case(list, "ALL")) environment["SLURM_EXPORT_ENV"] = list;
    else environment.erase("SLURM_EXPORT_ENV");
    return inheritance;
}

// The ledger keeps this for good, so the values of variables, which may be secrets, are left out.
std::string submit_line(Words words) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        const bool joined = words[at].starts_with("--export=");
        if (!joined && (at == 0 || words[at - 1] != "--export")) continue;
        words[at] = (joined ? "--export=" : "") +
                    dialects::without_values(joined ? cut(words[at], '=').tail.value_or("") : words[at]);
    }
    return join(words, " ");
}

struct PerTask {
    std::optional<std::uint32_t> cpus;
    std::uint32_t gpus = 0;
};

Result<PerTask> per_task(const JobOptions& options) {
    PerTask each{options.count("cpus-per-task"), options.value("gpus-per-task").and_then(parse_gpu_count).value_or(0)};
    for (const auto& entry : split_list(options.value("tres-per-task").value_or(""))) {
        if (const auto cpus = entry.starts_with("cpu") && entry.size() > 4
                                  ? parse_number<std::uint32_t>(entry.substr(4))
                                  : std::nullopt) {
            if (*cpus == 0) return invalid_gres("a task needs at least one CPU");
            each.cpus = cpus;
        } else if (const auto gpus = parse_gres(entry)) {
            each.gpus = *gpus;
        } else {
            return invalid_gres("--tres-per-task takes cpu=N and gres/gpu=N");
        }
    }
    return each;
}

// We do nothing with it, or with part of it, so it is kept to be passed on.
bool is_for_real_slurm(const JobOptions& options, std::string_view name) {
    const auto value = options.value(name).value_or("");
    return options.sources.at(name).treatment == Treatment::Ignored || name == "gres" || name.starts_with("gpus") ||
           (name == "exclusive" && !value.empty());
}

bool is_on(const JobOptions& options, std::string_view name) { return options.has(name) && options.value(name) != "0"; }

Streams streams_of(const JobOptions& options) {
    auto streams = options.spec.streams;
    streams.append = abbreviates(options.value("open-mode").value_or(""), "append");
    return streams;
}

std::string work_dir_of(const JobOptions& options, const Caller& caller) {
    const auto& given = options.spec.work_dir;
    return given.empty() || given == "." ? caller.directory : os::absolute_path(given, caller.directory);
}

} // namespace

Result<Resources> requested_resources(const JobOptions& options) {
    auto resources = options.spec.resources;
    const auto each = TRY(per_task(options));
    resources.tasks = options.count("ntasks");
    resources.tasks_per_node = options.count("ntasks-per-node");
    resources.cpus_per_task = each.cpus;
    resources.exclusive = options.value("exclusive") == "";
    resources.overcommit = options.has("overcommit");
    resources.exact_nodes = options.has("nodes");

    const auto gres = parse_gres(options.value("gres").value_or(""));
    if (!gres) return invalid_gres("the only generic resource is gpu, as in --gres=gpu:1");
    resources.gpus = *gres;
    for (const auto* name : {"gpus", "gpus-per-node", "gpus-per-socket"}) {
        resources.gpus = std::max(resources.gpus, options.value(name).and_then(parse_gpu_count).value_or(0));
    }
    if (const auto per_gpu = options.count("ntasks-per-gpu")) {
        if (resources.gpus == 0) resources.gpus = ((resources.task_count() - 1) / *per_gpu) + 1;
        if (!resources.tasks) resources.tasks = product(resources.gpus, *per_gpu);
    }
    if (each.gpus != 0 && !resources.tasks && !resources.tasks_per_node)
        resources.tasks = std::max(1U, resources.gpus / each.gpus);
    resources.gpus = std::max(resources.gpus, product(each.gpus, resources.task_count()));
    resources.gpus_in_all = options.has("gpus") || each.gpus != 0;
    resources.least_cpus = std::max(
        {1U, options.count("mincpus").value_or(1), product(resources.gpus, options.count("cpus-per-gpu").value_or(0))});
    if (resources.tasks) resources.nodes = std::min(resources.nodes, *resources.tasks);
    return resources;
}

Result<protocol::Submit> make_submission(const JobOptions& options, const Caller& caller) {
    protocol::Submit submit{.spec = options.spec, .hold = options.has("hold"), .dry_run = options.has("test-only")};
    auto& spec = submit.spec;
    spec.resources = TRY(requested_resources(options));
    spec.resources.visible_gpus = dialects::visible_gpus(caller.inheritance.environment);
    spec.dependencies = TRY(parse_dependencies(options.value("dependency").value_or("")));
    spec.dependencies.cancel_if_impossible = abbreviates(options.value("kill-on-invalid-dep").value_or(""), "yes");
    if (const auto least = options.value("time-min").and_then(parse_time_limit);
        least && spec.time_limit && *least > spec.time_limit) {
        return fail(Fault::Input,
                    "Batch job submission failed: Invalid time-min specification (exceeds job's time or other limits)");
    }
    if (const auto indices = options.value("array").value_or(""); !indices.empty()) {
        auto array = TRY(parse_array(indices));
        submit.tasks = std::move(array.tasks);
        submit.throttle = array.throttle;
    }
    for (const auto& [name, source] : options.sources) {
        if (is_for_real_slurm(options, name)) spec.attributes[fmt("--{}", name)] = options.value(name).value_or("");
    }
    spec.streams = streams_of(options);
    spec.work_dir = work_dir_of(options, caller);
    spec.submit_dir = caller.directory;
    spec.submit_host = caller.host;
    spec.submit_line = submit_line(caller.command_line);
    submit.names_time_limit = options.has("time");
    submit.skips_site_hooks = options.has("no-prolog");
    submit.inheritance = TRY(exported(options, caller, &submit.named_variables));
    // So that the commands in the job mean its cluster.
    if (const auto cluster = options.value("clusters")) submit.inheritance.environment["STINT_CLUSTER"] = *cluster;
    return submit;
}

Result<protocol::StartStep> make_step(const JobOptions& options, const Caller& caller, std::vector<Words> commands,
                                      bool in_job) {
    protocol::StartStep step{.name =
                                 options.has("job-name") ? options.spec.name : os::base_name(commands.front().front()),
                             .commands = std::move(commands)};
    step.resources = TRY(requested_resources(options));
    step.exact = options.has("exact") || (in_job && options.has("exclusive")) || step.resources.cpus_per_task;
    step.overlap = options.has("overlap") || options.has("external-launcher");
    step.resources.overcommit = step.resources.overcommit || options.has("external-launcher");
    step.immediate = options.has("immediate");
    step.kill_on_bad_exit = is_on(options, "kill-on-bad-exit");
    step.keep_task_count = options.has("preserve-env");
    if (in_job) { // otherwise these are the job's own
        step.time_limit = options.spec.time_limit;
        step.warning = options.spec.warning;
    }
    if (is_on(options, "wait")) step.wait_after_first_exit = Seconds(options.count("wait").value_or(0));
    step.streams = streams_of(options);
    step.input_task = parse_number<std::uint32_t>(step.streams.input);
    if (step.input_task) step.streams.input.clear();
    for (auto* name : {&step.streams.input, &step.streams.output, &step.streams.error}) {
        if (same_ignoring_case(*name, "all")) name->clear();
    }
    step.work_dir = work_dir_of(options, caller);
    step.inheritance = TRY(exported(options, caller, &step.named_variables));
    step.task_prolog = options.value("task-prolog").value_or("");
    step.task_epilog = options.value("task-epilog").value_or("");
    step.binding = TRY(parse_cpu_binding(options.value("cpu-bind").value_or("")));
    // Whichever is named, both are offered: a script's choice is its first site's, and may not be this library's.
    if (options.value("mpi") != "none" && !options.has("external-launcher")) {
        step.mpi = options.has("mpi") ? protocol::MpiOffer::OnRequest : protocol::MpiOffer::ByDefault;
        step.world = "stint-" + os::random_word();
    }
    step.gpus_per_task = TRY(per_task(options)).gpus;
    step.required_nodes = options.spec.required_nodes;
    step.excluded_nodes = options.spec.excluded_nodes;
    step.first_node = options.count("relative");
    return step;
}

Result<std::vector<Words>> parse_multi_prog(std::string_view text, std::uint32_t tasks, const Words& extra_arguments) {
    std::vector<Words> commands(tasks);
    for (std::size_t number = 0; const auto line : split(text, '\n')) {
        ++number;
        const auto words = split_directive(line);
        if (words && words->empty()) continue;
        const auto ranks =
            !words ? parse_tasks("") : parse_tasks(words->front() == "*" ? fmt("0-{}", tasks - 1) : words->front());
        if (!words || words->size() < 2 || !ranks || ranks->back() >= tasks) {
            return fail(Fault::Input, fmt("Line {} of configuration file is invalid: {}", number, line));
        }
        for (std::size_t next_offset = 0; const auto rank : ranks->indices()) {
            const auto offset = next_offset++;
            if (!commands[rank].empty()) continue;
            commands[rank].assign(words->begin() + 1, words->end());
            for (auto& word : commands[rank]) {
                if (const auto at = word.find("%t"); at != std::string::npos) word.replace(at, 2, std::to_string(rank));
                if (const auto at = word.find("%o"); at != std::string::npos)
                    word.replace(at, 2, std::to_string(offset));
            }
            commands[rank].insert(commands[rank].end(), extra_arguments.begin(), extra_arguments.end());
        }
    }
    if (const auto missing = std::ranges::find_if(commands, &Words::empty); missing != commands.end()) {
        return fail(Fault::Input,
                    fmt("Configuration file invalid, no record for task id {}", missing - commands.begin()));
    }
    return commands;
}

Words explain_options(const JobOptions& options, const protocol::Accepted& accepted) {
    const auto set_aside = [&](Fault fault, std::string_view name) {
        return std::ranges::any_of(accepted.set_aside, [&](const Error& error) {
            return error.fault == fault && error.what == options.value(name);
        });
    };
    Words lines;
    for (auto [name, source] : options.sources) {
        if (name == "test-only" || name == "verbose") continue;
        std::string why(source.why);
        if (set_aside(name == "constraint" ? Fault::UnknownConstraint : Fault::UnknownNode, name) &&
            (name == "constraint" || name == "nodelist" || name == "exclude")) {
            source.treatment = Treatment::Recorded;
            why = "it means nothing here";
        }
        if (name == "partition" && options.spec.partition != accepted.partition)
            why = "an alias of " + accepted.partition;
        if (name == "datamover" && !accepted.is_for_engine) {
            source.treatment = Treatment::Ignored;
            why = "the job runs where its files are";
        }
        if (name.starts_with("mem") && source.treatment == Treatment::Honoured)
            why = "set aside for the job, and enforced when the node runs short";
        if ((name == "gres" && std::ranges::count(source.spelling, ':') > 1) ||
            (name.starts_with("gpus") && source.spelling.contains(':'))) {
            why = "the GPU's type is ignored";
        }
        if (accepted.is_for_engine && !accepted.rent &&
            (is_for_real_slurm(options, name) || source.treatment == Treatment::Recorded)) {
            source.treatment = Treatment::Honoured;
            why = "passed on to Slurm";
        }
        const Words notes = split_list(source.origin + '\n' + why, "\n");
        static constexpr EnumTable<Treatment> labels{{Treatment::Honoured, "honoured"},
                                                     {Treatment::Recorded, "recorded"},
                                                     {Treatment::Ignored, "ignored"},
                                                     {Treatment::Refused, "refused"}};
        lines.push_back(fmt("{}: {}{}", labels[source.treatment], source.spelling,
                            notes.empty() ? "" : " (" + join(notes, ": ") + ")"));
    }
    std::ranges::sort(lines);
    return lines;
}

} // namespace stint::slurm
