// What a job finds around it, in the words of the scheduler that it was written for.
#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::dialects {

// How a batch job's script has ended.
struct Finale {
    const protocol::Launch* launch;
    const Environment* variables;
    const Step* script;
    const Outcome* outcome;
    int output = -1; // the script's files, still open; negative if they could not be opened
    int error = -1;
    Duration cpu_time{}; // of all the job's processes on this node
};

// The agent, the nodes and the controller know a dialect only through this.
class Setting {
public:
    Setting() = default;
    Setting(const Setting&) = delete;
    Setting& operator=(const Setting&) = delete;
    virtual ~Setting() = default;

    // Where one of the script's streams goes, as an absolute path. Any machine may ask.
    [[nodiscard]] virtual std::string stream_path(const Job& job, const std::string Streams::* stream) const = 0;
    // Is the stream added to its file? Otherwise the file is emptied first.
    [[nodiscard]] virtual bool appends(const Job& job, const std::string Streams::* stream) const;
    // How a complaint from the node begins.
    [[nodiscard]] virtual std::string_view node_error() const = 0;
    // What goes in the error file when the script is stopped.
    [[nodiscard]] virtual std::string stop_notice(const Job& job, StopCause cause, Duration run_time) const = 0;
    // Likewise when a job is ended for its memory, and when the kernel has killed one of its processes for that.
    [[nodiscard]] virtual std::string memory_notice(const Job& job, Bytes used, Bytes request) const = 0;
    [[nodiscard]] virtual std::string kernel_kill_notice(const Job& job, StepId step) const;
    // SIGTERM follows any other.
    [[nodiscard]] virtual int first_stop_signal(StopCause cause) const;

    // The job's variables. It changes nothing, since the job may yet not begin.
    [[nodiscard]] virtual Environment variables(const protocol::Launch& launch) const = 0;
    // Makes the files that they name. Called once on each node, before anything runs.
    [[nodiscard]] virtual Result<> furnish(const protocol::Launch& launch) const;
    // `task` counts through the whole step.
    virtual void add_task_variables(Environment& environment, const protocol::StepPart& part, std::uint32_t task) const;
    // May change how the script is started, and where. Called before `furnish`.
    virtual void adapt_script(const protocol::Launch& launch, protocol::StartStep& script) const;
    // After the epilog, while the script's files can still be added to.
    [[nodiscard]] virtual Result<> wind_up(const Finale& finale) const;
    // Removes what `furnish` made.
    virtual void clear_away(const protocol::Launch& launch) const;
};

} // namespace stint::dialects
