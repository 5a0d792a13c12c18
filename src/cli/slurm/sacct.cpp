#include "cli/slurm/json_output.hpp"
#include "cli/slurm/shared.hpp"
#include "core/host_list.hpp"
#include "core/limits.hpp"
#include "dialects/slurm/account_fields.hpp"
#include "dialects/slurm/layout.hpp"
#include "dialects/slurm/times.hpp"

namespace stint::cli {
namespace {

constexpr std::string_view sacct_usage =
    "sacct [OPTIONS]\nReports on jobs and their steps: today's, unless jobs or times are given.";
constexpr auto sacct_options = std::to_array<Option>({
    {"accounts", 'A', "NAMES", "only jobs of these accounts"},
    {"allocations", 'X', "", "leave out the steps"},
    {"array", 0, "", "one row for each pending array task"},
    {"batch-script", 'B', "", "print the jobs' scripts"},
    {"brief", 'b', "", "only the id, state and exit code"},
    {"constraints", 'C', "FEATURES", "only jobs with these constraints"},
    {"delimiter", 0, "TEXT", "what separates parsable fields"},
    {"duplicates", 'D', "", "also the earlier runs of requeued jobs"},
    {"endtime", 'E', "TIME", "the end of the time window"},
    {"expand-patterns", 0, "", "fill in the names of output files"},
    {"format|fields", 'o', "FIELDS", "as in JobID,State%20,MaxRSS"},
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "JOBS", "only these jobs or steps"},
    {"long", 'l', "", "show usage too"},
    {"name", 0, "NAMES", "only jobs of these names"},
    {"ncpus", 'I', "N[-MAX]", "only jobs with this many CPUs"},
    {"nnodes", 'i', "N[-MAX]", "only jobs with this many nodes"},
    {"noconvert", 0, "", "keep sizes in their own units"},
    {"nodelist", 'N', "NODES", "only jobs on these nodes"},
    {"noheader", 'n', "", "leave out the titles"},
    {"parsable", 'p', "", "end each field with |"},
    {"parsable2", 'P', "", "separate fields with |"},
    {"partition", 'r', "NAMES", "only jobs in these partitions"},
    {"qos", 'q', "NAMES", "only jobs of these qualities of service"},
    {"starttime", 'S', "TIME", "the start of the time window"},
    {"state", 's', "STATES", "only jobs in these states during the window"},
    {"timelimit-max", 'K', "LIMIT", "only jobs with at most this time limit"},
    {"timelimit-min", 'k', "LIMIT", "only jobs with this time limit, or up to -K"},
    {"truncate", 'T', "", "cut jobs' times to the window"},
    {"units", 0, "K|M|G|T|P", "show sizes in this unit"},
    {"user|uid", 'u', "USERS", "only these users' jobs"},
    {"wckeys", 'W', "KEYS", "only jobs with these workload keys"},
    {"allclusters", 'L', "", "the jobs of every cluster"},
    {"allusers", 'a', "", "in a workspace, other people's jobs too"},
    {"group|gid", 'g', "GROUPS", "only these groups' jobs"},
    {"helpstate", 0, "", "list the states"},
    {"reason", 'R', "REASONS", "only jobs that wait, or last waited, for these reasons"},
    json_option,
    {"completion", 'c', "", "there is one record of jobs", Effect::None},
    {"federation", 0, "", no_federation, Effect::None},
    {"local", 0, "", no_federation, Effect::None},
    {"use-local-uid", 0, "", "names are always this machine's", Effect::None},
    {"whole-hetjob", 0, "[yes|no]", "there are no heterogeneous jobs", Effect::None},
    {"associations", 'x', "IDS", "associations have no ids; use --accounts", Effect::Refused},
    {"env-vars", 0, "", "a job's variables are not kept", Effect::Refused},
    {"file", 'f', "FILE", "there is no file of completed jobs", Effect::Refused},
    {"flags", 'F', "FLAGS", "how a job was scheduled is not kept", Effect::Refused},
    yaml_option,
});

constexpr std::string_view long_format = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,"
                                         "AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,"
                                         "MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,"
                                         "NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,"
                                         "ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,"
                                         "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,"
                                         "MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES,"
                                         "AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,"
                                         "TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,"
                                         "TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,"
                                         "TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

struct Bounds {
    std::uint64_t least = 0;
    std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
    [[nodiscard]] bool has(std::uint64_t value) const { return least <= value && value <= most; }
};

struct AccountSelection {
    std::vector<JobRef> jobs;
    std::optional<std::vector<State>> states;
    Instant from;
    Instant to; // the end of the last second that was asked for
    bool ours = true;
    Words users;
    Bounds cpus, node_counts, minutes; // NOLINT(readability-isolate-declaration)
    Words accounts, partitions, qualities, wckeys, constraints, reasons,
        nodes; // NOLINT(readability-isolate-declaration)

