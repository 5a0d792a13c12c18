#include "cli/slurm/shared.hpp"
#include "core/host_list.hpp"
#include "dialects/common/signals.hpp"
#include "os/fd.hpp"

#include <csignal>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view scancel_usage =
    "scancel [OPTIONS] [JOB[_TASK][.STEP]...]\nCancels jobs or steps, or sends them a signal.";
constexpr auto scancel_options = std::to_array<Option>({
    {"account", 'A', "NAME", "only jobs of this account"},
    {"batch", 'b', "", "signal only the script"},
    {"full", 'f', "", "signal the script, its children and the steps"},
    {"interactive", 'i', "", "ask about each job"},
    {"me", 0, "", "all your jobs"},
    {"name|jobname", 'n', "NAME", "only jobs of this name"},
    {"nodelist", 'w', "NODES", "only jobs on these nodes"},
    {"partition", 'p', "NAME", "only jobs in this partition"},
    {"qos", 'q', "NAME", "only jobs of this quality of service"},
    {"quiet", 'Q', "", "say nothing of jobs that have ended"},
    {"reservation", 'R', "NAME", "only jobs that name this reservation"},
    {"signal", 's', "SIGNAL", "send this to the steps instead of cancelling"},
    {"state", 't', "STATE", "only PENDING, RUNNING or SUSPENDED jobs"},
    {"user", 'u', "USER", "only this user's jobs"},
    {"wckey", 0, "KEY", "only jobs with this workload key"},
    {"verbose", 'v', "", "name each job, and say if it has ended already"},
    {"ctld", 0, "", "every request goes to the controller", Effect::None},
    {"sibling", 0, "", no_federation, Effect::None},
    {"hurry", 'H', "", "there are no burst buffers", Effect::None},
});
constexpr std::array<std::string_view, 10> filters{"account", "me",          "name",  "nodelist", "partition",
                                                   "qos",     "reservation", "state", "user",     "wckey"};

struct Target {
    std::string name;
    JobRef ref;
};

Result<std::vector<State>> chosen_states(const Arguments& arguments) {
    std::vector<State> states;
    for (const auto& name : arguments.list("state")) {
        const auto parsed = slurm::parse_state(name).value_or(std::vector<State>{});
        if (parsed.empty() || is_finished(parsed[0])) {
            return fail(
                Fault::Verbatim,
                fmt("Invalid job state specified: {}\nValid job states are PENDING, RUNNING, and SUSPENDED", name));
        }
        states.push_back(parsed[0]);
    }
    return states;
}

// The named jobs, or all, that pass the filters.
Result<std::vector<Target>> filter_targets(const protocol::Home& home, const Arguments& arguments,
                                           const std::vector<Target>& named) {
    for (const auto name : filters) {
        if (arguments.is_empty(name)) return fail(Fault::Input, fmt("--{} is empty, so no job was chosen", name));
    }
    const auto states = TRY(chosen_states(arguments));
    const auto nodes = TRY(expand_hosts(arguments.value("nodelist").value_or("")));
    const bool ours = TRY(includes_us(arguments.list("user"), "Invalid user name"));
    const auto is = [&](std::string_view option, const std::string& value) {
        return arguments.value(option).value_or(value) == value;
    };
    std::vector<Target> targets;
    TRY(visit_jobs(home, {}, [&](const Job& job) {
        const auto& spec = job.spec;
        // A colleague's job is never swept up by a filter.
        if (job.is_foreign() && named.empty()) return;
        if (!ours || !(states.empty() || std::ranges::contains(states, job.state)) || !passes_nodes(nodes, job) ||
            !is("account", spec.account) || !is("name", spec.name) ||
            !passes_partitions(arguments.list("partition"), spec) || !is("qos", spec.qos) ||
            !is("reservation", spec.reservation) || !is("wckey", spec.wckey)) {
            return;
        }
        // By task, because the array's own id would take in its other records too.
        const JobRef exact{job.array_id, job.array_tasks(), {}};
        if (named.empty()) targets.push_back({slurm::job_label(job), exact});
        for (const auto& [name, ref] : named) {
            if (ref.covers(job))
                targets.push_back(
                    {slurm::job_label(job),
                     {exact.id, ref.tasks.empty() ? exact.tasks : exact.tasks.common(ref.tasks), ref.step}});
        }
    }));
    return targets;
}

