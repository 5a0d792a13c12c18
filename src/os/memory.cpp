#include "os/memory.hpp"

#include "os/files.hpp"

#include <algorithm>

namespace stint::os {
namespace {

// From lines such as `MemTotal: 1 kB` or `oom_kill 1`.
std::optional<std::uint64_t> figure_in(std::string_view lines, std::string_view label) {
    const auto all = fmt("\n{}", lines);
    const auto at = all.find(fmt("\n{} ", label));
    if (at == std::string::npos) return std::nullopt;
    const auto rest = trim(cut(std::string_view(all).substr(at + label.size() + 2), '\n').head);
    return parse_number<std::uint64_t>(cut(rest, ' ').head);
}

struct GroupFiles {
    std::string_view limit;
    std::string_view usage;
    std::string_view prefix; // of the figures that count the groups below
};

void narrow_to_group(MemoryRoom& room, const std::string& folder, const GroupFiles& files) {
    const auto text = [&](std::string_view name) { return read_file(fmt("{}/memory.{}", folder, name)).value_or(""); };
    const auto limit = parse_number<std::uint64_t>(trim(text(files.limit)));
    if (!limit || *limit >= room.total.count) return;
    const auto figures = text("stat");
    auto used = parse_number<std::uint64_t>(trim(text(files.usage))).value_or(0);
    for (const auto* cache : {"active_file", "inactive_file"})
        used -= std::min(used, figure_in(figures, fmt("{}{}", files.prefix, cache)).value_or(0));
    room = {{*limit}, {std::min(room.available.count, *limit - std::min(used, *limit))}};
}

} // namespace

MemoryRoom memory_room(const std::string& root) {
    const auto machine = read_file(root + "/proc/meminfo").value_or("");
    const auto bytes = [&](std::string_view label) { return figure_in(machine, label).value_or(0) * 1024; };
    MemoryRoom room{{bytes("MemTotal:")}, {bytes("MemAvailable:") + bytes("SwapFree:")}};
    for (const auto& line : split_list(read_file(root + "/proc/self/cgroup").value_or(""), "\n")) {
        const auto [controllers, group] = cut(cut(line, ':').tail.value_or(""), ':');
        if (!group || !group->starts_with('/') || (!controllers.empty() && controllers != "memory")) continue;
        const auto files = controllers.empty() ? GroupFiles{"max", "current", ""}
                                               : GroupFiles{"limit_in_bytes", "usage_in_bytes", "total_"};
        // From the top down, since a group is judged only if it is tighter than those above.
        auto folder = fmt("{}/sys/fs/cgroup/{}", root, controllers);
        narrow_to_group(room, folder, files);
        for (const auto& name : split_list(*group, "/")) narrow_to_group(room, folder += '/' + name, files);
    }
    return room;
}

std::uint64_t memory_kills(const std::string& root) {
    return figure_in(read_file(root + "/proc/vmstat").value_or(""), "oom_kill").value_or(0);
}

} // namespace stint::os
