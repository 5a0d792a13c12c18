#include "cli/slurm/json_output.hpp"
#include "cli/slurm/shared.hpp"
#include "core/host_list.hpp"
#include "dialects/slurm/listing.hpp"
#include "dialects/slurm/queue_fields.hpp"

namespace stint::cli {
namespace {

constexpr std::string_view squeue_usage =
    "squeue [OPTIONS]\nLists the jobs that are pending or running; with -t all, also "
    "those that ended in the last five minutes.";
constexpr auto squeue_options = std::to_array<Option>({
    {"account", 'A', "NAMES", "only jobs of these accounts"},
    {"array|array-unique", 'r', "", "one line for each array task"},
    {"format", 'o', "FORMAT", "fields by letter, as in '%.8i %j %T'"},
    {"Format", 'O', "FIELDS", "fields by name, as in JobID:8,Name,State"},
    {"helpformat", 0, "", "list the letters for -o"},
    {"helpFormat", 0, "", "list the names for -O"},
    {"helpstate", 0, "", "list the states"},
    {"iterate", 'i', "SECONDS", "list again and again"},
    {"jobs|job", 'j', "[JOBS]", "only these jobs"},
    {"licenses", 'L', "NAMES", "only jobs that name these licences"},
    {"long", 'l', "", "show more"},
    {"me", 0, "", "only your jobs, as always"},
    {"name", 'n', "NAMES", "only jobs of these names"},
    {"noconvert", 0, "", "keep sizes in MiB"},
    {"nodelist|nodes", 'w', "NODES", "only jobs on these nodes"},
    {"noheader", 'h', "", "leave out the titles"},
    {"partition", 'p', "NAMES", "only jobs in these partitions"},
    {"qos", 'q', "NAMES", "only jobs of these qualities of service"},
    {"reservation", 'R', "NAME", "only jobs that name this reservation"},
    {"sort", 'S', "KEYS", "sort by these letters, as in t,-i"},
    {"start", 0, "", "show when pending jobs are due"},
    {"states", 't', "STATES", "only jobs in these states, or all"},
    {"steps", 's', "[STEPS]", "list steps instead of jobs"},
    {"user|users", 'u', "USERS", "only these users' jobs"},
    {"only-job-state", 0, "", "show only ids and states"},
    json_option,
    {"all", 'a', "", nothing_hidden, Effect::None},
    {"hide", 0, "", nothing_hidden, Effect::None},
    {"federation", 0, "", no_federation, Effect::None},
    {"local", 0, "", no_federation, Effect::None},
    {"sibling", 0, "", no_federation, Effect::None},
    {"expand-patterns", 0, "", "the names of files are always filled in", Effect::None},
    {"priority", 'P', "", "a job waits in one partition", Effect::None},
    yaml_option,
});

struct QueueSelection {
    std::vector<JobRef> jobs;
    std::vector<State> states{State::Pending, State::Running, State::Suspended, State::Completing};
    bool any_state = false;
    bool ours = true;
    Words users;
    Words accounts, names, partitions, qualities, reservations, licenses,
        nodes; // NOLINT(readability-isolate-declaration)

