#include "cli/slurm/shared.hpp"

#include "core/saved_text.hpp"

#include <csignal>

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
    for (Option common :
         {Option{"clusters|cluster", 'M', "NAME", "the cluster to ask"}, Option{"verbose", 'v'},
          Option{"version", 'V', "", "show the version"}, Option{"help", 'h', "", "show this"}, Option{"usage"}}) {
        if (std::ranges::contains(table, common.letter, &Option::letter)) common.letter = 0;
        table.push_back(common);
    }
    std::size_t failed_word = 0;
    auto parsed = dialects::parse_arguments(table, words, operands, &failed_word);
    if (!parsed) return std::unexpected(refuse_pasted_dash(words[failed_word]).error_or(parsed.error()));
    auto& arguments = *parsed;
    for (const auto& operand : arguments.operands) TRY(refuse_pasted_dash(operand));
    if (answered_about_itself([&](std::string_view name) { return arguments.has(name); }, usage, table))
        return std::nullopt;
    for (const auto* name : {"json", "yaml"}) {
        if (arguments.has(name))
            return fail(Fault::Input, fmt("--{} is not supported; choose fields with --format", name));
    }
    return std::move(arguments);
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

bool passes(const Words& filter, std::string_view value) {
    return filter.empty() || std::ranges::contains(filter, value);
}

bool passes_partitions(const Words& filter, const JobSpec& spec) {
    return passes(filter, spec.partition) ||
           std::ranges::any_of(split_list(spec.partition_alias),
                               [&](const auto& alias) { return passes(filter, alias); });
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

Result<> visit_jobs(const protocol::Home& home, protocol::ListJobs request, const std::function<void(Job&)>& visit) {
    Job job;
    bool sound = true;
    std::vector<JobId> seen; // in order; a controller's successor begins the list again
    const auto read_part = [&](const protocol::Reply& reply) {
        const auto* part = std::get_if<protocol::PackedJobs>(&reply);
        for (auto rest = part != nullptr ? std::string_view(part->bytes) : ""; sound && !rest.empty();) {
            sound = protocol::decode_from(rest, job) && protocol::decode_from(rest, job.reason);
            const auto place =
                seen.empty() || seen.back() < job.id ? seen.end() : std::ranges::lower_bound(seen, job.id);
            if (!sound || (place != seen.end() && *place == job.id)) continue;
            seen.insert(place, job.id);
            visit(job);
        }
    };
    read_part(
        TRY(protocol::expect<protocol::PackedJobs>(TRY(protocol::converse(home, std::move(request), read_part)))));
    return sound ? Result<>() : fail(Fault::System, "the controller's list of jobs cannot be read");
}

Result<std::vector<Job>> list_jobs(const protocol::Home& home, protocol::ListJobs request) {
    std::vector<Job> jobs;
    TRY(visit_jobs(home, std::move(request), [&](Job& job) { jobs.push_back(job); }));
    return jobs;
}

Result<> visit_history(const protocol::Home& home, protocol::History query,
                       const std::function<void(protocol::Run&)>& visit) {
    while (true) {
        auto page = TRY(protocol::ask(home, query));
        for (auto& run : page.runs) visit(run);
        if (!page.next) return {};
        query.after = page.next;
    }
}

void narrow_to(Job& job, const std::vector<JobRef>& refs) {
    if (job.folded.empty() || refs.empty()) return;
    std::vector<TaskIndex> named;
    for (const auto& ref : refs) {
        if (!ref.covers(job)) continue;
        if (ref.tasks.empty()) return;
        std::ranges::copy(job.folded.common(ref.tasks).indices(), std::back_inserter(named));
    }
    job.folded = TaskSet::of(std::move(named));
    if (job.folded.size() == 1) job.task = std::exchange(job.folded, {}).front();
}

void unfold(Job& job, const std::function<void(Job&)>& visit) {
    if (job.folded.empty()) return visit(job);
    for (const auto task : std::exchange(job.folded, {}).indices()) {
        job.task = task;
        visit(job);
    }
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

Result<protocol::Refusals> control_jobs(const protocol::Home& home, const protocol::Control& request) {
    if (os::variable(protocol::agent_variable)) (void)std::signal(SIGTERM, SIG_IGN);
    return protocol::ask(home, request);
}

Result<Job> running_job(const protocol::Home& home, const JobRef& ref) {
    auto jobs = TRY(list_jobs(home, {.jobs = {ref}, .with_recent = true}));
    if (ref.tasks.empty()) std::erase_if(jobs, [&](const Job& job) { return job.id != ref.id; });
    if (jobs.empty()) return fail(Fault::UnknownJob, "there is no such job");
    if (!is_active(jobs[0].state))
        return fail(is_finished(jobs[0].state) ? Fault::AlreadyFinished : Fault::StillPending,
                    "the job is not running");
    return std::move(jobs[0]);
}

Result<int> iterate(const Arguments& arguments, const std::function<Result<>()>& show) {
    const auto period = parse_number<std::uint32_t>(arguments.value("iterate").value_or("0"));
    if (!period || (*period == 0 && arguments.has("iterate")))
        return fail(Fault::Input, "--iterate=" + arguments.value("iterate").value_or(""));
    while (true) {
        if (const auto named = arguments.value("clusters"); named && !arguments.has("noheader"))
            print(fmt("CLUSTER: {}\n", *named));
        if ((*period != 0 || arguments.has("long")) && !arguments.has("noheader"))
            print(os::local_time_text(os::now(), "%a %b %d %T %Y\n"));
        TRY(show());
        if (*period == 0) return 0;
        print("\n");
        TRY(flush());
        os::pause_for(Seconds(*period));
    }
}

} // namespace stint::cli
