#include "cloud_node/software_copy.hpp"

#include "core/fingerprint.hpp"
#include "files/replica.hpp"
#include "node/retry_queue.hpp"
#include "os/files.hpp"

#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>

namespace stint::cloud_node {
namespace {

constexpr std::string_view use_mark = ".used";

// Each change to an environment makes a new copy, and a pool's node may last for months.
void make_room(const std::string& cache) {
    for (const auto& name : os::list_directory(cache)) {
        std::error_code failure;
        const auto disk = std::filesystem::space(cache, failure);
        if (failure || disk.available > disk.capacity / 2) return;
        const auto mark = os::absolute_path(name, cache);
        const auto lock = os::open_file(mark, O_RDWR);
        if (!name.ends_with(use_mark) || !lock || !os::try_lock(*lock).value_or(false)) continue;
        const auto copy = mark.substr(0, mark.size() - use_mark.size());
        // So that no part of it passes for the whole.
        if (os::rename_durably(copy, copy + ".part")) os::remove_tree(copy + ".part");
    }
}

Result<> fetch(const std::string& listing, os::Store& objects, const std::string& copy) {
    const auto turn = TRY(os::open_file(copy + ".fetching", O_RDWR | O_CREAT));
    flock(turn.get(), LOCK_EX);
    if (os::exists(copy)) return {};
    make_room(os::parent_directory(copy));
    const auto draft = copy + ".part";
    os::remove_tree(draft);
    TRY(os::make_directories(draft, 0755));
    files::Replica replica(draft, objects, "", {});
    TRY(node::persist([&] { return replica.fill({.listing = listing}); }));
    if (const auto troubles = replica.take_warnings(); !troubles.empty()) return fail(Fault::System, troubles.front());
    return os::rename_durably(draft, copy);
}

} // namespace

Result<std::vector<os::Fd>> place_software(const Software& software, os::Store& objects, const std::string& cache,
                                           const Relocation& relocate) {
    std::vector<os::Fd> locks;
    for (const auto& part : software.parts) {
        if (part.is_of_system && os::exists(part.path) &&
            !files::is_within(os::real_path(part.path), os::real_path(cache)))
            continue;
        TRY(os::make_directories(cache, 0755));
        const auto copy = fmt("{}/{:016x}", cache, fingerprint(part.listing));
        flock(locks.emplace_back(TRY(os::open_file(fmt("{}{}", copy, use_mark), O_RDWR | O_CREAT))).get(), LOCK_SH);
        TRY(fetch(part.listing, objects, copy));
        const auto source = part.is_file ? os::absolute_path(os::base_name(part.path), copy) : copy;
        // A mount would leave an empty file behind, which the next job would take for the image's own.
        TRY(part.is_of_system ? link_at(source, part.path) : show_whole_at(source, relocate(part.path)));
    }
    return locks;
}

} // namespace stint::cloud_node
