#include "cli/console.hpp"
#include "cli/perun/command_line.hpp"
#include "cli/perun/commands.hpp"
#include "monitor/log.hpp"
#include "monitor/session.hpp"
#include "os/files.hpp"
#include "os/foreground.hpp"
#include "os/socket.hpp"
#include "protocol/home.hpp"
#include "protocol/python_package.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <sys/wait.h>
#include <unistd.h>

namespace stint::cli {
namespace {

using dialects::Option;
using monitor::Session;

constexpr std::string_view usage = "stint monitor [OPTIONS] SCRIPT.py [ARGUMENTS]\n"
                                   "       stint monitor [OPTIONS] -b PROGRAM [ARGUMENTS]\n"
                                   "Measures a command's time and energy, and writes perun's files.";
constexpr std::array own_options{
    Option{"binary", 'b', "", "it is a program, not a Python script"},
    Option{"live_callback_files|live-callback-files", 0, "FILE...", "Python files that register live callbacks"}};

// As in argparse, the flag takes every word up to the next option, if a command is left after that.
Words with_one_file_each(const Words& words, std::span<const Option> options) {
    const auto first = dialects::parse_arguments(options, words, dialects::Operands::EndTheOptions);
    if (!first || first->options.empty() || first->options.back().name != own_options[1].name()) return words;
    const auto more = words.end() - std::ssize(first->operands);
    const auto rest = std::find_if(more, words.end(), [](const auto& word) { return word.starts_with('-'); });
    Words spelt_out(words.begin(), more);
    for (const auto& file : std::span(more, rest)) spelt_out.push_back("--live_callback_files=" + file);
    spelt_out.insert(spelt_out.end(), rest, words.end());
    const auto second = dialects::parse_arguments(options, spelt_out, dialects::Operands::EndTheOptions);
    return *std::prev(more) != "--" && second && !second->operands.empty() ? spelt_out : words;
}

struct Python {
    std::string program;
    std::string package; // the folder that holds it
};

Result<Python> find_python(const Environment& environment) {
    const auto chosen = os::variable("STINT_PYTHON");
    const auto path = lookup(environment, "PATH").value_or("");
    const auto here = TRY(os::current_directory());
    auto program = os::find_program(chosen.value_or("python3"), path, here);
    if (!program && !chosen) program = os::find_program("python", path, here);
    if (!program) {
        return fail(Fault::System,
                    chosen ? fmt("STINT_PYTHON names {}, which is not there", *chosen) : "there is no python3 on PATH",
                    "set STINT_PYTHON to an interpreter, or use -b for a program", 127);
    }
    return Python{*program};
}

// A home that cannot be written to, as in many containers, must not keep a command from being measured.
Result<std::string> unpack_package() {
    const auto unpack_in = [](const protocol::Home& home) {
        return protocol::unpack_python_package(home.python_folder()).transform([&] { return home.python_folder(); });
    };
    if (auto usual = protocol::Home::from_environment().and_then(unpack_in)) return usual;
    const auto spare = fmt("/tmp/stint-{}", geteuid());
    const auto home = TRY(protocol::Home::at(spare, "", spare));
    TRY(home.prepare_sockets());
    return unpack_in(home);
}

Result<std::string> find_command(const std::string& name) {
    const auto program =
        os::find_program(name, os::variable("PATH").value_or("/bin:/usr/bin"), TRY(os::current_directory()));
    const auto status = program.and_then(os::status_of);
    if (!program || !status) return fail(Fault::System, name + ": command not found", {}, 127);
    if (!S_ISREG(status->st_mode) || access(program->c_str(), X_OK) != 0)
        return fail(Fault::System, name + ": not executable", {}, 126);
    return *program;
}

Result<> check_script(const std::string& path) {
    if (const auto status = os::status_of(path); status && S_ISFIFO(status->st_mode))
        return {}; // it can be read only once
    const auto start = os::read_start(path, 1);

    if (!start) return fail(Fault::System, start.error().what, find_command(path) ? "add -b to run a program" : "", 2);
    if (start->starts_with("\177ELF") ||
        (start->starts_with("#!") && !cut(*start, '\n').head.contains("python") && !path.ends_with(".py")))
        return fail(Fault::System, path + " is not a Python script", "add -b to run a program", 2);
    return {};
}

// Python runs the rounds itself, in one interpreter as perun does, and its start is left out of them.
Result<ExitStatus> run_script(Session& session, const Python& python, const Words& callback_files, const Words& command,
                              const Environment& environment, os::Foreground& foreground) {
    const auto& plan = session.plan();
    Words arguments{python.program,
                    python.package + "/stint/_script.py",
                    std::to_string(session.descriptor()),
                    session.sampler_name(),
                    std::to_string(plan.launch.rank),
                    plan.settings.text("warmup_rounds"),
                    plan.settings.text("rounds"),
                    std::to_string(callback_files.size())};
    for (const auto* more : {&callback_files, &command}) arguments.insert(arguments.end(), more->begin(), more->end());
    const auto ended = TRY(foreground.run(python.program, std::move(arguments), environment, session.descriptor()));
    session.end_round(ended.usage); // in case it did not live to
    return ended.exit;
}

Result<ExitStatus> run_program(Session& session, const std::string& program, const Words& command,
                               const Environment& environment, os::Foreground& foreground) {
    const auto& settings = session.plan().settings;
    const std::uint64_t warmups = settings.count("warmup_rounds");
    const auto rounds = warmups + settings.count("rounds");
    for (std::uint64_t round = 0; round < rounds; ++round) {
        if (const auto signal = foreground.interruption()) return ExitStatus{.signal = *signal};
        if (round >= warmups) session.begin_round();
        const auto ended = TRY(foreground.run(program, command, environment));
        if (round >= warmups) session.end_round(ended.usage);
        if (!ended.exit.ok()) return ended.exit;
    }
    return ExitStatus{};
}

// Beside a program, the live callbacks get a Python of their own, which ends when the sampler does.
Result<pid_t> start_listener(const Session& session, const Python& python, const Words& files,
                             const Environment& environment) {
    monitor::Wire wire(TRY(os::connect_to(session.sampler_name())));
    wire.send("listen");
    const auto directory = TRY(os::current_directory());
    os::Command command{.program = python.program,
                        .arguments = {python.program, python.package + "/stint/_listener.py"},
                        .inheritance = os::current_inheritance(),
                        .directory = directory,
                        .streams = {wire.descriptor(), STDOUT_FILENO, STDERR_FILENO}};
    command.inheritance.environment = environment;
    command.arguments.insert(command.arguments.end(), files.begin(), files.end());
    return os::spawn(command);
}

Words callback_files_in(const dialects::Arguments& arguments) {
    Words files;
    for (const auto& option : arguments.options) {
        if (option.name == own_options[1].name()) files.push_back(option.value.value_or(""));
    }
    return files;
}

} // namespace

Result<int> monitor_command(const Words& words) {
    const auto options = options_with(own_options, Flags::OfEverySetting);
    auto line = TRY(read_command_line(usage, options, with_one_file_each(words, options)));
    if (!line) return 0;
    const auto& command = line->arguments.operands;
    if (command.empty()) return usage_error("give a script or, with -b, a program to run");
    const bool is_binary = line->arguments.has("binary");
    const auto files = callback_files_in(line->arguments);
    auto environment = os::current_environment();

    // All that can be refused is refused before anything is written.
    const auto program = is_binary ? TRY(find_command(command[0])) : "";
    if (!is_binary) TRY(check_script(command[0]));
    for (const auto& file : files) TRY(check_script(file));
    auto python = is_binary && files.empty() ? Python{} : TRY(find_python(environment));
    // A program may well start Python, which then finds `import perun`.
    const auto package = unpack_package();
    if (package || !python.program.empty()) protocol::add_python_path(environment, python.package = TRY(package));

    const std::filesystem::path path(command[0]);
    os::Foreground foreground;
    auto session = TRY(Session::join(
        TRY(make_plan(std::move(line->settings), is_binary ? path.filename() : path.stem(), environment))));
    session.add_variables(environment);
    const auto listener = is_binary && !files.empty() ? TRY(start_listener(session, python, files, environment)) : 0;
    const auto exit = is_binary ? run_program(session, program, command, environment, foreground)
                                : run_script(session, python, files, command, environment, foreground);
    const bool is_stored = session.leave(exit ? *exit : ExitStatus{exit.error().status});
    if (listener != 0 && exit && exit->ok()) waitpid(listener, nullptr, 0);
    return TRY(exit).ok() && !is_stored ? 1 : os::Foreground::end_like(*exit);
}

Result<int> attach(const Words& words) {
    const auto socket = words.size() >= 3 ? parse_number<int>(words[0]) : std::nullopt;
    if (!socket) return usage_error("this is started by the Python package");
    const auto environment = os::current_environment();
    Words warnings;
    auto settings = TRY(monitor::Settings::load(words[2], environment, warnings));
    for (const auto& assignment : std::span(words).subspan(3)) {
        const auto [key, value] = cut(assignment, '=');
        if (const auto done = settings.set(key, value.value_or("")); !done)
            warnings.push_back(done.error().what + "; it is ignored");
    }
    log_warnings(settings, warnings);
    const auto session = TRY(Session::join(TRY(make_plan(std::move(settings), words[1], environment))));
    TRY(os::send_descriptors(os::Fd(*socket), std::array{session.descriptor()}));

    const auto& plan = session.plan();
    Words answer{session.sampler_name(), std::to_string(plan.launch.rank), plan.settings.text("warmup_rounds"),
                 plan.settings.text("rounds")};
    Environment variables;
    session.add_variables(variables);
    for (const auto& [name, value] : variables) answer.push_back(fmt("{}={}", name, value));
    print(join(answer, std::string_view("\0", 1)));
    return 0;
}

} // namespace stint::cli
