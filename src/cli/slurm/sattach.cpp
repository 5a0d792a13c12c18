#include "cli/slurm/step_relay.hpp"
#include "os/files.hpp"

#include <fcntl.h>

namespace stint::cli {
namespace {

constexpr std::string_view usage =
    "sattach [options] <jobid.stepid>\n"
    "Joins the streams of a running step. With JOB.batch, follows the script's output file.";
constexpr auto options = std::to_array<Option>({
    {"label", 'l', "", "put the task's number before each line"},
    {"layout", 0, "", "show the step's tasks, and return"},
    {"output-filter", 0, "TASK", "show only this task's standard output"},
    {"error-filter", 0, "TASK", "show only this task's standard error"},
    {"pty", 0, "", "join a step that has a terminal"},
    {"quiet", 'Q', "", "print only errors"},
});

void print_layout(const protocol::StepStarted& started) {
    const auto tasks = started.step.tasks;
    print(fmt("Job step layout:\n\t{0} tasks, 1 nodes ({1})\n\n\tNode 0 ({1}), {0} task(s): ", tasks, started.node));
    for (std::uint32_t task = 0; task < tasks; ++task) print(fmt("{} ", task));
    print("\n");
}

// The script writes straight to its file, so that is read until the agent hangs up.
Result<int> follow_file(const std::string& path, protocol::Channel& agent) {
    const auto file = TRY(os::open_file(path, O_RDONLY));
    for (bool running = true; running;) {
        running = agent.is_open();
        for (auto bytes = os::read_some(file.get()); bytes && !bytes->empty(); bytes = os::read_some(file.get()))
            print(*bytes);
        TRY(flush());
        os::Poller poller;
        agent.watch(poller);
        poller.wake_after(std::chrono::milliseconds(agent.is_open() ? 100 : 0));
        poller.wait();
    }
    return 0;
}

} // namespace

Result<int> sattach(const Words& words) {
    const auto arguments = TRY(read_arguments(usage, options, words));
    if (!arguments) return 0;
    const auto ref = arguments->operands.size() == 1 ? slurm::parse_job_ref(arguments->operands[0]) : std::nullopt;
    if (!ref || !ref->step) {
        return fail(Fault::Input,
                    fmt("{}\n{}",
                        arguments->operands.size() == 1 ? "Failed to parse stepid from command line options"
                                                        : "too many parameters",
                        slurm::bare(fmt("Usage: {}", cut(usage, '\n').head))));
    }
    const auto no_step = [](const Error& error) {
        return error.fault == Fault::System
                   ? error
                   : Error{Fault::Input, "Could not get job step info: " + slurm::refusal_text(error)};
    };
    const auto home = TRY(home_for_cluster(arguments->list("clusters")));
    const auto job = TRY(running_job(home, *ref).transform_error(no_step));
    auto agent =
        TRY(protocol::call_agent(home.agent_socket(job.id), protocol::Attach{*ref->step}).transform_error(no_step));
    const auto started = TRY(protocol::hear_agent<protocol::StepStarted>(agent).transform_error(no_step));
    if (arguments->has("layout")) {
        print_layout(started);
        return 0;
    }
    if (!started.output_file.empty()) return follow_file(started.output_file, agent);
    const auto task = [&](std::string_view name) {
        return arguments->value(name).and_then(parse_number<std::uint32_t>);
    };
    const auto signals = TRY(StepRelay::catch_signals());
    StepRelay relay(std::move(agent), signals,
                    {.command = "sattach",
                     .job = job.id,
                     .owns_step = false,
                     .label = arguments->has("label"),
                     .quiet = arguments->has("quiet"),
                     .terminal = arguments->has("pty"),
                     .only_output_of = task("output-filter"),
                     .only_errors_of = task("error-filter")});
    relay.begin(started);
    return relay.run().transform(&ExitStatus::shell_code);
}

} // namespace stint::cli
