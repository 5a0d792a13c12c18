#include "cli/amlhpc/submission.hpp"

#include "dialects/amlhpc/jobs.hpp"

namespace stint::cli::amlhpc_command {

std::unexpected<Error> missing(std::string_view what) { return fail(Fault::Input, fmt("Missing: {}", what)); }

Result<> adopt(protocol::Submit& request, Shape shape) {
    auto& spec = request.spec;
    const bool on_each_node = shape.names_nodes && spec.resources.nodes > 1;
    auto bytes = request.script.size();
    for (const auto& argument : spec.arguments) bytes += shell_quote(argument).size() + 1;
    if (on_each_node && bytes > amlhpc::each_node_script_bytes) {
        return fail(Fault::Input,
                    fmt("a script that runs on each node is limited to {} KiB", amlhpc::each_node_script_bytes >> 10U),
                    "have a short one start it, with --datamover=simple");
    }
    amlhpc::mark(spec, on_each_node);
    spec.resources.exclusive = spec.resources.exclusive || !shape.names_cpus;
    request.inheritance.environment["SLURM_JOB_NODES"] = std::to_string(spec.resources.nodes);
    return {};
}

void print_name(const protocol::Home& home, const protocol::Accepted& accepted) {
    // The job exists, so its number must be printed whatever else fails.
    const auto job = protocol::ask(home, protocol::AwaitStart{accepted.id, false});
    print((job && job->is_sent() ? job->handover.name : to_string(accepted.id)) + '\n');
}

} // namespace stint::cli::amlhpc_command
