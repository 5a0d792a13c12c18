#include "cli/slurm/submission.hpp"
#include "core/limits.hpp"
#include "core/saved_text.hpp"
#include "dialects/slurm/directives.hpp"
#include "os/files.hpp"

#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view usage =
    "sbatch [OPTIONS] [SCRIPT [ARGUMENTS]]\n"
    "Submits a job script, from a file or standard input. Options may also be #SBATCH lines in it.\n"
    "Slurm's other options are accepted where they are harmless: see --test-only -v.";
constexpr std::string_view refusal = "Batch job submission failed";

Result<std::string> read_script(const Words& operands, const std::optional<std::string>& wrapped) {
    if (wrapped) {
        for (const auto& operand : operands) TRY(refuse_pasted_dash(operand));
        if (!operands.empty()) return fail(Fault::Input, "Script arguments not permitted with --wrap option");
        return fmt("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n{}\n", *wrapped);
    }
    if (operands.empty()) return os::read_all(STDIN_FILENO, limits::script_bytes);
    // Not opened by name, which fails when standard input is a socket.
    auto script = operands[0] == "/dev/stdin" ? os::read_all(STDIN_FILENO, limits::script_bytes)
                                              : os::read_file(operands[0], limits::script_bytes);
    if (script) return script;
    const auto character = name_typographic_character(operands[0]);
    return fail(Fault::Input,
                fmt("Unable to open file {}{}", operands[0],
                    character ? fmt("\nthat word has {}; type it again in plain text", *character) : ""),
                script.error().what);
}

// Applies the script's directives, and gives the lines among them that have no effect.
Result<Words> apply_directives(const slurm::JobOptionTable& table, slurm::JobOptions& options, std::string_view script,
                               std::string_view file, bool ignore_foreign) {
    auto directives = TRY(slurm::read_directives(script, file));
    TRY(table.apply(options, directives.words, directives.origins));
    if (!ignore_foreign && !options.has("ignore-pbs")) {
        const auto foreign = TRY(slurm::read_foreign_directives(script, file));
        TRY(table.apply(options, foreign.words, foreign.origins));
        directives.ignored.insert(directives.ignored.end(), foreign.ignored.begin(), foreign.ignored.end());
    }
    return std::move(directives.ignored);
}

void announce(const slurm::JobOptions& options, const protocol::Accepted& accepted, const Words& ignored) {
    const auto id = to_string(accepted.id);
    const bool names_cluster = options.has("clusters");
    if (options.has("parsable")) print(names_cluster ? fmt("{};{}\n", id, accepted.cluster) : id + '\n');
    else if (!options.has("quiet"))
        print(fmt("Submitted batch job {}{}\n", id, names_cluster ? fmt(" on cluster {}", accepted.cluster) : ""));
    if (options.has("quiet")) return;
    for (const auto& line : ignored) advise("sbatch", "ignored: " + line);
    for (const auto& error : accepted.set_aside) {
        if (error.fault >= Fault::TooManyNodes) advise("sbatch", "the job cannot start as it is: " + error.what);
    }
}

} // namespace

Result<int> sbatch(const Words& words) {
    const slurm::JobOptionTable table(slurm::Sbatch);
    const auto caller = TRY(describe_caller("sbatch", words));
    const auto apply_shell = [&](slurm::JobOptions& options) -> Result<Words> {
        TRY(table.apply_variables(options, caller.inheritance.environment));
        return table.apply(options, words);
    };
    // The command line is read twice: first to find the script, and then to override its directives.
    slurm::JobOptions first{.now = os::now()};
    const auto operands = TRY(apply_shell(first));
    if (answered_about_itself([&](std::string_view name) { return first.has(name); }, usage, table.syntax())) return 0;
    const auto file = operands.empty() ? "standard input" : operands[0];
    const auto saved = TRY(read_script(operands, first.value("wrap")));
    const auto script = TRY(slurm::check_script(saved, file));
    slurm::JobOptions options{.now = first.now};
    const auto ignored =
        first.has("wrap") ? Words{} : TRY(apply_directives(table, options, script, file, first.has("ignore-pbs")));
    TRY(apply_shell(options));

    auto request = TRY(prepare(options, caller, refusal));
    request.script = script;
    auto& spec = request.spec;
    if (!options.has("job-name"))
        spec.name = first.has("wrap") ? "wrap" : operands.empty() ? "sbatch" : os::base_name(operands[0]);
    if (!operands.empty()) {
        spec.command = os::absolute_path(operands[0], caller.directory);
        spec.arguments.assign(operands.begin() + 1, operands.end());
    }
    const auto home = TRY(home_for(options));
    const auto accepted = TRY(submit(home, std::move(request), options, refusal));
    if (options.has("test-only")) {
        report_dry_run("sbatch", options, accepted, ignored);
        return 0;
    }
    TRY(await_handover(home, accepted, "sbatch", options.has("quiet")).transform_error([](const Error& error) {
        return error.fault == Fault::Refused ? Error{Fault::Input, fmt("{}: {}", refusal, error.what)} : error;
    }));
    announce(options, accepted, ignored);
    if (!options.has("wait")) return 0;
    TRY(flush());
    const auto verdict = TRY(protocol::ask(home, protocol::AwaitEnd{accepted.id}));
    if (verdict.exit.code != 0) return verdict.exit.code;
    return verdict.state == State::Completed ? 0 : 1;
}

} // namespace stint::cli
