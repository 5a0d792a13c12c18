#include "agent/task_command.hpp"
#include "cli/lsf/shared.hpp"
#include "cli/step_relay.hpp"
#include "cli/submitting.hpp"
#include "core/limits.hpp"
#include "dialects/all/settings.hpp"
#include "dialects/lsf/directives.hpp"
#include "dialects/lsf/job_words.hpp"
#include "dialects/lsf/setting.hpp"
#include "dialects/lsf/submission.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"

#include "cli/rehearsing.hpp"
#include "dialects/common/exports.hpp"
#include <unistd.h>

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr std::string_view bsub_usage =
    "bsub [OPTIONS] [COMMAND [ARGUMENTS]]\n"
    "Submits a command, a file that has #BSUB lines, or the script on standard input.\n"
    "#BSUB lines count wherever they stand.";
constexpr std::string_view waiting_notice = "<<Waiting for dispatch ...>>\n";
constexpr int never_ran_status = 126;

// What the job is to run.
struct Work {
    std::string script;
    std::string file; // that the script is from; empty if it is a command line
    Words arguments;
    Words remarks;
};

Result<std::string> read_typed_script() {
    if (isatty(STDIN_FILENO) != 1) return os::read_all(STDIN_FILENO, limits::script_bytes);
    std::string script;
    while (script.size() <= limits::script_bytes) {
        print("bsub> ");
        TRY(flush());
        const auto line = os::read_some(STDIN_FILENO);
        if (line == "") break;
        script += line.value_or("");
    }
    return script;
}

Result<Work> find_work(const lsf::Arguments& arguments, const lsf::Config& config, KeptScript& kept) {
    const auto& words = arguments.operands;
    if (words.empty()) return Work{TRY(kept.get(true, read_typed_script)), "standard input"};
    const auto status = os::status_of(words[0]);
    const bool is_spooled = arguments.has("Zs");
    auto contents =
        is_spooled || (status && S_ISREG(status->st_mode)) ? os::read_start(words[0], limits::script_bytes) : "";
    if (is_spooled && !contents) return lsf::refuse(words[0], contents.error().what);
    const bool is_job_file = contents && lsf::has_directives(*contents);
    // The kernel could not run it where it is.
    const bool has_dos_lines =
        contents && contents->starts_with("#!") && cut(*contents, '\n').head.contains('\r') && !is_job_file;
    if (is_spooled || has_dos_lines || (is_job_file && config.parses_scripts))
        return Work{std::move(*contents), words[0], {words.begin() + 1, words.end()}};
    Work command{lsf::command_line(words) + '\n'};
    if (is_job_file) command.remarks = {fmt("the #BSUB lines of {} (LSB_BSUB_PARSE_SCRIPT is N)", words[0])};
    return command;
}

// Puts the script's options before the command line's.
Result<> take_directives(Work& work, lsf::Arguments& arguments, Words* left_out) {
    if (work.file.empty()) return {};
    work.script = TRY(lsf::check_script(work.script, work.file));
    auto [options, lookalikes] = TRY(lsf::read_directives(work.script, work.file, left_out));
    arguments.options.insert(arguments.options.begin(), options.begin(), options.end());
    work.remarks = std::move(lookalikes);
    return {};
}

Result<int> await_end(const protocol::Home& home, JobId id) {
    print_error(waiting_notice);
    const auto verdict = TRY(protocol::ask(home, protocol::AwaitEnd{id}));
    print_error("<<Job is finished>>\n");
    if (verdict.state == State::Completed || !verdict.exit.ok()) return verdict.exit.shell_code();
    int status = 0;
    const auto take = [&](const protocol::Run& run) {
        if (run.job.state == State::Completed) return;
        status =
            std::max({status, 1, run.job.started ? lsf::exit_of(run.job, run.steps).shell_code() : never_ran_status});
    };
    TRY(visit_history(home, {.jobs = {{.id = id}}}, take, Dialect::Lsf));
    return status;
}

// As the agent would start a batch job's script, but as a step whose streams come here.
protocol::StartStep interactive_step(const protocol::Launch& launch, const Environment& variables) {
    const auto& [job, spec] = std::tie(launch.job, launch.job.spec);
    protocol::StartStep step{.name = "interactive",
                             .commands = {agent::script_command(launch)},
                             .overlap = true,
                             .streams = {.append = spec.streams.append, .are_paths = true},
                             .work_dir = spec.work_dir,
                             .inheritance = agent::job_inheritance(launch, variables)};
    for (const auto stream : {&Streams::input, &Streams::output, &Streams::error}) {
        if (!(spec.streams.*stream).empty()) step.streams.*stream = dialects::stream_path(job, stream);
    }
    lsf::setting().adapt_script(launch, step);
    return step;
}

