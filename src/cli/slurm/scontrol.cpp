#include "cli/slurm/scontrol_show.hpp"
#include "dialects/slurm/update.hpp"
#include "os/files.hpp"

#include "cli/slurm/json_output.hpp"
#include <ranges>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view scontrol_usage =
    "scontrol [OPTIONS] COMMAND\n"
    "  show job|step|partition|node|config [NAME]\n"
    "  show hostnames|hostlist|hostlistsorted [LIST]\n"
    "  hold|uhold|release|requeue|requeuehold|suspend|resume JOBS\n"
    "  update JobId=JOBS KEY=VALUE...     as in TimeLimit=+30, Dependency=, StartTime=now\n"
    "  update NodeName=NODES State=DRAIN Reason=TEXT | State=RESUME\n"
    "  top JOBS                                put pending jobs first\n"
    "  write batch_script JOB [FILE|-]\n"
    "  ping";
constexpr auto scontrol_options = std::to_array<Option>({
    {"oneliner", 'o', "", "one line for each record"},
    {"details", 'd', "", "also the CPUs and GPUs that a job has"},
    {"quiet", 'Q', "", "say nothing of what is not found"},
    json_option,
    {"all", 'a', "", nothing_hidden, Effect::None},
    {"hide", 0, "", nothing_hidden, Effect::None},
    {"federation", 0, "", no_federation, Effect::None},
    {"local", 0, "", no_federation, Effect::None},
    {"sibling", 0, "", no_federation, Effect::None},
    {"future", 'F', "", "nodes that are not rented yet are always listed", Effect::None},
    {"uid", 'u', "USER", "it acts as the user who runs it", Effect::Refused},
    yaml_option,
});

using Operands = std::span<const std::string>;

// `7,8`, `JobId=7` or `JobName=train`
Result<Words> named_jobs(const protocol::Home& home, Operands operands) {
    Words names;
    for (const auto& operand : operands) {
        const auto [key, value] = cut(operand, '=');
        if (value && (same_ignoring_case(key, "name") || same_ignoring_case(key, "jobname"))) {
            TRY(visit_jobs(home, {}, [&](const Job& job) {
                if (job.spec.name == value) names.push_back(slurm::job_label(job));
            }));
        } else {
            std::ranges::move(slurm::split_job_list(value.value_or(key)), std::back_inserter(names));
        }
    }
    return names;
}

Result<int> change(const Arguments& arguments, Operands operands, const Event& event) {
    const auto home = TRY(home_for(arguments));
    const auto names = TRY(named_jobs(home, operands));
    protocol::Control request{.action = event};
    for (const auto& name : names) request.jobs.push_back(find_job(home, name).value_or(JobRef{}));
    const auto refusals = TRY(control_jobs(home, request)).by_job;
    const bool is_hold = std::holds_alternative<event::Hold>(event) || std::holds_alternative<event::Release>(event);
    const bool is_edit = is_hold || std::holds_alternative<event::Update>(event);
    int status = 0;
    for (std::size_t at = 0; at < refusals.size(); ++at) {
        const auto& refusal = refusals[at];
        if (!refusal) continue;
        if (refusal->fault == Fault::System) return std::unexpected(*refusal);
        const auto text = is_edit && refusal->fault == Fault::AlreadyFinished ? "Job has already finished"
                                                                              : slurm::refusal_text(*refusal);
        print_error(fmt("{} for job {}\n{}", text, names[at], is_hold ? fmt("slurm_suspend error: {}\n", text) : ""));
        if (is_edit) advise("scontrol", refusal->advice.empty() ? refusal->what : refusal->advice);
        status = 1;
    }
    return status;
}

template <auto Happening> Result<int> cause(Operands operands, const Arguments& arguments) {
    return change(arguments, operands, Happening);
}

Result<int> hold(Operands operands, const Arguments& arguments) {
    return change(arguments, operands, event::Hold{getuid() == 0 ? Reason::HeldByAdmin : Reason::HeldByUser});
}

Result<int> update_nodes(Operands operands, const Arguments& arguments) {
    const auto request = TRY(slurm::parse_node_update(operands));
    const auto done = protocol::ask(TRY(home_for(arguments)), request);
    if (done) return 0;
    if (done.error().fault == Fault::System) return std::unexpected(done.error());
    return fail(Fault::Verbatim, "slurm_update error: " + slurm::refusal_text(done.error()), done.error().advice);
}

