#include "agent/outsiders.hpp"

#include "core/environment.hpp"
#include "os/files.hpp"
#include "protocol/native_slurm.hpp"

#include <algorithm>
#include <csignal>
#include <set>
#include <unistd.h>

namespace stint::agent {
namespace {

// Several nodes may be one machine.
bool is_task_on(pid_t pid, const std::string& node) {
    const auto variables = '\0' + os::read_file(fmt("/proc/{}/environ", pid)).value_or("");
    return variables.contains('\0' + std::string("SLURM_STEP_ID=")) &&
           variables.contains('\0' + ("SLURMD_NODENAME=" + node) + '\0');
}

} // namespace

void Outsiders::look(const Environment& job, const std::vector<os::Process>& own) {
    const auto node = lookup(job, "SLURMD_NODENAME").value_or("");
    std::set<pid_t> tasks;
    for (const auto pid : os::processes_marked(
             fmt("{}={}", protocol::native_id_variable, lookup(job, protocol::native_id_variable).value_or("")))) {
        if (!std::ranges::contains(own, pid, &os::Process::pid) && is_task_on(pid, node)) tasks.insert(pid);
    }
    memory_ = {};
    for (const auto pid : tasks) {
        const auto root = os::inspect(pid);
        if (!root || tasks.contains(root->parent)) continue;
        auto tree = os::descendants(pid);
        if (std::ranges::contains(tree, getpid(), &os::Process::pid)) continue;
        tree.push_back(*root);
        Duration time{};
        for (const auto& process : tree) {
            time += process.user_cpu + process.system_cpu;
            memory_.count += process.resident.count;
        }
        auto& before = trees_[{pid, root->birth}];
        cpu_time_ += std::max(time, before) - before;
        before = std::max(time, before);
    }
    std::erase_if(trees_, [&](const auto& tree) { return !tasks.contains(tree.first.first); });
}

void signal_outsiders(const std::vector<os::Process>& own, int number) {
    std::set<pid_t> launchers;
    for (const auto& process : own) {
        if (os::read_file(fmt("/proc/{}/comm", process.pid)) != "srun\n") continue;
        launchers.insert(process.pid);
        if (!launchers.contains(process.parent)) kill(process.pid, number); // it forks a helper
    }
}

} // namespace stint::agent
