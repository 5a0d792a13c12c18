#include "cli/own_commands.hpp"

#include "agent/launcher.hpp"
#include "cli/amlhpc/commands.hpp"
#include "cli/console.hpp"
#include "cli/systemd_unit.hpp"
#include "dialects/common/options.hpp"
#include "meter/node_meter.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/client.hpp"
#include "protocol/command_links.hpp"
#include "protocol/python_package.hpp"

#include "results/json.hpp"
#include <algorithm>
#include <filesystem>
#include <unistd.h>

namespace stint::cli {
namespace {

using dialects::Option;
constexpr Option help_option{"help", 'h', "", "show this"};
constexpr Option amlhpc_option{"amlhpc", 0, "", "give those that amlhpc has its flags and output"};

constexpr Option only_option{"only", 0, "slurm|pbs|lsf", "only that scheduler's, also in the jobs that they submit"};

Result<Commands> chosen_commands(const dialects::Arguments& arguments) {
    if (!arguments.has("only")) return Commands::All;
    const auto commands = protocol::parse_commands(lowercase(arguments.value("only").value_or("")));
    if (!commands) return fail(Fault::Usage, "--only takes slurm, pbs or lsf");
    if (arguments.has("amlhpc"))
        return fail(Fault::Usage, "--only does not go with --amlhpc, whose commands are of all three");
    return *commands;
}

// As a word for the shell. What an earlier `stint env` put there would bring back the other commands.
std::string rest_of_path(const std::string& own_folder) {
    auto folders = split(std::getenv("PATH") != nullptr ? std::getenv("PATH") : "", ':');
    if (std::erase_if(folders, [&](std::string_view folder) { return Mount{own_folder}.holds(folder); }) == 0)
        return R"("$PATH")";
    return shell_quote(join(Words(folders.begin(), folders.end()), ":"));
}

// Absent when the help was asked for, and has been printed.
Result<std::optional<dialects::Arguments>> read_arguments(std::string_view usage, std::span<const Option> options,
                                                          const Words& words, std::size_t operands) {
    auto arguments = TRY(dialects::parse_arguments(options, words, dialects::Operands::Anywhere));
    if (arguments.has("help")) {
        print(fmt("Usage: {}\n\n{}", usage, dialects::describe_options(options)));
        return std::nullopt;
    }
    if (arguments.operands.size() != operands) return fail(Fault::Usage, fmt("usage: {}", cut(usage, '\n').head));
    return arguments;
}

// The commands on PATH that are not ours, and that links in `folder` would replace or come before.
Words hidden_by_links(const std::string& folder, Commands commands) {
    const auto search_path = os::variable("PATH").value_or("");
    const auto folders = split_list(search_path, ":");
    const auto resolved = [](const std::string& path) { // the folder may not exist yet
        std::error_code ignored;
        return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored) / ".", ignored) / "";
    };
    const auto own_place = std::ranges::find(folders, resolved(folder), resolved);
    Words hidden;
    for (const auto& name : protocol::command_names(commands)) {
        Words rivals{os::absolute_path(name, folder)};
        std::transform(own_place, folders.end(), std::back_inserter(rivals),
                       [&](const auto& other) { return os::absolute_path(name, other); });
        const auto rival = std::ranges::find_if(rivals, [](const auto& path) {
            return os::exists(path) && os::base_name(os::read_link(path).value_or("")) != "stint" &&
                   !is_amlhpc_link(path);
        });
        if (rival != rivals.end()) hidden.push_back(*rival);
    }
    return hidden;
}

Result<int> print_status(const protocol::Home& home, const std::string& format) {
    if (format != "table" && format != "json" && format != "csv")
        return fail(Fault::Usage, "--format takes table, json or csv");
    const auto health = TRY(protocol::ask(home, protocol::Status{}));
    const auto started = os::local_time_text(health.started, "%FT%T%z");
    if (format == "json") {
        print(results::json_line({{"pid", health.pid},
                                  {"version", protocol::version},
                                  {"started", started},
                                  {"running", health.running},
                                  {"pending", health.pending}}) +
              '\n');
    } else if (format == "csv") {
        print(fmt("pid,version,started,running,pending\n{},{},{},{},{}\n", health.pid, protocol::version, started,
                  health.running, health.pending));
    } else {
        print(fmt("pid      {}\nversion  {}\nstarted  {}\nrunning  {}\npending  {}\nstate    {}\nconfig   {}\n",
                  health.pid, protocol::version, started, health.running, health.pending, home.state(), home.config()));
    }
    return 0;
}

// By signal, so that it works on a controller of any version.
Result<int> stop_controller(const protocol::Home& home) {
    auto socket = os::connect_to(home.controller_socket());
    // A controller that was killed left this host's name on the ledger, which only another can take off.
    if (!socket && os::read_link(home.file("holder"))) socket = TRY(protocol::reach_controller(home));
    const auto pid = socket ? os::peer_process(*socket) : 0;
    const auto process = pid > 0 ? os::inspect(pid) : std::nullopt;
    if (!process) return 0;
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
    for (const auto deadline = os::tick() + Seconds(60); os::is_alive({pid, process->birth});
         os::pause_for(Duration(1000))) {
        if (os::tick() > deadline)
            return fail(Fault::System, fmt("the controller, process {}, has not stopped within a minute", pid));
    }
    return 0;
}

