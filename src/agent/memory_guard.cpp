#include "agent/memory_guard.hpp"

#include "os/files.hpp"
#include "os/memory.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::agent {
namespace {

constexpr std::uint64_t mebibyte = 1U << 20U;

// What a quick job can take between two looks.
bool is_short(const os::MemoryRoom& room) {
    return room.total != Bytes{} &&
           room.available.count < std::clamp(room.total.count / 20, 64 * mebibyte, 2048 * mebibyte);
}

struct Entry {
    std::uint64_t used = 0;
    std::uint64_t request = 0;
};

// Each is a link, which is replaced in one step, to "PID BIRTH USED REQUEST".
std::optional<Entry> read_entry(const std::string& path) {
    const auto words = split_list(os::read_link(path).value_or(""), " ");
    const auto number = [&](std::size_t at) { return parse_number<std::uint64_t>(words[at]).value_or(0); };
    if (words.size() != 4) return std::nullopt;
    if (os::is_alive({static_cast<std::int32_t>(number(0)), number(1)})) return Entry{number(2), number(3)};
    os::remove_file(path);
    return std::nullopt;
}

} // namespace

MemoryGuard::MemoryGuard(Terms terms) : terms_(std::move(terms)), kills_(os::memory_kills(terms_.root)) {}

MemoryGuard::~MemoryGuard() {
    if (!shown_) return;
    os::remove_file(entry());
    rmdir(terms_.folder.c_str()); // if it was the last
}

bool MemoryGuard::kernel_has_killed() const { return os::memory_kills(terms_.root) > kills_; }

bool MemoryGuard::has_lost_process() const {
    if (!largest_ || !kernel_has_killed() || largest_->resident.count < os::memory_room(terms_.root).total.count / 10)
        return false;
    // One that is being killed gives up its memory first.
    const auto now = os::inspect(largest_->pid);
    return !now || now->birth != largest_->birth || now->resident == Bytes{};
}

// Counting shared pages once is slow, so between counts the change in resident memory is added.
void MemoryGuard::measure(const std::vector<os::Process>& processes, bool exactly) {
    std::uint64_t resident = 0;
    for (const auto& process : processes) resident += process.resident.count;
    const auto change = std::max(resident, resident_then_.count) - std::min(resident, resident_then_.count);
    if (!exactly && change <= used_then_.count / 4) {
        used_ = {used_then_.count + resident - resident_then_.count};
        return;
    }
    used_ = {};
    for (const auto& process : processes)
        used_.count += os::anonymous_memory(process.pid, processes.size() == 1).value_or(Bytes{}).count;
    resident_then_ = {resident};
    used_then_ = used_;
}

bool MemoryGuard::must_end() const {
    if (!is_over_request()) return false;
    if (terms_.enforces) return true;
    auto all = used_.count;
    for (const auto& name : os::list_directory(terms_.folder)) {
        const auto other =
            name.contains('.') || name == terms_.name ? std::nullopt : read_entry(fmt("{}/{}", terms_.folder, name));
        if (!other) continue;
        if (std::pair(other->used + terms_.request.count, name) > std::pair(used_.count + other->request, terms_.name))
            return false;
        all += other->used;
    }
    // After the entries, so that the memory of a job which has just gone is seen to be free.
    return all > terms_.node.count || is_short(os::memory_room(terms_.root));
}

std::optional<MemoryGuard::Overrun> MemoryGuard::look(const std::vector<os::Process>& processes) {
    kills_ = os::memory_kills(terms_.root);
    largest_ =
        processes.empty() ? std::nullopt : std::optional(std::ranges::max(processes, {}, &os::Process::resident));
    measure(processes, false);
    const bool may_end = must_end();
    if (may_end) measure(processes, true);
    if (!shown_ || shown_->count / mebibyte != used_.count / mebibyte) {
        const auto own = os::own_process();
        const auto text = fmt("{} {} {} {}", own.pid, own.birth, used_.count, terms_.request.count);
        if (os::make_directories(terms_.folder, 0700) && os::replace_link(text, entry())) shown_ = used_;
    }
    if (may_end && must_end()) return Overrun{used_, !terms_.enforces};
    // Should the kernel be quicker than we are, it had better choose this job too.
    if (largest_ && is_over_request()) (void)os::write_file(fmt("/proc/{}/oom_score_adj", largest_->pid), "500");
    return std::nullopt;
}

} // namespace stint::agent
