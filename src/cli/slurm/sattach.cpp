#include "cli/slurm/sattach.hpp"

#include "cli/slurm/shared.hpp"
#include "cli/step_relay.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "dialects/slurm/queue_fields.hpp"
#include "os/files.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view sattach_usage =
    "sattach [options] <jobid.stepid>\n"
    "Joins the streams of a running step. With JOB.batch, follows the script's output file.\n"
    "With JOB alone, prints that file as it is; with -f, follows it from before the job starts until it ends.";
constexpr auto sattach_options = std::to_array<Option>({
    {"follow", 'f', "", "follow the job's output until it ends"},
    {"label", 'l', "", "put the task's number before each line"},
    {"layout", 0, "", "show the step's tasks, and return"},
    {"output-filter", 0, "TASK", "show only this task's standard output"},
    {"error-filter", 0, "TASK", "show only this task's standard error"},
    {"pty", 0, "", "join a step that has a terminal"},
    {"quiet", 'Q', "", "print only errors"},
    {"input-filter", 0, "TASK", "input goes to the tasks that srun gives it to", Effect::Refused},
});

void print_layout(const protocol::StepStarted& started) {
    const auto tasks = started.step.tasks;
    print(fmt("Job step layout:\n\t{0} tasks, 1 nodes ({1})\n\n\tNode 0 ({1}), {0} task(s): ", tasks, started.node));
    for (std::uint32_t task = 0; task < tasks; ++task) print(fmt("{} ", task));
    print("\n");
}

} // namespace

// The script writes to its file, or a node's output is put there, so that is read until the job has ended.
Result<int> show_output(const protocol::Home& home, const JobRef& ref, bool follow) {
    os::Fd file;
    for (bool more = true; more;) {
        std::vector<Job> jobs;
        TRY(visit_history(home, {.jobs = {ref}, .with_steps = false}, [&](protocol::Run& run) {
            if (!ref.tasks.empty() || run.job.id == ref.id) jobs.push_back(std::move(run.job));
        }));
        if (jobs.empty()) return fail(Fault::Input, "Could not get job step info: Invalid job id specified");
        const auto& job = jobs[0];
        if (job.is_foreign() || !job.spec.is_batch())
            return fail(Fault::Input, "the job has no output file that stint knows of");
        more = follow && !is_finished(job.state);
        if (!file && job.started)
            file = os::open_file(slurm::stream_path(job, &Streams::output), O_RDONLY).value_or(os::Fd());
        if (struct stat status{}; fstat(file.get(), &status) == 0 && status.st_size < lseek(file.get(), 0, SEEK_CUR))
            lseek(file.get(), 0, SEEK_SET); // it has begun again
        for (auto bytes = os::read_some(file.get()); bytes && !bytes->empty(); bytes = os::read_some(file.get()))
            print(*bytes);
        TRY(flush());
        if (more) os::pause_for(std::chrono::milliseconds(200));
    }
    return 0;
}

Result<int> sattach(const Words& words) {
    const auto arguments = TRY(read_arguments(sattach_usage, sattach_options, words));
    if (!arguments) return 0;
    const auto home = TRY(home_for(*arguments));
    const auto ref = arguments->operands.size() == 1 ? find_job(home, arguments->operands[0]) : std::nullopt;
    if (ref && !ref->step) return show_output(home, *ref, arguments->has("follow"));
    if (!ref || !ref->step) {
        return fail(Fault::Input,
                    fmt("{}\n{}",
                        arguments->operands.size() == 1 ? "Failed to parse stepid from command line options"
                                                        : "too many parameters",
                        slurm::bare(fmt("Usage: {}", cut(sattach_usage, '\n').head))));
    }
    const auto no_step = [](const Error& error) {
        return error.fault == Fault::System
                   ? error
                   : Error{Fault::Input, "Could not get job step info: " + slurm::refusal_text(error)};
    };
    const auto job = TRY(running_job(home, *ref).transform_error(no_step));
    if (ref->step == StepId::Batch && !arguments->has("layout")) return show_output(home, *ref, true);
    const auto socket = TRY(reach_agent(home, job).transform_error(no_step));
    auto agent = TRY(protocol::call_agent(socket, protocol::Attach{*ref->step}).transform_error(no_step));
    const auto started = TRY(protocol::hear_agent<protocol::StepStarted>(agent).transform_error(no_step));
    if (arguments->has("layout")) {
        print_layout(started);
        return 0;
    }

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
