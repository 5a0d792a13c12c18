// sbatch, and srun, which in amlhpc is sbatch with another default.
#include "cli/amlhpc/submission.hpp"
#include "cli/slurm/batch_job.hpp"
#include "dialects/amlhpc/command_line.hpp"

#include <unistd.h>

namespace stint::cli::amlhpc_command {
namespace {

constexpr Usage sbatch_usage{
    "[SCRIPT [ARGUMENTS]]",
    "Submits a script, from a file or a pipe, and prints the job's name. Its #SBATCH lines count, and "
    "so do\nthe other options of 'stint sbatch', such as --time."};
constexpr std::string_view script_or_command = "provide either a script, or a command with --wrap";

Result<std::string> only_instance(const protocol::Home& home) {
    Words names;
    for (const auto& partition : TRY(protocol::ask(home, protocol::Describe{})).partitions) {
        if (partition.is_instance) names.push_back(partition.name);
    }
    if (names.empty()) return missing("the workspace has no compute instance; name a partition with -p");
    if (names.size() > 1)
        return fail(Fault::Input, "Ambiguous: name one compute instance with -p: " + join(names, ", "));
    return names[0];
}

bool names_cpus(const slurm::JobOptions& options) {
    return std::ranges::any_of(split("cpus-per-task cpus-per-gpu ntasks ntasks-per-node mincpus tres-per-task", ' '),
                               [&](std::string_view name) { return options.has(name); });
}

Result<int> submit_script(std::string_view command, const Words& words, bool defaults_to_instance) {
    const auto arguments = TRY(amlhpc::read_sbatch_line(words));
    if (arguments.has("help")) {
        print_help(command, sbatch_usage, amlhpc::sbatch_options());
        return 0;
    }
    const bool has_file = !arguments.operands.empty();
    if (has_file && arguments.has("wrap")) return fail(Fault::Input, fmt("Conflict: {}", script_or_command));
    if (!has_file && !arguments.has("wrap") && isatty(STDIN_FILENO) == 1) return missing(script_or_command);
    const auto caller = TRY(describe_caller(fmt("amlhpc {}", command), words));
    KeptScript kept;
    auto job = TRY(read_batch_job(amlhpc::in_slurms_words(arguments), caller, UsualShell::Bash, kept));
    if (!job) return 0;

    const auto& options = job->options;
    if (auto& partition = job->request.spec.partition; partition.empty()) {
        if (!defaults_to_instance) return missing("provide a partition, with -p or in the script; see sinfo");
        partition = TRY(only_instance(TRY(home_for(options))));
    }
    TRY(adopt(job->request, {arguments.has("nodes"), names_cpus(options)}));
    return submit_batch_job(*job, command, [&](const protocol::Home& home, const protocol::Accepted& accepted) {
        auto explained = accepted;
        explained.partition = options.spec.partition; // only a dry run is told where an alias leads
        for (const auto& line : options.has("verbose") ? slurm::explain_options(options, explained) : Words{})
            print_error(fmt("{}: {}\n", command, line));
        print_name(home, accepted);
    });
}

} // namespace

Result<int> sbatch(std::string_view command, const Words& words) { return submit_script(command, words, false); }
Result<int> srun(std::string_view command, const Words& words) { return submit_script(command, words, true); }

} // namespace stint::cli::amlhpc_command
