#include "cli/slurm/batch_job.hpp"
#include "core/limits.hpp"
#include "core/saved_text.hpp"
#include "dialects/slurm/directives.hpp"
#include "os/files.hpp"

#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view sbatch_usage =
    "sbatch [OPTIONS] [SCRIPT [ARGUMENTS]]\n"
    "Submits a job script, from a file or standard input. Options may also be #SBATCH lines in it.\n"
    "Slurm's other options are accepted where they are harmless: see --test-only -v.";
constexpr std::string_view sbatch_refusal = "Batch job submission failed";
constexpr std::string_view bash_line = "#!/bin/bash\n";

Result<std::string> read_script(const Words& operands, const std::optional<std::string>& wrapped, UsualShell shell) {
    if (wrapped) {
        for (const auto& operand : operands) TRY(refuse_pasted_dash(operand));
        if (!operands.empty()) return fail(Fault::Input, "Script arguments not permitted with --wrap option");
        return fmt("{}# This script was created by sbatch --wrap.\n\n{}\n",
                   shell == UsualShell::Bash ? bash_line : "#!/bin/sh\n", *wrapped);
    }
    if (operands.empty()) return os::read_all(STDIN_FILENO, limits::script_bytes);
    // Not opened by name, which fails when standard input is a socket.
    auto script = operands[0] == "/dev/stdin" ? os::read_all(STDIN_FILENO, limits::script_bytes)
                                              : os::read_start(operands[0], limits::script_bytes);
    if (script) return script;
    const auto character = name_typographic_character(operands[0]);
    return fail(Fault::Input,
                fmt("Unable to open file {}{}", operands[0],
                    character ? fmt("\nthat word has {}; type it again in plain text", *character) : ""),
                script.error().what);
}

Result<std::string> runnable(std::string_view saved, std::string_view file, UsualShell shell) {
    const auto text = saved_text(saved).value_or("");
    if (shell == UsualShell::Sh || text.starts_with("#!") || trim(text).empty() || saved.size() > limits::script_bytes)
        return slurm::check_script(saved, file);
    // Checked on one line with its first, so that an error's line number is the file's.
    TRY(slurm::check_script(fmt("#!{}", text), file));
    return fmt("{}{}", bash_line, text);
}

// amlhpc's -w is a command to wrap. Gives the command line with that meaning, or nothing if it has no such -w.
Result<Words> with_wrapped_command(const slurm::JobOptionTable& table, const Words& words) {
    Words respelt;
    bool wraps = false;
    bool names_environment = false;
    for (const auto& given :
         TRY(dialects::parse_arguments(table.syntax(), words, dialects::Operands::EndTheOptions)).options) {
        const bool is_letter = !words[given.word].starts_with("--");
        const bool is_command = is_letter && given.name == "nodelist";
        wraps = wraps || is_command;
        names_environment = names_environment || (is_letter && given.name == "error");
        respelt.push_back(fmt("--{}{}", is_command ? "wrap" : given.name, given.value ? '=' + *given.value : ""));
    }
    if (wraps && names_environment)
        return fail(Fault::Input, "with -w COMMAND, -e could be amlhpc's or Slurm's: write --environment or --error");
    return wraps ? respelt : Words{};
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

void announce(const slurm::JobOptions& options, const protocol::Accepted& accepted) {
    const auto id = to_string(accepted.id);
    const bool names_cluster = options.has("clusters");
    if (options.has("parsable")) print(names_cluster ? fmt("{};{}\n", id, accepted.cluster) : id + '\n');
    else if (!options.has("quiet"))
        print(fmt("Submitted batch job {}{}\n", id, names_cluster ? fmt(" on cluster {}", accepted.cluster) : ""));
}

} // namespace

