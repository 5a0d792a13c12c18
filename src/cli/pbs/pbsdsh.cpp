#include "cli/pbs/shared.hpp"
#include "cli/step_relay.hpp"
#include "dialects/pbs/limits.hpp"
#include "os/files.hpp"

#include <unistd.h>

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view pbsdsh_usage = "pbsdsh [OPTIONS] [--] PROGRAM [ARGUMENTS]\n"
                                          "In a job, runs a copy of the program for each line of $PBS_NODEFILE.";

constexpr auto pbsdsh_options = std::to_array<Option>({
    {"copies", 'c', "N", "only for the first N lines, going round if there are fewer"},
    {"line", 'n', "INDEX", "only for that line, from 0"},
    {"unique", 'u', "", "once on each host"},
    {"host", 'h', "NAME", "once, on that host"},
    {"serial", 's', "", "one after another"},
    {"verbose", 'v', "", "report every copy's end"},
    {"no-wait", 'o', "", "do not wait for them; in Torque, no effect"},
    {"whole-environment", 'E', "", "every copy gets all the job's variables", Effect::None},
});

struct Copy {
    std::size_t line = 0;
    std::size_t number = 0; // among the copies
};

struct Plan {
    Words lines;
    Words hosts; // each once, in order
    std::vector<Copy> copies;

    [[nodiscard]] std::size_t host_of(const Copy& copy) const {
        return static_cast<std::size_t>(std::ranges::find(hosts, lines[copy.line]) - hosts.begin());
    }
};

Result<Plan> plan_copies(const Arguments& arguments, Words lines) {
    if (lines.empty()) return fail(Fault::Input, "the job's node file is empty");
    Plan plan{.lines = std::move(lines)};
    std::vector<std::size_t> chosen;
    for (std::size_t line = 0; line < plan.lines.size(); ++line) {
        const auto& host = plan.lines[line];
        const bool is_first = !std::ranges::contains(plan.hosts, host);
        if (is_first) plan.hosts.push_back(host);
        if (arguments.value("host").value_or(host) == host &&
            (is_first || !(arguments.has("unique") || arguments.has("host"))))
            chosen.push_back(line);
    }
    if (chosen.empty())
        return fail(Fault::Input, arguments.value("host").value_or("") + " is not one of the job's hosts");
    const auto count = parse_number<std::uint32_t>(arguments.value("copies").value_or(std::to_string(chosen.size())));
    const auto line = parse_number<std::uint32_t>(arguments.value("line").value_or("0"));
    if (!count || *count > pbs::most::count || !line || (arguments.has("copies") && arguments.has("line")))
        return fail(Fault::Usage, "give -c a count, or -n the index of a line");
    for (std::size_t number = 0; number < (arguments.has("line") ? 1 : *count); ++number)
        plan.copies.push_back({chosen[(*line + number) % chosen.size()], number});
    return plan;
}

class Runner {
public:
    Runner(const Arguments& arguments, const Plan& plan, Enclosing job, Dialect flavour)
        : arguments_(&arguments), plan_(&plan), job_(std::move(job)), flavour_(flavour) {}

    // As one step. A step has as many tasks on each host, so a host with fewer copies is given idle ones.
    Result<ExitStatus> run(std::span<const Copy> copies, const os::Signals& signals) const {
        std::map<std::size_t, std::vector<const Copy*>> by_host;
        std::size_t most = 0;
        for (const auto& copy : copies) {
            auto& there = by_host[plan_->host_of(copy)];
            there.push_back(&copy);
            most = std::max(most, there.size());
        }
        protocol::StartStep step{.name = os::base_name(arguments_->operands.front()),
                                 .overlap = true,
                                 .streams = {.input = "/dev/null"},
                                 .work_dir = os::variable("PBS_JOBDIR").value_or("/"),
                                 .inheritance = os::current_inheritance()};
        std::vector<const Copy*> tasks;
        Words hosts;
        for (auto& [host, there] : by_host) {
            hosts.push_back(plan_->hosts[host]);
            there.resize(most);
            std::ranges::copy(there, std::back_inserter(tasks));
        }
        for (const auto* copy : tasks) step.commands.push_back(copy != nullptr ? command_of(*copy) : Words{"true"});
        step.resources = {.tasks = tasks.size(), .tasks_per_node = most, .overcommit = true};
        step.required_nodes = join(hosts, ",");
        const auto on_task_end = [&](const protocol::TaskEnded& ended) {
            if (const auto* copy = tasks.at(ended.task)) report(*copy, ended.exit);
        };
        return StepRelay::run_step(job_.socket, std::move(step), signals,
                                   {.command = "pbsdsh",
                                    .job = job_.id,
                                    .quiet = true,
                                    .send_input = false,
                                    .abort_on_first_interrupt = true,
                                    .on_task_end = on_task_end});
    }

private:
    [[nodiscard]] Words command_of(const Copy& copy) const {
        Words command{"env", fmt("PBS_NODENUM={}", plan_->host_of(copy)), fmt("PBS_VNODENUM={}", copy.line),
                      fmt("PBS_TASKNUM={}", copy.number + 2)}; // the script is the first
        std::ranges::copy(arguments_->operands, std::back_inserter(command));
        return command;
    }

    void report(const Copy& copy, ExitStatus exit) const {
        if (exit.ok() && !arguments_->has("verbose")) return;
        const int status = exit.signal != 0 ? 256 + exit.signal : exit.code;
        if (flavour_ == Dialect::Torque)
            return print_error(fmt("pbsdsh: task {} exit status {}\n", copy.number, status));
        print(fmt("pbsdsh: task 0x{:08X} exit status {}\n", copy.number, status));
        (void)flush();
    }

    const Arguments* arguments_;
    const Plan* plan_;
    Enclosing job_;
    Dialect flavour_;
};

} // namespace

Result<int> pbsdsh(const Words& words, Dialect flavour) {
    const auto arguments =
        TRY(read_arguments(pbsdsh_usage, pbsdsh_options, words, flavour, dialects::Operands::EndTheOptions));
    if (!arguments) return 0;
    if (arguments->operands.empty()) return fail(Fault::Usage, "name a program to run");
    const auto job = enclosing_job();
    const auto node_file = os::variable("PBS_NODEFILE");
    if (!job || !node_file) return fail(Fault::Input, "not executing under PBS");
    if (!job->socket.starts_with('/'))
        return fail(Fault::System, "tasks can be started only from the job's first node");
    const auto plan =
        TRY(plan_copies(*arguments, split_list(TRY(os::read_text(*node_file, limits::list_bytes)), blanks)));
    if (arguments->has("no-wait") && flavour != Dialect::Torque) {
        const auto child = fork(); // a step ends with whoever started it
        if (child < 0) return os::system_error("start a process");
        if (child > 0) return 0;
    }
    const auto signals = TRY(StepRelay::catch_signals());
    const Runner runner(*arguments, plan, *job, flavour);
    const auto at_once = arguments->has("serial") ? 1 : plan.copies.size();
    ExitStatus worst;
    for (std::size_t first = 0; first < plan.copies.size(); first += at_once) {
        worst = worse(
            worst,
            TRY(runner.run(std::span(plan.copies).subspan(first, at_once), signals).transform_error([](Error error) {
                if (error.fault != Fault::System) error.fault = Fault::Input; // the agent's words say more than PBS's
                return error;
            })));
    }
    // PBS Pro's reports a copy that fails, and itself succeeds.
    return flavour == Dialect::Torque ? worst.shell_code() : 0;
}

} // namespace stint::cli::pbs_cli
