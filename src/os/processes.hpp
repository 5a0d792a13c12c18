// Other processes, as /proc shows them.
#pragma once

#include "core/job.hpp"

#include <functional>
#include <set>
#include <sys/types.h>

namespace stint::os {

struct Process {
    pid_t pid = 0;
    pid_t parent = 0;
    pid_t session = 0;
    std::uint64_t birth = 0;
    Duration user_cpu{}; // with that of the children that it waited for
    Duration system_cpu{};
    std::uint64_t page_faults = 0;
    Bytes resident;
    Bytes address_space;
    bool is_stopped = false; // by a signal or a debugger
    bool is_in_disk_wait = false;
};

// Absent once it has ended.
std::optional<Process> inspect(pid_t pid);
ProcessId own_process();
bool is_alive(ProcessId process);
// If it is stopped.
void let_go_on(pid_t pid);

// Parents come before their children. `is_wanted`, if given, chooses among the ancestor's own children.
std::vector<Process> descendants(pid_t ancestor, const std::function<bool(const Process&)>& is_wanted = {});
// Our user's processes that were started with this NAME=VALUE in their environment.
std::vector<pid_t> processes_marked(std::string_view assignment);

struct DiskTraffic {
    Bytes read;
    Bytes written;
};
DiskTraffic disk_traffic(pid_t pid);
// Its resident memory, with each shared page divided among those who share it. Slower than `resident`.
std::optional<Bytes> proportional_memory(pid_t pid);

// The part of that which is no file's, and so cannot be dropped. With `is_alone` shared pages count whole, which is
// quick.
std::optional<Bytes> anonymous_memory(pid_t pid, bool is_alone);
// The device and inode of each file that a process which we may look at has open for writing.
std::set<std::pair<std::uint64_t, std::uint64_t>> files_being_written();

} // namespace stint::os