Result<std::optional<BatchJob>> read_batch_job(const Words& words, const slurm::Caller& caller, UsualShell shell,
                                               KeptScript& kept) {
    const slurm::JobOptionTable table(slurm::Sbatch);
    const auto apply_shell = [&](slurm::JobOptions& options) -> Result<Words> {
        TRY(table.apply_variables(options, caller.inheritance.environment));
        return table.apply(options, words);
    };
    // The command line is read twice: first to find the script, and then to override its directives.
    slurm::JobOptions first{.now = os::now()};
    const auto operands = TRY(apply_shell(first));
    if (answered_about_itself([&](std::string_view name) { return first.has(name); }, sbatch_usage, table.syntax()))
        return std::nullopt;
    const auto file = operands.empty() ? "standard input" : operands[0];
    const bool may_wrap = first.has("nodelist") && operands.empty() && !first.has("wrap");
    const bool is_typed = may_wrap && isatty(STDIN_FILENO) == 1;
    const auto read = [&] {
        return kept.get(operands.empty() && !first.has("wrap"),
                        [&] { return read_script(operands, first.value("wrap"), shell); });
    };
    auto saved = is_typed ? "" : TRY(read());
    if (may_wrap && saved.empty()) {
        if (const auto respelt = TRY(with_wrapped_command(table, words)); !respelt.empty())
            return read_batch_job(respelt, caller, UsualShell::Bash, kept = {});
        if (is_typed) saved = TRY(read());
    }
    auto script = TRY(runnable(saved, file, first.rehearses ? UsualShell::Bash : shell));

    BatchJob job{.options = {.now = first.now, .rehearses = first.rehearses}};
    const auto text = TRY(saved_text(saved));
    if (!text.starts_with("#!")) job.options.changes.emplace_back("it has no #! line, so bash runs it");
    if (!first.has("wrap"))
        job.ignored = TRY(apply_directives(table, job.options, text, file, first.has("ignore-pbs")));
    TRY(apply_shell(job.options));
    job.request = TRY(prepare(job.options, caller, sbatch_refusal));
    job.request.script = std::move(script);
    if (job.options.rehearses) make_rehearsal(job.request, job.options.changes);
    auto& spec = job.request.spec;
    if (!job.options.has("job-name"))
        spec.name = first.has("wrap") ? "wrap" : operands.empty() ? "sbatch" : os::base_name(operands[0]);
    if (!operands.empty()) {
        spec.command = os::absolute_path(operands[0], caller.directory);
        spec.arguments.assign(operands.begin() + 1, operands.end());
    }
    return job;
}

Result<int> submit_batch_job(BatchJob& job, std::string_view command, const Announcer& announce) {
    const auto& options = job.options;
    const auto home = TRY(home_for(options));
    const auto accepted = TRY(submit(home, std::move(job.request), options, sbatch_refusal));
    if (options.has("test-only")) {
        report_dry_run(command, options, accepted, job.ignored);
        return 0;
    }
    TRY(await_handover(home, accepted, command, options.has("quiet")).transform_error([](const Error& error) {
        return error.fault == Fault::Refused ? Error{Fault::Input, fmt("{}: {}", sbatch_refusal, error.what)} : error;
    }));
    announce(home, accepted);
    if (!options.has("quiet")) advise_on_submission(command, job.ignored, accepted);
    if (!options.has("wait")) return 0;
    TRY(flush());
    const auto verdict = TRY(protocol::ask(home, protocol::AwaitEnd{accepted.id}));
    if (verdict.exit.code != 0) return verdict.exit.code;
    return verdict.state == State::Completed ? 0 : 1;
}

Result<int> sbatch(const Words& words) {
    auto caller = TRY(describe_caller("sbatch", words));
    KeptScript kept;
    const auto as_rehearsal = [&]() -> Result<protocol::Submit> {
        kept.close_input();
        caller.inheritance.environment[rehearse_variable] = "1";
        return TRY(read_batch_job(words, caller, UsualShell::Sh, kept)).value_or(BatchJob{}).request;
    };
    const auto submit = [&]() -> Result<int> {
        auto job = TRY(read_batch_job(words, caller, UsualShell::Sh, kept));
        if (!job) return 0;
        if (!job->options.has("test-only")) report_options("sbatch", job->options);
        return submit_batch_job(*job, "sbatch", [&options = job->options](const auto& /*home*/, const auto& accepted) {
            announce(options, accepted);
        });
    };
    return submit().transform_error([&](Error error) { return with_rehearsal_advice(std::move(error), as_rehearsal); });
}

} // namespace stint::cli
