#include "node/slurm_allocation.hpp"

#include "dialects/slurm/job_setting.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/spawn.hpp"
#include "protocol/native_slurm.hpp"

#include <fcntl.h>
#include <numeric>
#include <unistd.h>

namespace stint::node {
namespace {

std::optional<std::uint32_t> count_in(const char* variable) {
    return os::variable(variable).and_then(parse_number<std::uint32_t>);
}

} // namespace

void take_node_count(Resources& resources) { resources.nodes = count_in("SLURM_JOB_NUM_NODES").value_or(1); }

std::string own_node_name() { return os::variable("SLURMD_NODENAME").value_or(os::host_name()); }

engines::local::Machine allocated_machine() {
    engines::local::Machine machine{
        .name = own_node_name(),
        .cpus = std::vector<std::uint32_t>(std::max(1U, count_in("SLURM_CPUS_ON_NODE").value_or(1))),
        .gpus = split_list(os::variable("CUDA_VISIBLE_DEVICES").value_or(""))};
    std::ranges::iota(machine.cpus, 0U);
    std::erase(machine.gpus, "NoDevFiles");
    machine.memory.count =
        count_in("SLURM_MEM_PER_NODE").value_or(count_in("SLURM_MEM_PER_CPU").value_or(0) * machine.cpus.size());
    machine.bind_cpus = false;
    return machine;
}

// 16(x2),8
std::optional<std::uint32_t> allocated_cpus() {
    std::optional<std::uint32_t> all;
    for (const auto& run : split_list(os::variable("SLURM_JOB_CPUS_PER_NODE").value_or(""))) {
        const auto numbers = split_list(run, "(x)");
        const auto number = [&](std::size_t at) {
            return at < numbers.size() ? parse_number<std::uint32_t>(numbers[at]).value_or(1) : 1;
        };
        all = all.value_or(0) + (number(0) * number(1));
    }
    return all;
}

void add_submitters_variables(Environment& environment, Environment submitters) {
    slurm::forget_enclosing_job(submitters);
    for (auto& [name, value] : submitters) {
        const bool is_slurms = name.starts_with("SLURM") || name.ends_with("_VISIBLE_DEVICES") ||
                               name == "GPU_DEVICE_ORDINAL" || name == "HOSTNAME" || name == "TMPDIR";
        const bool gives_way = name == "TMPDIR" && lookup(environment, name) == "/tmp"; // only Slurm's default
        if (!is_slurms || gives_way || !environment.contains(name)) environment[name] = std::move(value);
    }
    if (!os::variable("CUDA_VISIBLE_DEVICES")) environment.erase("CUDA_VISIBLE_DEVICES");
}

Result<> start_other_nodes(const Context& context, std::uint32_t nodes, const std::string& port) {
    const auto others = std::to_string(nodes - 1);
    const auto srun = fmt("{}/{}/srun", context.given.at("tools"), protocol::native_commands);
    // They overlap the job's own steps, and take nothing from them.
    Words command{srun,
                  "--job-name=stint",
                  "--overlap",
                  "--whole",
                  "--mem=0",
                  "--mpi=none",
                  "--cpu-bind=none",
                  "--input=none",
                  "--kill-on-bad-exit=0",
                  "--nodes=" + others,
                  "--ntasks=" + others,
                  "--ntasks-per-node=1",
                  "--exclude=" + own_node_name(),
                  os::own_program(),
                  "node",
                  "rank=any",
                  "port=" + port,
                  "assignment=" + context.current_assignment()};
    for (const auto* name : {"store", "tools", "worker"}) command.push_back(fmt("{}={}", name, context.given.at(name)));
    auto inheritance = os::current_inheritance();
    for (const auto* name : {"SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_NODE", "SLURM_DISTRIBUTION"})
        inheritance.environment.erase(name);
    TRY(os::spawn({.program = srun,
                   .arguments = std::move(command),
                   .inheritance = std::move(inheritance),
                   .own_session = false}));
    return {};
}

} // namespace stint::node
