// How the agent turns a script, or a step's command, into a process.
#pragma once

#include "os/spawn.hpp"
#include "protocol/agent_messages.hpp"

namespace stint::agent {

// The job's environment, as its script and epilog get it. `variables` are the job's own.
Inheritance job_inheritance(const protocol::Launch& launch, const Environment& variables);
// Adds what ties a process to this agent: its address, the scheduler's commands and the GPUs.
void add_agent_variables(Environment& environment, const protocol::Launch& launch, const Words& gpus);

// The script's interpreter and arguments. The agent reads the #! line itself, so that the script can
// be kept on a disk that allows no programs.
Words script_command(const protocol::Launch& launch);
// Runs `program` first, and obeys the export, unset and print lines of its output.
Words with_task_prolog(const std::string& program, Words command);

// These three keep a text, which may hold tokens, off the command line. Each gives a file that must stay open until the
// command has been started.
Result<os::Fd> pass_text(os::Command& command, int descriptor, const std::string& text);
// Runs the command from a bash that has sourced `prolog`, with all that it defines exported.
Result<os::Fd> add_prolog(os::Command& command, const std::string& prolog);
Result<os::Fd> set_epilog(os::Command& command, const std::string& epilog);

// Opens a task's output file, and the folders that lead to it.
Result<os::Fd> open_output(const std::string& path, bool append);
Result<os::Fd> open_input(const std::string& path);

} // namespace stint::agent