    [[nodiscard]] bool was_in(const Job& job, State state) const {
        const auto overlaps = [&](Instant start, std::optional<Instant> end) {
            return start <= to && end.value_or(Instant::max()) >= from;
        };
        if (state == State::Pending) return overlaps(job.submitted, job.started ? job.started : job.ended);
        if (state == State::Running) return job.started && overlaps(*job.started, job.ended);
        return job.state == state && overlaps(job.ended.value_or(job.submitted), job.ended);
    }

    [[nodiscard]] bool has(const Job& job) const {
        const auto& spec = job.spec;
        const bool in_window = states ? std::ranges::any_of(*states, [&](State state) { return was_in(job, state); })
                                      : job.submitted <= to;
        return (job.is_foreign() ? passes(users, spec.cloud.foreign_user) : ours) && in_window &&
               cpus.has(job.cpus()) && node_counts.has(spec.resources.nodes) &&
               minutes.has(static_cast<std::uint64_t>(spec.time_limit.value_or(Seconds::max()).count() / 60)) &&
               passes(accounts, spec.account) && passes_partitions(partitions, spec) && passes(qualities, spec.qos) &&
               passes(wckeys, spec.wckey) && passes(constraints, spec.constraint) && passes_nodes(nodes, job) &&
               (reasons.empty() || passes(reasons, lowercase(slurm::waiting_reason(job))));
    }

