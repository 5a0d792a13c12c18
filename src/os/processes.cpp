#include "os/processes.hpp"

#include "os/files.hpp"

#include <csignal>
#include <fcntl.h>
#include <map>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace stint::os {
namespace {

std::string proc_file(pid_t pid, std::string_view name) {
    return read_file(fmt("/proc/{}/{}", pid, name)).value_or("");
}

std::vector<pid_t> numbers_in(const Words& words) {
    std::vector<pid_t> pids;
    for (const auto& word : words) {
        if (const auto pid = parse_number<pid_t>(word)) pids.push_back(*pid);
    }
    return pids;
}

std::optional<std::uint64_t> value_after(std::string_view text, std::string_view label) {
    const auto at = text.find(label);
    if (at == std::string_view::npos) return std::nullopt;
    const auto rest = trim(text.substr(at + label.size()));
    return parse_number<std::uint64_t>(rest.substr(0, rest.find_first_not_of(digits)));
}

// Asks the kernel for each process's children where it can say, which costs the job and not the machine.
class Family {
public:
    Family() {
        if (kernel_lists_children_) return;
        for (const auto pid : numbers_in(list_directory("/proc"))) {
            if (const auto process = inspect(pid)) children_[process->parent].push_back(pid);
        }
    }

    std::vector<pid_t> children_of(pid_t pid) {
        if (!kernel_lists_children_) return std::exchange(children_[pid], {});
        std::string listed;
        for (const auto& thread : list_directory(fmt("/proc/{}/task", pid))) {
            listed += proc_file(pid, fmt("task/{}/children", thread));
        }
        return numbers_in(split_list(listed, blanks));
    }

private:
    bool kernel_lists_children_ = exists("/proc/thread-self/children");
    std::map<pid_t, std::vector<pid_t>> children_;
};

} // namespace

std::optional<Process> inspect(pid_t pid) {
    const auto line = proc_file(pid, "stat");
    const auto name_end = line.rfind(") ");
    if (name_end == std::string::npos) return std::nullopt;
    const auto fields = split(std::string_view(line).substr(name_end + 2), ' ');
    if (fields.size() < 22) return std::nullopt;
    // Numbered as in proc(5), where the state is field 3.
    const auto field = [&](std::size_t number) { return parse_number<std::uint64_t>(fields[number - 3]).value_or(0); };
    // A process whose first thread has ended reads as a zombie while its other threads run.
    if (fields[0] == "Z" && field(20) <= 1) return std::nullopt;
    const auto cpu = [](std::uint64_t ticks) { return Duration(Seconds(ticks)) / sysconf(_SC_CLK_TCK); };
    return Process{.pid = pid,
                   .parent = static_cast<pid_t>(field(4)),
                   .session = static_cast<pid_t>(field(6)),
                   .birth = field(22),
                   .user_cpu = cpu(field(14) + field(16)),
                   .system_cpu = cpu(field(15) + field(17)),
                   .page_faults = field(12) + field(13),
                   .resident = {field(24) * static_cast<std::uint64_t>(getpagesize())},
                   .address_space = {field(23)},
                   .is_stopped = fields[0] == "T" || fields[0] == "t",
                   .is_in_disk_wait = fields[0] == "D"};
}

ProcessId own_process() { return {getpid(), inspect(getpid()).value_or(Process{}).birth}; }

bool is_alive(ProcessId process) {
    const auto found = inspect(process.pid);
    return found && found->birth == process.birth;
}

void let_go_on(pid_t pid) {
    if (inspect(pid).value_or(Process{}).is_stopped) kill(pid, SIGCONT);
}

std::vector<Process> descendants(pid_t ancestor, const std::function<bool(const Process&)>& is_wanted) {
    Family family;
    std::vector<Process> found;
    for (std::vector parents{ancestor}; !parents.empty();) {
        const auto parent = parents.back();
        parents.pop_back();
        for (const auto child : family.children_of(parent)) {
            const auto process = inspect(child);
            if (process && parent == ancestor && is_wanted && !is_wanted(*process)) continue;
            if (process) found.push_back(*process);
            parents.push_back(child);
        }
    }
    return found;
}

std::vector<pid_t> processes_marked(std::string_view assignment) {
    const auto entry = '\0' + std::string(assignment) + '\0';
    auto pids = numbers_in(list_directory("/proc"));
    std::erase_if(pids, [&](pid_t pid) {
        const auto status = status_of(fmt("/proc/{}", pid));
        return !status || status->st_uid != getuid() || !('\0' + proc_file(pid, "environ")).contains(entry);
    });
    return pids;
}

DiskTraffic disk_traffic(pid_t pid) {
    const auto text = proc_file(pid, "io");
    return {{value_after(text, "\nread_bytes:").value_or(0)}, {value_after(text, "\nwrite_bytes:").value_or(0)}};
}

std::optional<Bytes> proportional_memory(pid_t pid) {
    return value_after(proc_file(pid, "smaps_rollup"), "\nPss:").transform([](auto kib) { return Bytes{kib * 1024}; });
}

std::optional<Bytes> anonymous_memory(pid_t pid, bool is_alone) {
    const auto text = proc_file(pid, is_alone ? "status" : "smaps_rollup");
    // Kernels before 5.3 give only the sum.
    const auto own =
        value_after(text, is_alone ? "\nRssAnon:" : "\nPss_Anon:").or_else([&] { return value_after(text, "\nPss:"); });
    const auto shared = value_after(text, is_alone ? "\nRssShmem:" : "\nPss_Shmem:").value_or(0);
    return own.transform([&](auto kib) { return Bytes{(kib + shared) * 1024}; });
}

std::set<std::pair<std::uint64_t, std::uint64_t>> files_being_written() {
    std::set<std::pair<std::uint64_t, std::uint64_t>> files;
    for (const auto& process : list_directory("/proc")) {
        if (!parse_number<pid_t>(process)) continue;
        for (const auto& descriptor : list_directory(fmt("/proc/{}/fd", process))) {
            const auto path = fmt("/proc/{}/fd/{}", process, descriptor);
            // The link's own mode says how the file was opened. Its server is not asked, which might hang.
            struct stat link{};
            struct statx file{};
            if (lstat(path.c_str(), &link) == 0 && (link.st_mode & S_IWUSR) != 0 &&
                statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_INO, &file) == 0)
                files.emplace(makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino);
        }
    }
    return files;
}

} // namespace stint::os
