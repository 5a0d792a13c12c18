#include "node/runner_processes.hpp"

#include "os/files.hpp"
#include "os/spawn.hpp"

#include <csignal>
#include <filesystem>
#include <unistd.h>

namespace stint::node {

Result<> RunnerProcesses::try_starting(const Assignment& assignment) {
    const auto state = context_->state_folder();
    auto file = TRY(os::file_in_memory(""));
    Process process{assignment.id(), fmt("{}/{}", state, started_), std::move(file)};
    // Only the first works in the service's own folder, whose outputs/ and logs/ Azure ML keeps.
    const auto directory = started_++ == 0 ? "." : process.folder + "/job";
    TRY(os::make_directories(directory, 0777));
    auto given = context_->given;
    std::tie(given["assignment"], given["state"], given["node_state"]) = std::tuple("-", process.folder, state);
    auto arguments = command_;
    add_all(arguments, os::assignments_of(given));
    const auto input = TRY(os::file_in_memory(protocol::encode(assignment)));
    const auto pid = TRY(os::spawn({.program = command_[0],
                                    .arguments = std::move(arguments),
                                    .inheritance = os::current_inheritance(),
                                    .directory = directory,
                                    .streams = {input.get(), STDOUT_FILENO, STDERR_FILENO},
                                    .own_session = false,
                                    .passed = {{end_descriptor, process.end.get()}}}));
    running_.emplace(pid, std::move(process));
    return {};
}

void RunnerProcesses::start(const Assignment& assignment) {
    if (const auto started = try_starting(assignment); !started)
        ended_.push_back({assignment.id(), 1, started.error().what});
}

void RunnerProcesses::kill(const protocol::ShareId& share) {
    for (auto& [pid, process] : running_) {
        if (process.share == share) process.is_killed = ::kill(pid, SIGKILL) == 0;
    }
}

void RunnerProcesses::signal_all(int number) const {
    for (const auto& [pid, process] : running_) ::kill(pid, number);
}

std::vector<RunnerEnd> RunnerProcesses::collect() {
    while (const auto reaped = os::reap()) {
        const auto found = running_.extract(reaped->pid);
        if (!found) continue;
        const auto& process = found.mapped();
        lseek(process.end.get(), 0, SEEK_SET);
        auto end = protocol::decode<RunnerEnd>(os::read_all(process.end.get()).value_or(""));
        const auto status = reaped->exit.shell_code();
        ended_.push_back(end.value_or(RunnerEnd{
            .status = status,
            .failure = process.is_killed ? "it was still on its node long after its time limit"
                                         : fmt("stint's process for it on the node ended with status {}", status)}));
        ended_.back().share = process.share;
        // After a failure its job may still be at work there, and the worker is about to leave.
        if (ended_.back().failure.empty() && context_->manifest.keep_warm) os::remove_tree(process.folder);
    }
    return std::exchange(ended_, {});
}

Bytes RunnerProcesses::free_disk() const {
    std::error_code ignored;
    return {std::filesystem::space(context_->state_folder(), ignored).available};
}

} // namespace stint::node