bool confirms(const Target& target) {
    print(fmt("Cancel job_id={} [y/n]? ", target.name));
    (void)flush();
    std::string answer;
    for (char letter = 0; read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) answer += letter;
    return abbreviates(trim(answer), "yes");
}

protocol::Action action_for(const Arguments& arguments, std::optional<int> signal, std::optional<StepId> step) {
    using enum protocol::Signal::Target;
    const auto target = arguments.has("full") ? Everything : arguments.has("batch") ? Script : Steps;
    if (!step && signal.value_or(SIGKILL) == SIGKILL) return Event(event::Cancel{});
    return protocol::Signal{signal.value_or(SIGKILL), target, step};
}

// Sends neighbours that need the same action together. True if a refusal should fail the command.
Result<bool> act(const protocol::Home& home, const Arguments& arguments, std::optional<int> signal,
                 std::span<const Target> targets) {
    bool failed = false;
    while (!targets.empty()) {
        const auto step = targets[0].ref.step;
        protocol::Control request{.action = action_for(arguments, signal, step)};
        for (; request.jobs.size() < targets.size() && targets[request.jobs.size()].ref.step == step;)
            request.jobs.push_back(targets[request.jobs.size()].ref);
        const auto refusals = TRY(control_jobs(home, request)).by_job;
        if (signal == SIGKILL && !step) { // cancelled, and without the grace that SIGTERM gets
            TRY(protocol::ask(
                home,
                protocol::Control{request.jobs, protocol::Signal{SIGKILL, protocol::Signal::Target::Everything, {}}}));
        }
        for (std::size_t at = 0; at < refusals.size(); ++at) {
            const auto& name = targets[at].name;
            if (arguments.has("verbose"))
                print_error(fmt("scancel: {} {} {}\n", signal ? fmt("Signal {} to", *signal) : "Terminating",
                                step ? "step" : "job", name));
            const auto& refusal = refusals[at];
            if (!refusal) continue;
            if (refusal->fault == Fault::System) return std::unexpected(*refusal);
            // Cancelling what has ended already is no failure.
            const bool matters = (signal || step) && !arguments.has("quiet") &&
                                 (refusal->fault != Fault::StillPending || !arguments.operands.empty());
            failed = failed || matters;
            if (!matters && !arguments.has("verbose")) continue;
            const auto why = matters && refusal->fault == Fault::AlreadyFinished ? Error{Fault::UnknownJob} : *refusal;
            print_error(fmt("scancel: error: Kill job error on job {}id {}: {}\n", step ? "step " : "", name,
                            slurm::refusal_text(why)));
        }
        targets = targets.subspan(request.jobs.size());
    }
    return failed;
}

} // namespace

Result<int> scancel(const Words& words) {
    const auto arguments = TRY(read_arguments(scancel_usage, scancel_options, words));
    if (!arguments) return 0;
    const auto signal = arguments->value("signal").and_then(dialects::parse_signal);
    if (arguments->has("signal") && !signal)
        return fail(Fault::Verbatim, "Unknown job signal: " + arguments->value("signal").value_or(""));
    const auto home = TRY(home_for(*arguments));
    std::vector<Target> targets;
    for (const auto& name : slurm::split_job_list(join(arguments->operands, " "))) {
        const auto ref = find_job(home, name);
        if (!ref || ref->id == JobId{}) return fail(Fault::Input, "Invalid job id " + name);
        targets.push_back({name, *ref});
    }
    const bool filtered = std::ranges::any_of(filters, [&](std::string_view name) { return arguments->has(name); });
    if (targets.empty() && !filtered) return fail(Fault::Input, "No job identification provided");

    if (filtered) targets = TRY(filter_targets(home, *arguments, targets));
    if (arguments->has("interactive")) std::erase_if(targets, [](const Target& target) { return !confirms(target); });
    return TRY(act(home, *arguments, signal, targets)) ? 1 : 0;
}

} // namespace stint::cli
