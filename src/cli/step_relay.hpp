#pragma once

#include "dialects/slurm/task_lines.hpp"
#include "protocol/client.hpp"

namespace stint::cli {

// Carries a step's streams between its agent and this terminal. Its own messages are srun's; a command of
// another dialect sets `quiet`, `abort_on_first_interrupt` and `on_task_end`, and then there are none.
class StepRelay {
public:
    struct Settings {
        std::string_view command;
        JobId job{};
        bool owns_step = true; // signals go to the step; otherwise they end the relay
        bool label = false;
        bool unbuffered = false;
        bool quiet = false;
        bool terminal = false;
        bool send_input = true;
        bool abort_on_first_interrupt = false;
        bool pass_interrupts = false;
        std::optional<std::uint32_t> only_output_of;
        std::optional<std::uint32_t> only_errors_of;
        std::function<void(const protocol::TaskEnded&)> on_task_end; // takes the place of the report of failures
        int input = 0;
        bool is_verbose = false;
        std::optional<Seconds> wait_after_first_exit;
    };

    // The signals that a relay must be given.
    static Result<os::Signals> catch_signals();

    // Starts a step with the agent at `socket`, and relays it to its end.
    static Result<ExitStatus> run_step(const std::string& socket, protocol::StartStep step, const os::Signals& signals,
                                       Settings settings);

    StepRelay(protocol::Channel agent, const os::Signals& signals, Settings settings)
        : agent_(std::move(agent)), signals_(&signals), settings_(std::move(settings)) {}

    // For a step that the agent has already announced.
    void begin(const protocol::StepStarted& started);
    // Until the step ends. Gives the status of its worst task.
    Result<ExitStatus> run();

private:
    Result<> take(const protocol::FromAgent& message);
    void on_signal(int number);
    void on_interrupt();
    void send_input();
    void show(const protocol::Output& output);
    void show_lines(std::uint32_t task, bool is_error, std::string_view lines);
    void report_failures();
    void on_task_end(const protocol::TaskEnded& ended);
    void end_other_tasks();
    void say(std::string_view text) const;
    void send(const protocol::ToAgent& message) { agent_.send(message); }
    [[nodiscard]] std::string step_name() const;

    protocol::Channel agent_;
    const os::Signals* signals_;
    Settings settings_;
    std::optional<protocol::StepStarted> started_;
    std::optional<os::RawInput> raw_input_;
    std::map<std::pair<std::uint32_t, bool>, slurm::LineBuffer> partial_lines_;
    std::vector<protocol::TaskEnded> failures_; // gathered for a moment, so that like ones share a line
    std::optional<os::Tick> report_failures_at_;
    std::optional<os::Tick> last_interrupt_;
    std::optional<os::Tick> end_others_at_;
    std::vector<TaskIndex> ended_tasks_;
    ExitStatus worst_;
    std::optional<ExitStatus> aborted_;
    Result<> written_;
    bool was_queued_ = false;
    // For a step that the agent has no room to keep waiting.
    std::function<Result<protocol::Channel>()> call_again_;
    std::optional<os::Tick> next_call_;
    int refusals_ = 0;
    bool input_wanted_ = false;
    bool stopping_ = false;
    bool ended_ = false;
};

} // namespace stint::cli
