#include "cli/pbs/census.hpp"
#include "cli/pbs/interactive.hpp"
#include "cli/pbs/shared.hpp"
#include "cli/submitting.hpp"
#include "core/limits.hpp"
#include "dialects/pbs/exports.hpp"
#include "dialects/pbs/job_start.hpp"
#include "dialects/pbs/submission.hpp"
#include "os/files.hpp"

#include "cli/rehearsing.hpp"
#include "dialects/common/exports.hpp"
#include "dialects/pbs/rehearsal.hpp"
#include <csignal>
#include <unistd.h>

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view qsub_usage =
    "qsub [OPTIONS] [SCRIPT | - | -- PROGRAM [ARGUMENTS]]\n"
    "Submits a job script, from a file or standard input. Options may also be #PBS lines in it.\n"
    "The job starts in your home directory, without your variables. Set STINT_PBS=torque for Torque's habits.";

constexpr int never_ran_status = 3;

// What a job is to run.
struct Work {
    std::string file; // empty for standard input
    Words program;    // instead of a script
};

Result<Work> work_of(const Arguments& arguments, Words program) {
    const auto& operands = arguments.operands;
    for (const auto& operand : operands) {
        if (const auto note = pbs::typographic_note(operand); !note.empty() && !os::exists(operand))
            return fail(Fault::Usage, fmt("'{}' is neither an option nor a file{}", operand, note));
    }
    if (arguments.has("execute") && program.empty()) return Work{.program = {"/bin/sh", "-c", join(operands, " ")}};
    if (operands.size() > (program.empty() ? 1U : 0U))
        return fail(Fault::Usage,
                    fmt("'{}' is one word too many: a script takes arguments only by -F", operands.back()));
    return Work{operands.empty() || operands[0] == "-" ? "" : operands[0], std::move(program)};
}

Result<std::string> read_script(const std::string& file) {
    const bool is_input = file.empty() || file == "/dev/stdin"; // not opened by name, which fails for a socket
    if (is_input && isatty(STDIN_FILENO) == 1)
        advise("qsub", "Job script will be read from standard input. Submit with CTRL+D.");
    auto script =
        is_input ? os::read_all(STDIN_FILENO, limits::script_bytes) : os::read_start(file, limits::script_bytes);
    if (!script) return fail(Fault::Input, fmt("script file:: {}", os::describe_errno(errno)), script.error().what);
    return script;
}