    // `step` is null for the job's own row.
    [[nodiscard]] bool has_row(const Job& job, const Step* step) const {
        return std::ranges::none_of(jobs, [](const JobRef& ref) { return ref.step.has_value(); }) ||
               std::ranges::any_of(jobs, [&](const JobRef& ref) {
                   return ref.covers(job) && (!ref.step || (step != nullptr && ref.step == step->id));
               });
    }
};

Result<Bounds> count_bounds(const Arguments& arguments, std::string_view name) {
    const auto text = arguments.value(name);
    if (!text) return Bounds{};
    const auto [from, to] = cut(*text, '-');
    const auto least = parse_number<std::uint64_t>(from);
    const auto most = parse_number<std::uint64_t>(to.value_or(from));
    if (!least || !most) return fail(Fault::Input, fmt("invalid value for --{}: {}", name, *text));
    return Bounds{*least, *most};
}

Result<Bounds> minute_bounds(const Arguments& arguments) {
    Bounds bounds;
    for (const auto* name : {"timelimit-min", "timelimit-max"}) {
        const auto text = arguments.value(name);
        const auto limit = text.and_then(slurm::parse_time_limit);
        if (text && !limit) return fail(Fault::Input, "Invalid time limit specification");
        if (limit) bounds.most = static_cast<std::uint64_t>(limit->value_or(Seconds::max()).count() / 60);
        if (limit && name == std::string_view("timelimit-min")) bounds.least = bounds.most;
    }
    return bounds;
}

Result<> select_window(AccountSelection& selection, const Arguments& arguments, Instant now) {
    const auto time = [&](std::string_view name) -> Result<std::optional<Instant>> {
        const auto text = arguments.value(name);
        const auto instant = text ? slurm::parse_instant(*text, now, slurm::Lean::Past) : std::nullopt;
        if (text && !instant) return fail(Fault::Verbatim, slurm::invalid_instant(*text));
        return instant;
    };
    const auto start = TRY(time("starttime"));
    const auto end = TRY(time("endtime"));
    const auto midnight = slurm::parse_instant("today", now, slurm::Lean::Past).value_or(now);
    selection.from = start.value_or(!selection.jobs.empty() ? Instant{} : selection.states ? now : midnight);
    selection.to = end.value_or(selection.states && start ? *start : now) + Seconds(1) - Duration(1);
    if (start && selection.from > selection.to) {
        return fail(Fault::Input, fmt("Start time ({}) is after end time ({}).", slurm::instant_text(start, ""),
                                      slurm::instant_text(end.value_or(now), "")));
    }
    // A job may lie in the future, if the clock has been set back since.
    if (!end && !selection.states) selection.to = now + limits::longest_time;
    return {};
}

Result<AccountSelection> select_accounts(const protocol::Home& home, const Arguments& arguments, Instant now) {
    AccountSelection selection{.accounts = arguments.list("accounts"),
                               .partitions = arguments.list("partition"),
                               .qualities = arguments.list("qos"),
                               .wckeys = arguments.list("wckeys"),
                               .constraints = arguments.list("constraints"),
                               .reasons = split_list(lowercase(arguments.value("reason").value_or("")))};
    for (const auto& option : arguments.options) {
        for (const auto& name : option.name == "jobs" ? slurm::split_job_list(option.value.value_or("")) : Words{}) {
            const auto ref = find_job(home, name);
            if (!ref) return fail(Fault::Input, slurm::fatal("Bad job/step specified: " + name));
            selection.jobs.push_back(*ref);
        }
    }
    for (const auto& name : arguments.list("state")) {
        const auto states = slurm::parse_state(name);
        if (!states) return fail(Fault::Input, slurm::fatal(fmt("unrecognized job state value '{}'", name)));
        if (!selection.states) selection.states.emplace();
        std::ranges::copy(*states, std::back_inserter(*selection.states));
    }
    const auto groups = arguments.list("group");
    selection.ours = (arguments.has("allusers") || TRY(includes_us(arguments.list("user"), "Invalid user id"))) &&
                     (passes(groups, std::to_string(os::current_user().gid)) || passes(groups, os::current_group()));
    if (!arguments.has("allusers")) selection.users = arguments.has("user") ? arguments.list("user") : groups;
    selection.nodes = TRY(expand_hosts(arguments.value("nodelist").value_or("")));
    selection.cpus = TRY(count_bounds(arguments, "ncpus"));
    selection.node_counts = TRY(count_bounds(arguments, "nnodes"));
    selection.minutes = TRY(minute_bounds(arguments));
    TRY(select_window(selection, arguments, now));
    return selection;
}

Words chosen_fields(const Arguments& arguments) {
    auto fields = split_list(arguments.has("long")    ? long_format
                             : arguments.has("brief") ? "JobID,State,ExitCode"
                                                      : "");
    std::ranges::move(arguments.list("format"), std::back_inserter(fields));
    if (!fields.empty()) return fields;
    return split_list(
        os::variable("SACCT_FORMAT").value_or("JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"));
}

void truncate(protocol::Run& run, const AccountSelection& window) {
    const auto clamp = [&](Instant time) { return std::clamp(time, window.from, std::max(window.from, window.to)); };
    run.job.started = run.job.started.transform(clamp);
    run.job.ended = run.job.ended.transform(clamp);
    for (auto& step : run.steps) {
        step.started = clamp(step.started);
        step.ended = step.ended.transform(clamp);
    }
}

Result<> visit_selected(const protocol::Home& home, const AccountSelection& selection, const Arguments& arguments,
                        const std::function<void(const protocol::Run&)>& visit) {
    const protocol::History query{.jobs = selection.jobs,
                                  .names = arguments.list("name"),
                                  .since = selection.from,
                                  .with_earlier_runs = arguments.has("duplicates")};
    return visit_history(home, query, [&](protocol::Run& run) {
        if (!selection.has(run.job)) return;
        if (arguments.has("truncate")) truncate(run, selection);
        narrow_to(run.job, selection.jobs);
        if (arguments.has("array")) unfold(run.job, [&](Job&) { visit(run); });
        else visit(run);
    });
}

Result<int> print_scripts(const protocol::Home& home, const AccountSelection& selection) {
    if (selection.jobs.empty())
        return fail(Fault::Input, slurm::fatal("Options --batch-script and --env-vars require --jobs"));
    std::vector<JobId> arrays;
    TRY(visit_history(home, {.jobs = selection.jobs, .with_steps = false}, [&](const protocol::Run& run) {
        if (arrays.empty() || arrays.back() != run.job.array_id) arrays.push_back(run.job.array_id);
    }));
    for (const auto id : arrays) {
        const auto script = TRY(protocol::ask(home, protocol::GetScript{id})).text;
        print(fmt("Batch Script for {}\n{:-<80}\n{}\n", to_string(id), "", script.empty() ? "NONE\n" : script));
    }
    return 0;
}

} // namespace