// Jobs go in order of their niceness, so these get less of it than any other has.
Result<int> top(Operands operands, const Arguments& arguments) {
    const auto home = TRY(home_for(arguments));
    std::int64_t least = 0;
    TRY(visit_jobs(home, {}, [&](const Job& job) { least = std::min<std::int64_t>(least, job.spec.nice); }));
    int status = 0;
    for (const auto& name : std::views::reverse(TRY(named_jobs(home, operands)))) {
        const auto jobs = list_jobs(home, {{find_job(home, name).value_or(JobRef{})}}).value_or(std::vector<Job>{});
        if (!jobs.empty() && !std::ranges::contains(jobs, State::Pending, &Job::state))
            return fail(Fault::Verbatim, fmt("{} for job {}", slurm::refusal_text({Fault::NotPending}), name));
        const event::Update first{.nice = static_cast<std::int32_t>(std::max<std::int64_t>(--least, INT32_MIN))};
        status = std::max(status, TRY(change(arguments, {&name, 1}, first)));
    }
    return status;
}

Result<int> update(Operands operands, const Arguments& arguments) {
    if (slurm::is_node_update(operands)) return update_nodes(operands, arguments);
    const auto [jobs, changes, held] = TRY(slurm::parse_update(operands, os::now()));
    const int status = TRY(change(arguments, {&jobs, 1}, changes));
    if (status != 0 || !held) return status;
    return *held ? hold({&jobs, 1}, arguments) : change(arguments, {&jobs, 1}, event::Release{});
}

Result<int> write_script(Operands operands, const Arguments& arguments) {
    if (!abbreviates(operands[0], "batch_script", 5) || operands.size() < 2)
        return fail(Fault::Verbatim, "usage: scontrol write batch_script JOB [FILE|-]");
    const auto home = TRY(home_for(arguments));
    std::optional<JobId> array_id;
    TRY(visit_history(home, {.jobs = {find_job(home, operands[1]).value_or(JobRef{})}, .with_steps = false},
                      [&](const protocol::Run& run) {
                          if (run.job.spec.is_batch()) array_id = run.job.array_id;
                      }));
    if (!array_id) return fail(Fault::Verbatim, "job script retrieval failed: Invalid job id specified");
    const auto script = TRY(protocol::ask(home, protocol::GetScript{*array_id})).text;
    if (script.empty()) return fail(Fault::System, "the job's script is no longer kept; see keep_days in the config");
    const auto file = operands.size() > 2 ? operands[2] : fmt("slurm-{}.sh", operands[1]);
    if (file != "-") TRY(os::write_file(file, script, 0666));
    print(file == "-" ? script : fmt("batch script for job {} written to {}\n", operands[1], file));
    return 0;
}

Result<int> ping(Operands, const Arguments& arguments) {
    TRY(protocol::ask(TRY(home_for(arguments)), protocol::Status{}));
    print(fmt("Slurmctld(primary) at {} is UP\n", os::host_name()));
    return 0;
}

struct Keyword {
    std::string_view name;
    std::size_t shortest = 0;
    Result<int> (*run)(Operands, const Arguments&) = nullptr;
    bool needs_operands = true;
};

constexpr auto keywords = std::to_array<Keyword>({
    {"show", 3, scontrol_show},
    {"hold", 4, hold},
    {"uhold", 5, cause<event::Hold{}>},
    {"release", 3, cause<event::Release{}>},
    {"requeue", 3, cause<event::Requeue{}>},
    {"requeuehold", 8, cause<event::Requeue{.hold = true}>},
    {"suspend", 2, cause<event::Suspend{}>},
    {"resume", 3, cause<event::Resume{}>},
    {"update", 1, update},
    {"top", 3, top},
    {"write", 2, write_script},
    {"ping", 3, ping, false},
    {"version", 4, [](Operands, const Arguments&) { return scontrol({"--version"}); }, false},
    {"help", 2, [](Operands, const Arguments&) { return scontrol({"--help"}); }, false},
});

} // namespace

Result<int> scontrol(const Words& words) {
    const auto arguments = TRY(read_arguments(scontrol_usage, scontrol_options, words));
    if (!arguments) return 0;
    const Operands operands = arguments->operands;
    if (TRY(answered_about_parsers(*arguments))) return 0;
    if (operands.empty()) return fail(Fault::Usage, "no command given");
    const auto* const keyword = std::ranges::find_if(
        keywords, [&](const Keyword& known) { return abbreviates(operands[0], known.name, known.shortest); });
    if (keyword == keywords.end()) return fail(Fault::Verbatim, "invalid keyword: " + operands[0]);
    if (keyword->needs_operands && operands.size() < 2)
        return fail(Fault::Verbatim, "too few arguments for keyword:" + operands[0]);
    if (arguments->has("json") && keyword->name != "show") return fail(Fault::Input, "--json goes only with show");
    return keyword->run(operands.subspan(1), *arguments);
}

} // namespace stint::cli
