#include "cli/slurm/submission.hpp"

#include "dialects/slurm/times.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"

namespace stint::cli {
namespace {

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

} // namespace

Result<protocol::Home> home_for(const slurm::JobOptions& options) {
    return home_of_job(split_list(options.value("clusters").value_or("")), options.rehearses);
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
    return submit_job(home, std::move(request)).transform_error([&](Error error) {
        return slurm::submission_refusal(located(std::move(error), options),
                                         dry_run ? slurm::bare("allocation failure") : std::string(lead), wanted);
    });
}

void report_options(std::string_view command, const slurm::JobOptions& options) {
    if (options.has("verbose")) report_options(command, Environment(options.values.begin(), options.values.end()));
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

Result<Allocation> allocate(const protocol::Home& home, protocol::Submit request, const slurm::JobOptions& options,
                            const os::Signals& signals, const AllocationWords& words) {
    const bool ownerless = options.has("no-shell");
    request.spec.owner = ownerless ? ProcessId{} : os::own_process();
    if (options.rehearses) make_rehearsal(request, options.changes);
    report_options(words.command, options);
    const auto id =
        TRY(submit(home, request, options, words.lead).transform_error([&](Error error) {
            make_rehearsal(request, {});
            return options.rehearses ? error : with_rehearsal_advice(std::move(error), [&] { return request; });
        })).id;
    const auto patience =
        options.has("immediate") ? std::optional(Seconds(options.count("immediate").value_or(0))) : std::nullopt;
    auto allocation = await_allocation(home, id, signals, {patience, !ownerless, words.on_queued, words.on_unqueued});
    if (allocation) return allocation;
    if (allocation.error().fault == Fault::AlreadyFinished)
        return fail(Fault::Input, fmt("Job allocation {} has been revoked", to_string(id)));
    return std::unexpected(slurm::submission_refusal(allocation.error(), "Unable to allocate resources", {}));
}

} // namespace stint::cli
