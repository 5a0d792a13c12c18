#include "dialects/amlhpc/jobs.hpp"

#include "protocol/agent_messages.hpp"

namespace stint::amlhpc {
namespace {

constexpr const char* attribute = "amlhpc";
constexpr std::string_view each_node = "each-node";

// Unlike quoting, this does not make the text longer each time that it is nested.
std::string here_document(std::string_view text) {
    std::string end = "STINT_END";
    for (int number = 0; text.contains(end); ++number) end = fmt("STINT_{}_END", number);
    return fmt("<<'{0}'\n{1}{2}{0}\n", end, text, text.ends_with('\n') ? "" : "\n");
}

// Apart, so that a `return` or a syntax error in it leaves what follows alone.
std::string sourcing(std::string_view text) {
    return text.empty() ? "" : ". /dev/fd/8 8" + here_document(fmt("{}\n\n:", text));
}

std::string in_subshell(std::string_view text) { return text.empty() ? "" : fmt("(\n{}) || :\n", sourcing(text)); }

} // namespace

void mark(JobSpec& spec, bool on_each_node) { spec.attributes[attribute] = on_each_node ? each_node : "once"; }
bool is_marked(const JobSpec& spec) { return spec.attributes.contains(attribute); }
bool runs_on_each_node(const JobSpec& spec) { return lookup(spec.attributes, attribute) == each_node; }

Hooks around(const Hooks& workspace, Hooks own) {
    const bool hands_on = !workspace.prolog.empty() && !workspace.epilog.empty();
    // The agent's socket is in a folder that nobody else can read.
    const auto saved = fmt("\"${}.prolog\"", protocol::agent_variable);
    if (!workspace.prolog.empty()) {
        own.prolog = fmt("{}{}\n{}", sourcing(workspace.prolog),
                         hands_on ? fmt("{{ export -p; declare -f; }} >{}", saved) : ":", own.prolog);
    }
    if (!workspace.epilog.empty()) {
        own.epilog = in_subshell(own.epilog) + (hands_on ? fmt("[ ! -e {0} ] || {{ . {0}; rm {0}; }}\n", saved) : "") +
                     sourcing(workspace.epilog);
    }
    return own;
}

std::string on_each_node(const JobSpec& spec, std::string_view script, const Hooks& workspace) {
    std::string arguments;
    for (const auto& argument : spec.arguments) arguments += ' ' + shell_quote(argument);
    const auto program =
        fmt(R"(unset stint_program
set -a
{}set +a
stint_script=$(mktemp) && chmod +x "$stint_script" || exit
cat >"$stint_script" {}stint_status=0
"$stint_script"{} || stint_status=$?
rm -f "$stint_script"
{}exit "$stint_status")",
            sourcing(workspace.prolog), here_document(script), arguments, in_subshell(workspace.epilog));
    // mpirun takes its slots from Slurm's variable. The hooks may hold tokens, so they are on no command line.
    return fmt(R"sh(#!/bin/bash
IFS= read -r -d '' stint_program {0}export stint_program
if command -v mpirun >/dev/null; then
    export SLURM_TASKS_PER_NODE='1(x{1})'
    exec mpirun -np {1} bash -c 'eval "$stint_program"'
fi
exec srun --nodes={1} --ntasks={1} --ntasks-per-node=1 --kill-on-bad-exit bash -c 'eval "$stint_program"'
)sh",
               here_document(program), spec.resources.nodes);
}

} // namespace stint::amlhpc
