#include "cli/pbs/commands.hpp"

#include "cli/pbs/shared.hpp"

#include <array>

namespace stint::cli {
namespace {

// Reads the setting, and gives an error PBS's words and status.
template <Result<int> (*command)(const Words&, Dialect)> Result<int> in_flavour(const Words& words) {
    const auto flavour = TRY(pbs::parse_flavour(os::variable(pbs::flavour_variable).value_or("")));
    return command(words, flavour).transform_error([&](Error error) {
        return pbs::renumbered(pbs::worded(std::move(error)), flavour);
    });
}

} // namespace

CommandSet pbs_commands() {
    using namespace pbs_cli;
    static constexpr auto commands = std::to_array<Command>({
        {"qsub", in_flavour<qsub>, "submit a job script, or start an interactive job"},
        {"qstat", in_flavour<qstat>, "list jobs, queues or the server"},
        {"qselect", in_flavour<qselect>, "print the ids of some jobs"},
        {"qdel", in_flavour<qdel>, "delete jobs"},
        {"qhold", in_flavour<qhold>, "hold jobs"},
        {"qrls", in_flavour<qrls>, "release jobs"},
        {"qalter", in_flavour<qalter>, "change jobs"},
        {"qsig", in_flavour<qsig>, "signal, suspend or resume jobs"},
        {"qrerun", in_flavour<qrerun>, "stop jobs and queue them again"},
        {"qmove", in_flavour<qmove>, "move jobs to another queue"},
        {"tracejob", in_flavour<tracejob>, "tell what became of a job"},
        {"qmgr", in_flavour<qmgr>, "read the settings of the server, queues and nodes"},
        {"pbsnodes", in_flavour<pbsnodes>, "list nodes"},
        {"pbsdsh", in_flavour<pbsdsh>, "run a program on a job's nodes"},
    });
    return {"PBS Pro and Torque", commands, pbs::error_message};
}

} // namespace stint::cli