Result<int> sacct(const Words& words) {
    const auto arguments = TRY(read_arguments(sacct_usage, sacct_options, words));
    if (!arguments) return 0;
    if (arguments->has("helpformat")) return list_field_names(slurm::account_fields());
    if (arguments->has("helpstate")) print(slurm::names_in_columns(split_list(lowercase(slurm::state_names()))));
    if (arguments->has("helpstate") || TRY(answered_about_parsers(*arguments))) return 0;
    if (!arguments->operands.empty()) return fail(Fault::Input, "Unknown arguments: " + join(arguments->operands, " "));
    const auto now = os::now();
    const auto home =
        TRY(arguments->has("allclusters") ? protocol::Home::from_environment({"all"}) : home_for(*arguments));
    const auto selection = TRY(select_accounts(home, *arguments, now));
    const auto table = TRY(slurm::ReportTable::make(chosen_fields(*arguments), slurm::account_fields(), *arguments));
    const auto unit = arguments->value("units").value_or("");
    const auto power = std::string_view("kmgtp").find(lowercase(unit.substr(0, 1)));
    if (power == std::string_view::npos)
        return fail(Fault::Input, fmt("Invalid unit type '{}'. Possible options are 'KMGTP'", unit));
    const slurm::SizeStyle sizes{!arguments->has("noconvert"), unit.empty() ? '\0' : "KMGTP"[power]};

    if (arguments->has("batch-script")) return print_scripts(home, selection);

    if (arguments->has("json")) {
        auto output = TRY(JsonOutput::begin(home, "jobs", *arguments));
        TRY(visit_selected(home, selection, *arguments, [&](const protocol::Run& run) {
            output.add(slurm::account_json(run, !arguments->has("allocations"), now));
        }));
        output.finish();
        return 0;
    }
    auto header = table.header(); // held back until the controller has answered
    const auto print_row = [&](const protocol::Run& run, const Step* step) {
        const slurm::AccountEntry entry{&run, step, now, sizes, arguments->has("expand-patterns")};
        if (selection.has_row(run.job, step))
            print(table.line([&](std::size_t field) { return slurm::account_text(field, entry); }));
    };
    TRY(visit_selected(home, selection, *arguments, [&](const protocol::Run& run) {
        print(std::exchange(header, {}));
        print_row(run, nullptr);
        for (const auto& step : run.steps) {
            if (!arguments->has("allocations")) print_row(run, &step);
        }
    }));
    print(header);
    return 0;
}

} // namespace stint::cli
