#include "cli/slurm/submission.hpp"

#include "dialects/slurm/times.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"

#include <csignal>

namespace stint::cli {
namespace {

void cancel(const protocol::Home& home, JobId id) {
    (void)protocol::ask(home, protocol::Control{{{.id = id}}, Event(event::Cancel{})});
}

std::unexpected<Error> revoked(JobId id) {
    return fail(Fault::Input, fmt("Job allocation {} has been revoked", to_string(id)));
}

// Says where the option that a refusal is about was written, if that was not the command line.
Error located(Error error, const slurm::JobOptions& options) {
    static const std::map<Fault, std::string_view> suspects{
        {Fault::UnknownPartition, "partition"},
        {Fault::UnknownConstraint, "constraint"},
        {Fault::UnknownNode, "nodelist exclude"},
        {Fault::UnknownReservation, "reservation"},
        {Fault::UnknownLicense, "licenses"},
        {Fault::TooManyNodes, "nodes exclude"},
        {Fault::TooManyCpus, "cpus-per-task ntasks ntasks-per-node mincpus"},
        {Fault::TooMuchMemory, "mem mem-per-cpu mem-per-gpu"},
        {Fault::TooManyGpus, "gres gpus gpus-per-node gpus-per-task"},
        {Fault::BadArray, "array"},
        {Fault::BadDependency, "dependency"},
        {Fault::BadTimeLimit, "deadline time"}};
    const auto names = suspects.find(error.fault);
    for (const auto name : split(names == suspects.end() ? "" : names->second, ' ')) {
        const auto source = options.sources.find(name);
        if (source == options.sources.end() || source->second.origin.empty()) continue;
        error.advice = fmt("{}: {}", source->second.origin, error.advice.empty() ? error.what : error.advice);
        break;
    }
    return error;
}

// Puts ids in the place of the engines' names in a list of dependencies.
std::string with_ids(const protocol::Home& home, std::string list) {
    constexpr std::size_t most_names = 1000;
    for (std::size_t at = list.find(':'), names = 0; at != std::string::npos && names < most_names;
         at = list.find(':', at), ++names) {
        ++at;
        const auto name = list.substr(at, list.find_first_of(":,?+", at) - at);
        if (const auto ref = slurm::parse_job_ref(name) ? std::nullopt : find_job(home, name))
            list.replace(at, name.size(), to_string(ref->id));
    }
    return list;
}

std::string describe(const protocol::Rent& rent) {
    const auto& machine = rent.machine;
    const auto nodes = fmt("{} x {}{}", rent.nodes, machine.name, machine.is_spot ? " (spot)" : "");
    if (!machine.hourly) return nodes + "; its price is not known";
    const auto most = rent.most && rent.longest
                          ? fmt("at most {} in {}", rent.most->text(), slurm::short_duration(*rent.longest))
                          : "with no time limit there is no maximum";
    return fmt("{} at {} an hour each; {}, estimated from the list price", nodes, machine.hourly->text(), most);
}

// Asks one controller after another, for as long as the job is pending.
Result<Job> await_start(const protocol::Home& home, JobId id, const os::Signals& signals,
                        std::optional<os::Tick> deadline) {
    bool interrupted = false;
    for (protocol::Channel channel; !interrupted;) {
        if (auto reply = channel.take<protocol::Reply>()) return protocol::expect<Job>(std::move(*reply));
        if (deadline && os::tick() >= *deadline) return fail(Fault::Busy, "the job could not start in time");
        if (!channel.is_open()) channel = TRY(protocol::send_request(home, protocol::AwaitStart{id}));
        os::Poller poller;
        signals.watch(poller,
                      [&](int number) { interrupted = interrupted || (number != SIGCHLD && number != SIGWINCH); });
        channel.watch(poller);
        poller.wake_at(deadline);
        poller.wait();
    }
    return revoked(id);
}

} // namespace

Result<slurm::Caller> describe_caller(std::string_view command, const Words& words) {
    slurm::Caller caller{os::current_inheritance(), TRY(os::current_directory()), os::host_name(), words};
    caller.command_line.emplace(caller.command_line.begin(), command);
    return caller;
}

Result<protocol::Home> home_for(const slurm::JobOptions& options) {
    return protocol::Home::from_environment(split_list(options.value("clusters").value_or("")));
}

Result<protocol::Submit> prepare(slurm::JobOptions options, const slurm::Caller& caller, std::string_view lead) {
    if (const auto list = options.values.find("dependency");
        list != options.values.end() && !slurm::parse_dependencies(list->second))
        list->second = with_ids(TRY(home_for(options)), list->second);
    return slurm::make_submission(options, caller).transform_error([&](Error error) {
        return slurm::submission_refusal(located(std::move(error), options), lead, {});
    });
}

Result<protocol::Accepted> submit(const protocol::Home& home, protocol::Submit request,
                                  const slurm::JobOptions& options, std::string_view lead) {
    request.token = protocol::new_token();

    const auto wanted = request.spec.resources;
    const bool dry_run = request.dry_run;
    return protocol::ask(home, std::move(request)).transform_error([&](Error error) {
        return slurm::submission_refusal(located(std::move(error), options),
                                         dry_run ? slurm::bare("allocation failure") : std::string(lead), wanted);
    });
}

void report_dry_run(std::string_view command, const slurm::JobOptions& options, const protocol::Accepted& accepted,
                    const Words& ignored) {
    if (options.has("verbose")) {
        for (const auto& line : slurm::explain_options(options, accepted)) print_error(fmt("{}: {}\n", command, line));
        for (const auto& line : ignored) print_error(fmt("{}: ignored: {}\n", command, line));
        if (!accepted.withheld.empty())
            print_error(fmt("{}: not exported unless named: {}\n", command, join(accepted.withheld, " ")));
    }
    // As in Slurm, a job with no time limit is taken to run for a year.
    print_error(fmt("{}: Job {} to start at {} using {} processors on nodes {} in partition {}{}\n", command,
                    to_string(accepted.id),
                    slurm::instant_text(accepted.start.value_or(os::now() + std::chrono::days(365)), ""), accepted.cpus,
                    accepted.node, accepted.partition, accepted.rent ? " (" + describe(*accepted.rent) + ")" : ""));
}

void Allocation::relinquish(ExitStatus exit) {
    agent.send(protocol::ToAgent(protocol::Relinquish{exit}));
    while (agent.receive<protocol::FromAgent>()) {}
}

Result<Allocation> allocate(const protocol::Home& home, protocol::Submit request, const slurm::JobOptions& options,
                            const os::Signals& signals, const AllocationWords& words) {
    const bool ownerless = options.has("no-shell");
    request.spec.owner = ownerless ? ProcessId{} : os::own_process();
    const auto id = TRY(submit(home, std::move(request), options, words.lead)).id;
    const protocol::AwaitStart glance{id, false};
    if (TRY(protocol::ask(home, glance)).state == State::Pending) {
        const Seconds patience(options.count("immediate").value_or(0));
        const bool hurried = options.has("immediate");
        if (!hurried || patience != Seconds{}) words.on_queued(id);
        const auto job = await_start(home, id, signals, hurried ? std::optional(os::tick() + patience) : std::nullopt);
        if (!job) {
            cancel(home, id);
            return std::unexpected(slurm::submission_refusal(job.error(), "Unable to allocate resources", {}));
        }
        if (is_active(job->state)) words.on_unqueued(id);
    }
    if (ownerless) return Allocation{.id = id};
    // The agent may be a moment behind, when a new controller has to launch the job again.
    while (true) {
        auto agent = protocol::call_agent(home.agent_socket(id), protocol::Claim{});
        if (auto granted = agent ? protocol::hear_agent<protocol::Granted>(*agent) : std::unexpected(agent.error())) {
            return Allocation{id, std::move(*agent), std::move(granted->variables)};
        }
        if (!is_active(TRY(protocol::ask(home, glance)).state)) return revoked(id);
        os::pause_for(std::chrono::milliseconds(20));
    }
}

} // namespace stint::cli
