#pragma once

#include "agent/cpu_binding.hpp"
#include "agent/task_command.hpp"
#include "dialects/slurm/task_lines.hpp"
#include "mpi/world.hpp"
#include "os/poller.hpp"
#include "os/processes.hpp"

#include <set>

namespace stint::agent {

// What a step has of its job's resources.
struct Share {
    std::vector<std::uint32_t> cpus;
    Words gpus;
    std::vector<Cpus> bound; // by task
};

// When a warning is due, in the time of its job or step.
std::optional<Duration> warning_time(std::optional<Duration> limit, const std::optional<Warning>& warning);

// The tasks of one step, their streams and what they use. A job's script is a step of one task.
// Each task leads a session, which is how its orphans are still known to be its own.
class RunningStep {
public:
    using Listener = std::function<void(const protocol::FromAgent&)>;

    RunningStep(const protocol::Launch& launch, Step record, protocol::StartStep request, Share share, Listener tell);

    // Works out the first task's command, so that `start` has less to do.
    void plan() { planned_ = command_for(0); }
    // A task that cannot start has ended, with the reason on its standard error. If even that could
    // not be opened, the reason is returned.
    Result<> start();

    void watch(os::Poller& poller, bool relay_output);
    void feed(const std::string& input);
    void resize(os::WindowSize size) const;
    // False if the process was not one of its tasks. `is_out_of_memory` is asked of one that was killed.
    bool on_exit(const os::Reaped& reaped, const std::function<bool()>& is_out_of_memory);
    // Serves its MPI ranks. Afterwards it may be aborted, and then its tasks are to be ended.
    void advance();
    void take_gathered(const protocol::Gathered& gathered);
    // For a failure that another node has told of.
    void abort(ExitStatus exit);
    [[nodiscard]] bool is_aborted() const { return is_aborted_; }
    // Why a script's output could not be written, if it could not.
    [[nodiscard]] const std::string& failure() const { return failure_; }
    // Says so on its standard error. It then ends as out of memory, whatever its tasks do.
    void mark_out_of_memory(const std::string& notice);
    [[nodiscard]] bool is_out_of_memory() const { return is_out_of_memory_; }
    // Charges it with an orphan whose parent is not known.
    void charge(const TaskUsage& usage);

    void signal_tasks(int number) const;
    void signal_all(int number) const;
    // Says why on its standard error, and marks it as cut short.
    void announce_stop(StopCause cause, bool by_user);
    // Notes the peaks, and gives the usage so far. Adds those of the agent's descendants that are its own to `pids`.
    Step measure(const std::vector<os::Process>& all, std::vector<std::int32_t>& pids);
    // Adds to the first task's standard error.
    void complain(const std::string& text) { complain(0, text); }
    // Passes on the last output, and gives the final record.
    Step finish();

    [[nodiscard]] bool tasks_have_ended() const;

    // When it was last measured.
    [[nodiscard]] Bytes memory_in_use() const { return memory_in_use_; }
    [[nodiscard]] const Step& record() const { return record_; }
    [[nodiscard]] const protocol::StartStep& request() const { return request_; }
    [[nodiscard]] const Share& share() const { return share_; }
    // The first task's own files, for the script's epilog to carry on with.
    [[nodiscard]] std::array<int, 2> output_files() const;

private:
    struct Task {
        pid_t pid = 0;
        bool running = false; // or its epilog is
        std::optional<os::Command> epilog;
        pid_t epilog_pid = 0;
        ExitStatus exit;
        os::Fd input; // our ends of the streams that are relayed
        os::Fd output;
        os::Fd error;
        os::Fd output_file;
        os::Fd error_file;
        std::string unsent_input;
        std::array<slurm::LineBuffer, 2> lines; // of output and error, on their way to labelled files
    };

    // A task's number in the whole step, of which this may be one node's part.
    [[nodiscard]] std::uint32_t rank(std::uint32_t index) const { return part_.first_task() + index; }
    Result<std::array<os::Fd, 3>> open_streams(std::uint32_t index);
    [[nodiscard]] std::string path_of(const std::string& pattern, std::uint32_t index) const;
    void add_slurm_variables(Inheritance& inheritance, std::uint32_t index) const;
    Result<os::Fd> open_shared(const std::string& pattern, std::uint32_t index);
    // Once for each task, in order: the last takes the request's environment with it.
    [[nodiscard]] os::Command command_for(std::uint32_t index);
    Result<pid_t> spawn(os::Command command, std::uint32_t index, const std::array<os::Fd, 3>& streams);
    bool start_epilog(std::uint32_t index);
    void check_written(const Result<>& written);
    // Its processes among the agent's descendants, by task.
    [[nodiscard]] std::vector<std::vector<os::Process>> processes(const std::vector<os::Process>& all) const;
    void complain(std::uint32_t index, const std::string& text);
    void end_task(std::uint32_t index, ExitStatus exit);
    bool relay(std::uint32_t index, bool is_error);
    void drain(std::uint32_t index);
    void push_input();

    const protocol::Launch* launch_;
    Step record_;
    os::Tick began_ = os::tick();
    Instant began_at_ = os::now();
    Bytes memory_in_use_;
    protocol::StartStep request_;
    protocol::StepPart part_;
    Share share_;
    Listener tell_;
    std::vector<Task> tasks_;
    std::optional<os::Command> planned_;
    std::optional<mpi::World> world_;
    std::set<std::string> opened_; // files already truncated
    bool input_awaited_ = false;   // its sender waits to hear that all was taken
    bool input_ended_ = false;
    bool stopping_ = false;
    std::string failure_;
    bool is_aborted_ = false;
    bool is_out_of_memory_ = false;
};

} // namespace stint::agent
