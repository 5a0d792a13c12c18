#include "cli/slurm/shared.hpp"

#include "core/saved_text.hpp"
#include "dialects/slurm/layout.hpp"

namespace stint::cli {

bool answered_about_itself(const std::function<bool(std::string_view)>& has, std::string_view usage,
                           std::span<const Option> options) {
    if (has("help")) print(fmt("Usage: {}\n\n{}", usage, dialects::describe_options(options)));
    else if (has("usage")) print(fmt("Usage: {}\n", cut(usage, '\n').head));
    else if (has("version")) print(fmt("slurm {}\n", slurm::slurm_release));
    else return false;
    return true;
}

Result<std::optional<Arguments>> read_arguments(std::string_view usage, std::span<const Option> options,
                                                const Words& words, dialects::Operands operands) {
    std::vector table(options.begin(), options.end());
    for (Option common : {Option{"clusters|cluster", 'M', "NAME", "the cluster to ask"},
                          Option{"verbose", 'v', "", "first list the options that were given"},
                          Option{"version", 'V', "", "show the version"}, Option{"help", 'h', "", "show this"},
                          Option{"usage", 0, "", "show the form of its command line"}}) {
        if (std::ranges::contains(table, common.letter, &Option::letter)) common.letter = 0;
        if (!std::ranges::contains(options, common.names, &Option::names)) table.push_back(common);
    }
    std::size_t failed_word = 0;
    auto parsed = dialects::parse_arguments(table, words, operands, &failed_word);
    if (!parsed) return std::unexpected(refuse_pasted_dash(words[failed_word]).error_or(parsed.error()));
    auto& arguments = *parsed;
    for (const auto& operand : arguments.operands) TRY(refuse_pasted_dash(operand));
    if (answered_about_itself([&](std::string_view name) { return arguments.has(name); }, usage, table))
        return std::nullopt;
    TRY(dialects::refuse_unsupported(table, arguments));
    arguments.command_line = words;
    const auto& command = *arguments.command_line.emplace(arguments.command_line.begin(), cut(usage, ' ').head);
    if (arguments.has("verbose") && !std::ranges::contains(options, "verbose", &Option::names)) {
        Environment values;
        for (const auto& given : arguments.options) values[std::string(given.name)] = given.value.value_or("");
        report_options(command, values);
    }
    return std::move(arguments);
}

void report_options(std::string_view command, const Environment& values) {
    const auto rule = fmt("{0}: {1:-<20} {1:-<20}\n", command, "");
    auto text = fmt("{}: defined options\n{}", command, rule);
    for (const auto& [name, value] : values)
        text += fmt("{}: {:<20}: {}\n", command, name, !value.empty() ? value : name == "verbose" ? "1" : "set");
    print_error(fmt("{}{}{}: end of defined options\n", text, rule, command));
}

int list_field_names(std::span<const slurm::ReportField> fields) {
    Words names;
    for (const auto& field : fields) names.emplace_back(field.name);
    print(slurm::names_in_columns(names));
    return 0;
}

Result<> refuse_pasted_dash(std::string_view word) {
    constexpr std::size_t dash_bytes = 3;
    const auto character = name_typographic_character(word.substr(word.starts_with('-') ? 1 : 0, dash_bytes));
    if (!character) return {};
    return fail(Fault::Input, fmt("'{}' has {}; type it again in plain text", word, *character));
}

Words list_or_variable(const Arguments& arguments, std::string_view name, const char* variable) {
    return arguments.has(name) ? arguments.list(name) : split_list(os::variable(variable).value_or(""));
}

Result<protocol::Home> home_for(const Arguments& arguments) {
    return protocol::Home::from_environment(arguments.list("clusters"));
}

std::optional<JobRef> find_job(const protocol::Home& home, std::string_view name) {
    if (auto ref = slurm::parse_job_ref(name)) return ref;
    const auto [job, step] = cut(name, '.');
    const auto found = protocol::ask(home, protocol::Locate{std::string(job)});
    if (!found) return std::nullopt;
    return slurm::parse_job_ref(to_string(found->id) + std::string(name.substr(job.size())));
}

Result<std::vector<JobRef>> find_jobs(const protocol::Home& home, std::string_view list) {
    std::vector<JobRef> refs;
    for (const auto& name : slurm::split_job_list(list)) {
        const auto ref = find_job(home, name);
        if (!ref) return fail(Fault::Input, "Invalid job id: " + name);
        refs.push_back(*ref);
    }
    return refs;
}

Result<bool> includes_us(const Words& users, std::string_view complaint) {
    bool included = users.empty();
    for (const auto& user : users) {
        // Azure names people by a full name, an address or a GUID, and never by a login name.
        if (user.find_first_of(" @") != std::string::npos || std::ranges::count(user, '-') == 4) continue;
        const auto uid = user == os::current_user().name ? os::current_user().uid : os::find_user(user);
        if (!uid) return fail(Fault::Input, fmt("{}: {}", complaint, user));
        included = included || uid == os::current_user().uid;
    }
    return included;
}

Result<std::vector<protocol::Run>> running_steps(const protocol::Home& home, const std::vector<JobRef>& refs) {
    std::vector<protocol::Run> runs;
    TRY(visit_history(home, {.jobs = refs, .since = os::now()}, [&](protocol::Run& run) {
        std::erase_if(run.steps, [&](const Step& step) {
            const auto names_it = [&](const JobRef& ref) {
                return ref.covers(run.job) && ref.step.value_or(step.id) == step.id;
            };
            return step.ended || (!refs.empty() && std::ranges::none_of(refs, names_it));
        });
        // Slurm lists the script after the numbered steps.
        std::ranges::stable_partition(run.steps, [](const Step& step) { return step.id != StepId::Batch; });
        if (!run.steps.empty()) runs.push_back(std::move(run));
    }));
    return runs;
}

Result<int> iterate(const Arguments& arguments, const std::function<Result<>()>& show) {
    const auto period = parse_number<std::uint32_t>(arguments.value("iterate").value_or("0"));
    if (!period || (*period == 0 && arguments.has("iterate")))
        return fail(Fault::Input, "--iterate=" + arguments.value("iterate").value_or(""));
    while (true) {
        const bool has_titles = !arguments.has("noheader") && !arguments.has("json");
        if (const auto named = arguments.value("clusters"); named && has_titles) print(fmt("CLUSTER: {}\n", *named));
        if ((*period != 0 || arguments.has("long")) && has_titles)
            print(os::local_time_text(os::now(), "%a %b %d %T %Y\n"));
        TRY(show());
        if (*period == 0) return 0;
        print("\n");
        TRY(flush());
        os::pause_for(Seconds(*period));
    }
}

Result<Enclosing> find_running_job(const std::string& name, const Words& clusters) {
    if (!os::variable(protocol::router_variable).value_or("/").starts_with('/'))
        return fail(Fault::System, "on Azure, a step can be started only from the job's first node");
    const auto ref = slurm::parse_job_ref(name);
    if (const auto own = enclosing_job(); own && to_string(own->id) == name) return *own;
    const auto home = TRY(protocol::Home::from_environment(clusters));
    const auto job = ref ? running_job(home, *ref) : fail(Fault::UnknownJob, "");
    if (job) return Enclosing{job->id, TRY(reach_agent(home, *job))};
    if (job.error().fault == Fault::System) return std::unexpected(job.error());
    const auto what = job.error().fault == Fault::AlreadyFinished
                          ? fmt("Slurm job {} has expired", name)
                          : fmt("Unable to confirm allocation for job {}: {}", name, slurm::refusal_text(job.error()));
    return fail(Fault::Input,
                what + '\n' +
                    slurm::bare("srun: Check SLURM_JOB_ID environment variable. Expired or invalid job " + name));
}

} // namespace stint::cli
