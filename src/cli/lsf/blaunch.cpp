#include "cli/lsf/shared.hpp"
#include "cli/step_relay.hpp"
#include "core/limits.hpp"
#include "core/saved_text.hpp"
#include "dialects/lsf/job_words.hpp"
#include "dialects/lsf/submission.hpp"
#include "os/files.hpp"

namespace stint::cli {
namespace {

using namespace lsf_shared;
using Hosts = std::vector<lsf::HostSlots>;

constexpr std::string_view blaunch_usage =
    "blaunch [OPTIONS] [HOST] COMMAND [ARGUMENTS]\n"
    "Inside a job, runs a command once for each time a host is named, or else for each slot.";
constexpr auto blaunch_options = std::to_array<lsf::Option>({
    {"z", "\"HOST...\"", "the hosts"},
    {"u", "FILE", "a file of hosts"},
    {"n", "", "give it no input"},
    {"no-shell", "", "run the command itself, not through a shell"},
    {"use-login-shell", "", "run it through your login shell"},
});

Hosts hosts_of_job() { return lsf::parse_host_slots(os::variable("LSB_MCPU_HOSTS").value_or("")); }

Result<Words> read_host_file(const std::string& path) {
    const auto text = TRY(os::read_text(path, limits::list_bytes));
    Words names;
    for (const auto& line : split_list(text, "\r\n"))
        std::ranges::move(split_list(cut(line, '#').head, blanks), std::back_inserter(names));
    return names;
}

Hosts::iterator find_host(Hosts& hosts, std::string_view name) {
    if (name == "localhost") return hosts.begin();
    return std::ranges::find_if(
        hosts, [&](const auto& known) { return known.host == name || known.host == cut(name, '.').head; });
}

// How many tasks each of the job's hosts is to get. Takes a host from the front of `operands`, if one is there.
Result<Hosts> choose_hosts(const lsf::Arguments& arguments, Words& operands) {
    auto hosts = hosts_of_job();
    Words names;
    if (const auto* given = arguments.last_of({"z", "u"})) {
        names = given->name == "z" ? split_list(given->value, blanks) : TRY(read_host_file(given->value));
        if (names.empty()) return lsf::refuse(fmt("-{}", given->name), "It names no host");
    } else if (operands.size() > 1 && find_host(hosts, operands[0]) != hosts.end()) {
        names = {operands[0]};
        operands.erase(operands.begin());
    } else {
        return hosts;
    }
    for (auto& host : hosts) host.slots = 0;
    for (const auto& name : names) {
        const auto host = find_host(hosts, name);
        if (host == hosts.end()) return lsf::refuse(name, "The host is not allocated to the job");
        ++host->slots;
    }
    std::erase_if(hosts, [](const auto& host) { return host.slots == 0; });
    return hosts;
}

Words command_of(const lsf::Arguments& arguments, const Words& operands) {
    if (arguments.has("no-shell")) return operands;
    if (arguments.has("use-login-shell")) return {os::current_user().shell, "-l", "-c", lsf::command_line(operands)};
    return {"/bin/sh", "-c", lsf::command_line(operands)};
}

// A step has as many tasks on each host, so a host that is to have fewer is given idle ones.
void place_tasks(protocol::StartStep& step, const Hosts& hosts, const Words& command) {
    const auto most = std::ranges::max(hosts, {}, &lsf::HostSlots::slots).slots;
    Words names;
    for (std::uint32_t task = 0; const auto& [host, slots] : hosts) {
        names.push_back(host);
        for (std::uint32_t slot = 0; slot < slots; ++slot) {
            step.commands.push_back({"env", fmt("LSF_PM_TASKID={}", ++task)});
            std::ranges::copy(command, std::back_inserter(step.commands.back()));
        }
        step.commands.resize(names.size() * most, {"true"});
    }
    step.resources = {.tasks = step.commands.size(), .tasks_per_node = most, .overcommit = true};
    step.required_nodes = join(names, ",");
}

} // namespace

Result<int> blaunch(const Words& words) {
    const auto arguments = TRY(read_arguments(blaunch_usage, blaunch_options, words, lsf::Operands::EndTheOptions));
    if (!arguments) return 0;
    const auto job = enclosing_job();
    if (!job || hosts_of_job().empty()) return fail(Fault::System, "it runs only inside a job that bsub submitted");
    if (!job->socket.starts_with('/')) return fail(Fault::System, "it runs only on the job's first host");
    auto operands = arguments->operands;
    const auto hosts = TRY(choose_hosts(*arguments, operands));
    // As rsh does, it takes this after the host too.
    const bool follows_host = !operands.empty() && operands[0] == "-n";
    if (follows_host) operands.erase(operands.begin());
    if (operands.empty()) return fail(Fault::Usage, "no command is given");
    const auto work_dir = TRY(os::current_directory());
    protocol::StartStep step{.name = os::base_name(cut(operands[0], ' ').head),
                             .overlap = true,
                             .streams = {.input = follows_host || arguments->has("n") ? "/dev/null" : ""},
                             .work_dir = work_dir,
                             .inheritance = os::current_inheritance()};
    place_tasks(step, hosts, command_of(*arguments, operands));
    const StepRelay::Settings settings{.command = "blaunch",
                                       .job = job->id,
                                       .quiet = true,
                                       .send_input = step.streams.input.empty(),
                                       .abort_on_first_interrupt = true,
                                       .on_task_end = [](const protocol::TaskEnded&) {}};
    const auto signals = TRY(StepRelay::catch_signals());
    return StepRelay::run_step(job->socket, std::move(step), signals, settings).transform(&ExitStatus::shell_code);
}

} // namespace stint::cli
