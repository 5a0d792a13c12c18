#include "cli/lsf/commands.hpp"

#include "dialects/lsf/wording.hpp"

#include <array>

namespace stint::cli {
namespace {

template <Result<int> (*Run)(const Words&)> Result<int> failing_as_lsf(const Words& words) {
    auto result = Run(words);
    if (!result) result.error().status = lsf::failure_status;
    return result;
}

} // namespace

CommandSet lsf_commands() {
    static constexpr auto commands = std::to_array<Command>({
        {"bsub", failing_as_lsf<bsub>, "submit a command or a job script"},
        {"bjobs", failing_as_lsf<bjobs>, "list jobs"},
        {"bhist", failing_as_lsf<bhist>, "say how jobs spent their time"},
        {"bkill", failing_as_lsf<bkill>, "end or signal jobs"},
        {"bstop", failing_as_lsf<bstop>, "hold or suspend jobs"},
        {"bresume", failing_as_lsf<bresume>, "let them go on"},
        {"bpeek", failing_as_lsf<bpeek>, "show a running job's output"},
        {"bwait", failing_as_lsf<bwait>, "wait for a condition on jobs"},
        {"bqueues", failing_as_lsf<bqueues>, "list queues"},
        {"bhosts", failing_as_lsf<bhosts>, "list hosts"},
        {"bmod", failing_as_lsf<bmod>, "change a job"},
        {"bacct", failing_as_lsf<bacct>, "add up what finished jobs used"},
        {"lshosts", failing_as_lsf<lshosts>, "list what each host has"},
        {"lsload", failing_as_lsf<lsload>, "list how busy each host is"},
        {"bparams", failing_as_lsf<bparams>, "show the parameters"},
        {"lsadmin", failing_as_lsf<lsadmin>, "show the settings"},
        {"lsid", failing_as_lsf<lsid>, "name the cluster"},
        {"blaunch", failing_as_lsf<blaunch>, "run a command on a job's hosts"},
    });
    return {"LSF", commands, lsf::error_message};
}

} // namespace stint::cli