// The Azure SDK is slow to load, so only stint-controller has it.
Result<int> hand_on(std::string command, Words words) {
    return become(protocol::controller_program(), std::move(command), std::move(words));
}

} // namespace

Result<int> cluster(const Words& words) { return hand_on("cluster", words); }
Result<int> compute(const Words& words) { return hand_on("compute", words); }
Result<int> environment_command(const Words& words) { return hand_on("environment", words); }

Result<int> schedule(const Words& words) { return hand_on("schedule", words); }
Result<int> usage_command(const Words& words) { return hand_on("usage", words); }
Result<int> workers(const Words& words) { return hand_on("workers", words); }
Result<int> doctor(const Words& words) { return hand_on("doctor", words); }

Result<int> become(const std::string& program, std::string command, Words words) {
    words.insert(words.begin(), {program, std::move(command)});
    execv(program.c_str(), os::pointers_to(words).data());
    return os::system_error("run", program);
}

Result<int> env(const Words& words) {
    constexpr auto usage =
        "eval \"$(stint env [OPTIONS])\"\nPuts sbatch, squeue and the rest first on this shell's PATH, and "
        "stint's Python package on its PYTHONPATH.";
    const auto arguments = TRY(read_arguments(usage, std::array{only_option, amlhpc_option, help_option}, words, 0));
    if (!arguments) return 0;
    const auto home = TRY(protocol::Home::from_environment());
    const auto commands = TRY(chosen_commands(*arguments));
    const auto folder = protocol::CommandChoice{commands}.folder_in(home.command_folder());
    if (folder.contains(':'))
        return fail(Fault::System, folder + " has a colon, so it cannot be on PATH", "use 'stint link DIR'");
    TRY(protocol::link_commands(folder, commands));
    TRY(os::replace_link(protocol::stint_program(), folder + "/stint"));
    auto folders = shell_quote(folder);
    if (arguments->has("amlhpc")) {
        TRY(link_amlhpc_commands(folder + "/for-amlhpc"));
        folders.insert(0, shell_quote(folder + "/for-amlhpc") + ':');
    }
    print(fmt("export PATH={}:{}\n", folders,
              commands == Commands::All ? R"("$PATH")" : rest_of_path(home.command_folder())));
    TRY(protocol::unpack_python_package(home.python_folder()));
    print(fmt("export PYTHONPATH={}\"${{PYTHONPATH:+:$PYTHONPATH}}\"\n", shell_quote(home.python_folder())));
    return 0;
}

Result<int> link(const Words& words) {
    constexpr std::array options{
        Option{"force", 'f', "", "even if that hides or replaces another scheduler's commands"}, only_option,
        amlhpc_option, help_option};
    const auto arguments = TRY(read_arguments(
        "stint link [OPTIONS] DIR\nMakes sbatch, squeue and the rest in DIR, as links to stint.", options, words, 1));
    if (!arguments) return 0;
    const auto& folder = arguments->operands[0];
    const auto commands = TRY(chosen_commands(*arguments));
    if (const auto hidden = hidden_by_links(folder, commands); !hidden.empty() && !arguments->has("force")) {
        return fail(Fault::System, fmt("links in {} would hide {}", folder, join(hidden, ", ")),
                    "add --force if that is what you want");
    }
    TRY(protocol::link_commands(folder, commands));
    if (arguments->has("amlhpc")) TRY(link_amlhpc_commands(folder));
    return 0;
}

Result<int> controller(const Words& words) {
    constexpr std::array options{Option{"format", 0, "table|json|csv", "how to print the status"}, help_option};
    constexpr auto usage =
        "stint controller status|stop|unit\nThe controller starts when a command needs it, and leaves "
        "after ten idle minutes.\n"
        "Running jobs carry on while it is stopped; pending ones wait for the next command.\n"
        "unit prints a systemd user unit that starts it after a reboot.";
    const auto arguments = TRY(read_arguments(usage, options, words, 1));
    if (!arguments) return 0;
    const auto& verb = arguments->operands[0];
    if (verb != "status" && verb != "stop" && verb != "unit")
        return fail(Fault::Usage, fmt("'{}' is not status, stop or unit", verb));
    const auto home = TRY(protocol::Home::from_environment());
    if (verb == "unit") {
        print(systemd_unit(protocol::stint_program(), os::current_environment()));
        return 0;
    }
    return verb == "stop" ? stop_controller(home) : print_status(home, arguments->value("format").value_or("table"));
}

Result<int> launcher(const Words& words) {
    if (words.size() < 3) return fail(Fault::Usage, "this is started by the controller");
    const auto home = TRY(protocol::Home::at(words[0], words[1], words[2]));
    TRY(words.size() > 3 ? agent::run_lent_launcher(home) : agent::run_launcher(home));
    return 0;
}

Result<int> node_meter(const Words& words) {
    if (!words.empty() || isatty(STDIN_FILENO) == 1) return fail(Fault::Usage, "this is started by the controller");
    meter::run_node_meter(os::Fd(STDIN_FILENO));
    return 0;
}

} // namespace stint::cli
