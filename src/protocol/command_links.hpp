// `stint` acts by the name that it is called, so a folder of links to it is a set of commands.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"
#include "core/text.hpp"

namespace stint::protocol {

Words command_names(Commands commands = Commands::All);
// slurm, pbs or lsf
std::optional<Commands> parse_commands(std::string_view name);

// The `stint` that belongs to the running program.
std::string stint_program();
// These are beside it in a build, and in ../libexec/stint once installed. A rented node has neither.
std::string controller_program();
std::string report_program();
// Likewise. It holds `stint-node` and its libraries.
std::string node_folder();
std::string pmix_program();

// Takes away our links to the other commands, and leaves a note of which it has.
Result<> link_commands(const std::string& folder, Commands commands = Commands::All);
// Those of the folder through which this process was started.
Commands linked_commands();

// What a shell or a job is to have. Any but the usual choice has a folder inside the usual one.
struct CommandChoice {
    Commands commands = Commands::All;
    bool adds_srun = false;     // mpirun reaches other nodes by it
    bool has_stand_ins = false; // for module and ml

    [[nodiscard]] std::string folder_in(const std::string& usual) const;
    [[nodiscard]] Result<> make(const std::string& folder) const;
};

// One whose presence on PATH shows that all the commands of such a folder are there.
std::string_view telling_command(std::string_view folder);

} // namespace stint::protocol