// Gives the script, whose directives are added to `options`.
Result<std::string> take_script(pbs::JobOptions& options, const Work& work, KeptScript& kept) {
    if (!work.program.empty()) return fmt("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(work.program.front()));
    if (options.has("interactive") && work.file.empty()) return "";
    auto script =
        TRY(pbs::check_script(TRY(kept.get(work.file.empty(), [&] { return read_script(work.file); })), work.file));
    const auto prefix =
        options.value("prefix").value_or(os::variable("PBS_DPREFIX").value_or(std::string(pbs::usual_prefix)));
    TRY(pbs::add_directives(options, TRY(pbs::read_directives(script, prefix, work.file))));
    return script;
}

void give_advice(const pbs::JobOptions& options, const protocol::Accepted& accepted) {
    advise_on_submission("qsub", options.ignored, accepted);
    const auto paths = options.value("output").value_or("") + options.value("error").value_or("");
    if (paths.contains('$') && options.flavour != Dialect::Torque)
        advise("qsub",
               fmt("PBS Pro fills in no variable in -o and -e; Torque does, with {}=torque", pbs::flavour_variable));
}

// Gives the signal that came first, if one did.
Result<std::optional<int>> await_end(const protocol::Home& home, JobId id, const os::Signals& signals) {
    std::optional<int> signal;
    const auto watch = [&](os::Poller& poller) { signals.watch(poller, [&](int number) { signal = number; }); };
    auto reply = TRY(protocol::await_reply(home, protocol::AwaitEnd{id}, {watch, [&] { return signal.has_value(); }}));
    if (!reply) return signal;
    TRY(protocol::expect<protocol::Verdict>(std::move(*reply)));
    return std::nullopt;
}

// -W block=true
Result<int> block(const protocol::Home& home, JobId id, const std::string& name, Dialect flavour) {
    const auto signals = TRY(os::Signals::catch_these({SIGINT, SIGTERM, SIGHUP}));
    TRY(flush());
    if (const auto signal = TRY(await_end(home, id, signals))) {
        TRY(control_jobs(home, {{{.id = id}}, Event(event::Cancel{})}));
        return fail(Fault::Input, fmt("wait for job {} interrupted by signal {}", name, *signal), {}, 2);
    }
    std::optional<int> status;
    TRY(take_census(home, {.jobs = {{.id = id}}, .with_usage = true},
                    [&](const pbs::JobStatus& ended) { status = pbs::exit_status(ended, flavour); }));
    if (!status) return fail(Fault::Input, name + " was deleted before it ran", {}, never_ran_status);
    return static_cast<unsigned char>(*status);
}

Result<int> run_batch(const protocol::Home& home, protocol::Submit request, const pbs::JobOptions& options,
                      bool& is_submitted) {
    const bool is_array = !request.tasks.empty();
    const auto accepted = TRY(submit_job(home, std::move(request)));
    TRY(await_handover(home, accepted, "qsub", options.has("quiet")));
    is_submitted = true;
    const auto name = pbs::id_text(accepted.id, is_array, {}, accepted.cluster);
    if (!options.has("quiet")) {
        print(name + '\n');
        give_advice(options, accepted);
    }
    const bool blocks = options.value("block").and_then(pbs::parse_boolean).value_or(false);
    return blocks ? block(home, accepted.id, name, options.flavour) : 0;
}

struct PbsJob {
    pbs::JobOptions options;
    protocol::Submit request;
};

// What qsub was given.
struct Submission {
    Arguments arguments;
    Work work;
    dialects::Caller caller;
    KeptScript kept;

    Result<PbsJob> read(Dialect flavour, bool rehearses) {
        auto options = TRY(pbs::read_command_line(arguments, flavour, rehearses));
        auto script = TRY(take_script(options, work, kept));
        if (options.rehearses) pbs::leave_out_site_options(options, caller);
        auto request = TRY(
            pbs::make_submission(options, caller, work.file.empty() ? "STDIN" : os::base_name(work.file), os::now()));
        request.token = protocol::new_token();
        auto& spec = request.spec;
        spec.submit_line = pbs::submit_line(caller, arguments);
        if (!options.has("interactive")) {
            request.script = std::move(script);
            if (!work.file.empty()) spec.command = os::absolute_path(work.file, caller.directory);
            if (!work.program.empty()) spec.command = work.program.front();
            if (!work.program.empty())
                spec.arguments.insert(spec.arguments.begin(), work.program.begin() + 1, work.program.end());
        }
        if (options.rehearses) make_rehearsal(request, options.changes);
        return PbsJob{std::move(options), std::move(request)};
    }

    // A script that one PBS refuses may be the other's.
    Result<PbsJob> read_as_rehearsal(Dialect flavour) {
        auto job = read(flavour, true);
        if (job) return job;
        const bool was_torque = flavour == Dialect::Torque;
        kept.close_input();
        auto other = read(was_torque ? Dialect::Pbs : Dialect::Torque, true);
        // Torque passes over words that it does not know, which would hide a fault.
        if (!other ||
            std::ranges::any_of(other->options.ignored, [](const auto& line) { return !line.starts_with('#'); }))
            return job;
        other->options.changes.push_back(fmt("it is read as {} would read it", was_torque ? "PBS Pro" : "Torque"));
        make_rehearsal(other->request, other->options.changes);
        return other;
    }

    Result<int> submit(Dialect flavour) {
        const bool rehearses =
            arguments.has("rehearse") || dialects::asks_for_rehearsal(caller.inheritance.environment);
        auto [options, request] = TRY(rehearses ? read_as_rehearsal(flavour) : read(flavour, false));
        const auto server = pbs::parse_destination(options.value("queue").value_or("")).server;
        const auto home = TRY(home_of_job(split_list(server), options.rehearses));
        if (options.has("interactive")) return run_interactive(home, std::move(request), work.program);
        return run_batch(home, std::move(request), options, is_submitted);
    }

    bool is_submitted = false;
};

} // namespace

Result<int> qsub(const Words& words, Dialect flavour) {
    const auto dashes = std::ranges::find(words, "--");
    const auto arguments = TRY(read_arguments(qsub_usage, pbs::qsub_options(), {words.begin(), dashes}, flavour));
    if (!arguments) return 0;
    if (dashes != words.end() && dashes + 1 == words.end()) return fail(Fault::Usage, "a program must follow --");
    auto work = TRY(work_of(*arguments, {dashes + (dashes != words.end() ? 1 : 0), words.end()}));
    auto caller = TRY(describe_caller("qsub", words));
    Submission order{*arguments, std::move(work), std::move(caller)};
    return order.submit(flavour).transform_error([&](Error error) {
        if (order.is_submitted || order.arguments.has("interactive")) return error;
        order.kept.close_input();
        return with_rehearsal_advice(pbs::worded(std::move(error)), [&] {
            return order.read_as_rehearsal(flavour).transform([](PbsJob job) { return std::move(job.request); });
        });
    });
}

} // namespace stint::cli::pbs_cli