Result<int> run_interactively(const protocol::Home& home, protocol::Launch launch, bool wants_terminal,
                              const os::Signals& signals) {
    const auto id = launch.job.id;
    print_error(waiting_notice);
    auto allocation = await_allocation(home, id, signals, {});
    if (!allocation && allocation.error().fault == Fault::AlreadyFinished) {
        print_error("<<Terminated while pending>>\n");
        return never_ran_status;
    }
    if (!allocation) return std::unexpected(allocation.error());
    const auto& variables = allocation->variables;
    print_error(fmt("<<Starting on {}>>\n", cut(lookup(variables, "LSB_MCPU_HOSTS").value_or(""), ' ').head));
    launch.script_path = lookup(variables, "LSB_JOBFILENAME").value_or("");
    launch.command_folder = lookup(variables, "LSF_BINDIR").value_or(home.command_folder());
    auto step = interactive_step(launch, variables);
    if (wants_terminal) step.terminal = os::window_size(STDIN_FILENO);
    const StepRelay::Settings settings{.command = "bsub",
                                       .job = id,
                                       .quiet = true,
                                       .terminal = wants_terminal,
                                       .send_input = step.streams.input.empty(),
                                       .abort_on_first_interrupt = true,
                                       .on_task_end = [](const protocol::TaskEnded&) {}};
    const auto exit = StepRelay::run_step(home.agent_socket(id), std::move(step), signals, settings);
    allocation->relinquish(exit.value_or(ExitStatus{.code = 1}));
    return exit.transform(&ExitStatus::shell_code);
}

Result<JobId> submit(const protocol::Home& home, protocol::Submit request, bool names_queue, const Words& remarks) {
    request.token = protocol::new_token();
    const JobSpec summary{.attributes = request.spec.attributes};
    const auto accepted = TRY(submit_job(home, std::move(request)).transform_error([&](Error error) {
        return lsf::not_submitted(lsf::about_submission(std::move(error), summary));
    }));
    TRY(await_handover(home, accepted, "bsub", false).transform_error(lsf::not_submitted));
    print(fmt("Job <{}> is submitted to {}queue <{}>.\n", to_string(accepted.id), names_queue ? "" : "default ",
              accepted.partition));
    advise_on_submission("bsub", remarks, accepted);
    return flush().transform([&] { return accepted.id; });
}

struct Prepared {
    lsf::Arguments arguments;
    protocol::Home home;
    protocol::Submit request;
    Words remarks;
};

Result<Prepared> prepare(const Words& words, bool rehearses, KeptScript& kept) {
    Words changes;
    auto arguments = TRY(lsf::parse_arguments(lsf::submission_options(), words, lsf::Operands::EndTheOptions,
                                              rehearses ? &changes : nullptr));
    const auto caller = TRY(describe_caller("bsub", words));
    const auto config = TRY(lsf::load_config(caller.inheritance.environment));
    auto work = TRY(find_work(arguments, config, kept));
    TRY(take_directives(work, arguments, rehearses ? &changes : nullptr));
    if (trim(work.script).empty()) return fail(Fault::Input, "No command is specified");
    rehearses = rehearses || arguments.has("-rehearse");
    auto home = TRY(home_of_job(split_list(arguments.value("clusters").value_or(""), " ,"), rehearses));
    const auto finder = job_finder(home);
    if (rehearses) lsf::leave_out_site_options(arguments, finder, changes);
    const auto command = arguments.operands.empty() ? work.script : lsf::command_line(arguments.operands);
    auto request = TRY(lsf::make_submission(arguments, command, {&caller, &config, &finder, os::now()}));
    request.script = std::move(work.script);
    request.spec.arguments = std::move(work.arguments);
    if (rehearses) make_rehearsal(request, std::move(changes));
    return Prepared{std::move(arguments), std::move(home), std::move(request), std::move(work.remarks)};
}

} // namespace

Result<int> bsub(const Words& words) {
    Words unsupported; // they are refused once it is known that this is no rehearsal
    const auto given =
        TRY(read_arguments(bsub_usage, lsf::submission_options(), words, lsf::Operands::EndTheOptions, &unsupported)
                .transform_error(lsf::not_submitted));
    if (!given) return 0;
    KeptScript kept;
    const auto advised = [&](Error error) {
        kept.close_input();
        return with_rehearsal_advice(std::move(error), [&] {
            return prepare(words, true, kept).transform([](Prepared job) { return std::move(job.request); });
        });
    };
    const bool rehearses = given->has("-rehearse") || dialects::asks_for_rehearsal(os::current_environment());
    auto [arguments, home, request, remarks] =
        TRY(prepare(words, rehearses, kept).transform_error(lsf::not_submitted).transform_error(advised));
    if (!lsf::is_interactive(arguments)) {
        const auto id = TRY(submit(home, std::move(request), arguments.has("q"), remarks).transform_error(advised));
        return arguments.has("K") ? await_end(home, id) : 0;
    }
    const auto signals = TRY(StepRelay::catch_signals());
    request.spec.owner = os::own_process();
    protocol::Launch launch{
        .job = {.spec = request.spec}, .script = request.script, .inheritance = request.inheritance};
    launch.job.id = launch.job.array_id =
        TRY(submit(home, std::move(request), arguments.has("q"), remarks).transform_error(advised));
    const bool wants_terminal =
        arguments.last_of({"Ip", "Is", "ISp", "ISs", "tty"}) != nullptr && isatty(STDIN_FILENO) == 1;
    return run_interactively(home, std::move(launch), wants_terminal, signals);
}

} // namespace stint::cli
