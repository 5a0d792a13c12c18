#include "cli/amlhpc/shared.hpp"

#include "cli/slurm/shared.hpp"

namespace stint::cli::amlhpc_command {
namespace {

Result<std::optional<Job>> locate(const protocol::Home& home, const std::string& name) {
    auto job = protocol::ask(home, protocol::Locate{name});
    if (!job && job.error().fault == Fault::UnknownJob) return std::nullopt;
    return TRY(std::move(job));
}

Result<std::optional<JobRef>> find_one(const protocol::Home& home, const std::string& name) {
    if (auto ref = slurm::parse_job_ref(name)) return TRY(records_of(home, *ref)).empty() ? std::nullopt : ref;
    if (const auto job = TRY(locate(home, name))) return JobRef{.id = job->id};
    const auto stem = name.substr(0, name.rfind('_'));
    if (slurm::parse_job_ref("1" + name.substr(stem.size())) && stem != name) {
        if (const auto job = TRY(locate(home, stem)); job && job->array)
            return find_one(home, to_string(job->array_id) + name.substr(stem.size()));
    }
    // A finished job that was submitted by other means is not known until history has been read as far back.
    for (const auto since : {os::now() - std::chrono::days(7), Instant{}}) {
        TRY(visit_history(home, {.names = {name}, .since = since, .with_steps = false}, [](const auto&) {}));
        if (const auto job = TRY(locate(home, name))) return JobRef{.id = job->id};
    }
    return std::nullopt;
}

} // namespace

void print_help(std::string_view command, const Usage& usage, std::span<const Option> options) {
    print(fmt("Usage: amlhpc {} [OPTIONS] {}\n{}\n\n{}", command, usage.operands, usage.summary,
              dialects::describe_options(options)));
}

Result<std::optional<Arguments>> read_arguments(std::string_view command, const Usage& usage,
                                                std::vector<Option> options, const Words& words) {
    options.push_back({"help", 'h', "", "show this"});
    for (const auto& word : words) TRY(refuse_pasted_dash(word));
    auto arguments = TRY(dialects::parse_arguments(options, words, dialects::Operands::Anywhere));
    if (arguments.has("help")) {
        print_help(command, usage, options);
        return std::nullopt;
    }
    const auto& operands = arguments.operands;
    if (operands.size() < usage.fewest_operands) return fail(Fault::Usage, fmt("{} is required", usage.operands));
    if (operands.size() > usage.most_operands)
        return fail(Fault::Usage, fmt("unrecognized argument '{}'", operands[usage.most_operands]));
    return arguments;
}

Result<std::vector<NamedJob>> find_jobs(const protocol::Home& home, std::string_view command, const Words& names) {
    std::vector<NamedJob> found;
    for (const auto& name : names) {
        if (auto ref = TRY(find_one(home, name))) found.push_back({name, std::move(*ref)});
        else print_error(fmt("{}: job '{}' not found\n", command, name));
    }
    return found;
}

Result<std::vector<Job>> records_of(const protocol::Home& home, const JobRef& ref) {
    std::vector<Job> jobs;
    TRY(visit_history(home, {.jobs = {ref}, .with_steps = false},
                      [&](protocol::Run& run) { jobs.push_back(std::move(run.job)); }));
    return jobs;
}

} // namespace stint::cli::amlhpc_command