    [[nodiscard]] bool has(const Job& job) const {
        const auto& spec = job.spec;
        return (job.is_foreign() ? passes(users, spec.cloud.foreign_user) : ours) &&
               (any_state || std::ranges::contains(states, job.state)) && passes(accounts, spec.account) &&
               passes(names, spec.name) && passes_partitions(partitions, spec) && passes(qualities, spec.qos) &&
               passes(reservations, spec.reservation) && passes_any(licenses, split_list(spec.licenses, ",:")) &&
               passes_nodes(nodes, job);
    }
};

Result<> select_states(QueueSelection& selection, const Words& names) {
    if (!names.empty()) selection.states.clear();
    for (const auto& name : names) {
        const auto states = slurm::parse_state(name);
        if (same_ignoring_case(name, "all")) selection.any_state = true;
        else if (states) std::ranges::copy(*states, std::back_inserter(selection.states));
        else
            return fail(Fault::Input, fmt("Invalid job state specified: {}\nValid job states include: {}", name,
                                          slurm::state_names()));
    }
    return {};
}

Result<QueueSelection> select_queued(const protocol::Home& home, const Arguments& arguments) {
    auto nodes = TRY(expand_hosts(arguments.value("nodelist").value_or("")));
    QueueSelection selection{.accounts = list_or_variable(arguments, "account", "SQUEUE_ACCOUNT"),
                             .names = list_or_variable(arguments, "name", "SQUEUE_NAMES"),
                             .partitions = list_or_variable(arguments, "partition", "SQUEUE_PARTITION"),
                             .qualities = list_or_variable(arguments, "qos", "SQUEUE_QOS"),
                             .reservations = arguments.list("reservation"),
                             .licenses = arguments.list("licenses"),
                             .nodes = std::move(nodes)};
    if (std::ranges::contains(selection.nodes, "localhost")) selection.nodes.push_back(os::host_name());
    // -j and -s take their list either joined or as the next word.
    const std::size_t listed = arguments.has("jobs") || arguments.has("steps") ? 1 : 0;
    if (arguments.operands.size() > listed) {
        return fail(Fault::Input, fmt("Unrecognized option: {}\n{}", arguments.operands[listed],
                                      slurm::bare("Usage: squeue [OPTIONS]")));
    }
    const auto list = fmt("{},{},{}", arguments.value("jobs").value_or(""), arguments.value("steps").value_or(""),
                          join(arguments.operands, ""));
    selection.jobs = TRY(find_jobs(home, list));
    TRY(select_states(selection, arguments.has("start") && !arguments.has("states")
                                     ? Words{"PD"}
                                     : list_or_variable(arguments, "states", "SQUEUE_STATES")));
    const auto users = list_or_variable(arguments, "user", "SQUEUE_USERS");
    selection.users = arguments.has("me") ? Words{os::current_user().name} : users;
    const auto ours = includes_us(users, "Invalid user");
    if (!ours) print_error(slurm::error_message("squeue", ours.error(), false) + '\n');
    selection.ours = ours.value_or(false);
    return selection;
}

std::string_view squeue_default_format(const Arguments& arguments) {
    if (arguments.has("steps")) return "%.15i %.8j %.9P %.8u %.9M %N";
    if (arguments.has("start")) return "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
    if (arguments.has("only-job-state")) return "%.18i %.2t";
    return arguments.has("long") ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                                 : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
}

Result<slurm::Layout> squeue_layout(const Arguments& arguments, std::span<const slurm::FieldName> fields) {
    auto letters = arguments.value("format");
    auto names = arguments.value("Format");
    if (!letters && !names && !arguments.has("long") && !arguments.has("steps")) {
        letters = os::variable("SQUEUE_FORMAT");
        names = os::variable("SQUEUE_FORMAT2");
    }
    if (names && !letters) return slurm::Layout::from_names(*names, fields, "job");
    return slurm::Layout::from_letters(letters.value_or(std::string(squeue_default_format(arguments))), fields, "job");
}

bool answered_about_fields(const Arguments& arguments, std::span<const slurm::FieldName> fields) {
    Words entries;
    for (const auto& field : fields) {
        if (arguments.has("helpFormat")) entries.emplace_back(field.name);
        else if (arguments.has("helpformat") && field.letter != 0)
            entries.push_back(fmt("%{} {}", field.letter, field.name));
    }
    if (arguments.has("helpstate")) entries = split_list(lowercase(slurm::state_names()));
    print(slurm::names_in_columns(entries));
    return !entries.empty();
}

using QueueSink = std::function<void(const slurm::QueueEntry&)>;

Result<> list_steps(const protocol::Home& home, const QueueSelection& selection, const QueueSink& show) {
    for (const auto& [job, steps, cheaper] : TRY(running_steps(home, selection.jobs))) {
        for (const auto& step : steps) {
            if (selection.has(job)) show({&job, &step, os::now(), {}});
        }
    }
    return {};
}

Result<> list_queue(const protocol::Home& home, const QueueSelection& selection, const Arguments& arguments,
                    const QueueSink& show) {
    const auto now = os::now();
    const slurm::SizeStyle sizes{.convert = !arguments.has("noconvert")};
    const bool by_task = arguments.has("array") || os::variable("SQUEUE_ARRAY");
    const std::function<void(Job&)> add = [&](Job& job) { show({&job, nullptr, now, sizes}); };
    const auto listed =
        visit_jobs(home, {selection.jobs, selection.any_state || std::ranges::any_of(selection.states, is_finished)},
                   [&](Job& job) {
                       if (!selection.has(job)) return;
                       narrow_to(job, selection.jobs);
                       if (by_task) unfold(job, add);
                       else add(job);
                   });
    if (!listed && listed.error().fault == Fault::UnknownJob)
        return fail(Fault::Verbatim, "slurm_load_jobs error: Invalid job id specified");
    return listed;
}

} // namespace

Result<int> squeue(const Words& words) {
    const auto arguments = TRY(read_arguments(squeue_usage, squeue_options, words));
    if (!arguments) return 0;
    const bool of_steps = arguments->has("steps");
    const auto fields = of_steps ? slurm::step_fields() : slurm::queue_fields();
    const auto names = slurm::names_of(fields);
    if (answered_about_fields(*arguments, names) || TRY(answered_about_parsers(*arguments))) return 0;
    const auto home = TRY(home_for(*arguments));
    const auto selection = TRY(select_queued(home, *arguments));
    const auto layout = TRY(squeue_layout(*arguments, names));
    const auto sort = arguments->value("sort").or_else([] { return os::variable("SQUEUE_SORT"); });

    return iterate(*arguments, [&]() -> Result<> {
        const auto list = [&](const QueueSink& show) {
            return of_steps ? list_steps(home, selection, show) : list_queue(home, selection, *arguments, show);
        };
        if (arguments->has("json")) {
            auto output = TRY(JsonOutput::begin(home, of_steps ? "steps" : "jobs", *arguments));
            return list([&](const slurm::QueueEntry& entry) {
                       output.add(of_steps ? slurm::running_step_json(*entry.job, *entry.step, entry.now)
                                           : slurm::job_json(*entry.job, entry.now));
                   })
                .transform([&] { output.finish(); });
        }
        slurm::Listing listing(fields, layout, sort.value_or(arguments->has("start") ? "S" : "P,t,-p") + ",i");
        TRY(list([&](const slurm::QueueEntry& entry) { listing.add(entry); }));
        if (!arguments->has("noheader")) print(listing.header());
        print(std::move(listing).lines());
        return {};
    });
}

} // namespace stint::cli
