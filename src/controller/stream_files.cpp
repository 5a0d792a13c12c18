#include "controller/stream_files.hpp"

#include "dialects/all/settings.hpp"
#include "projects/results.hpp"

#include <fcntl.h>

namespace stint::controller {

engines::remote::StreamFiles locate_streams(const Job& job) {
    auto sibling = job;
    sibling.task = job.task.value_or(0) + 1;
    sibling.id = {};
    const auto locate = [&](const std::string Streams::* stream) {
        const auto path = dialects::stream_path(job, stream);
        return engines::remote::StreamFile{plain_path(path), dialects::setting_of(job.spec).appends(job, stream),
                                           job.task && dialects::stream_path(sibling, stream) == path};
    };
    return {locate(&Streams::output), locate(&Streams::error)};
}

Result<> append_error(const Job& job, const std::string& message, std::uint32_t umask) {
    // Of many tasks that never started, the first one's file speaks for all.
    auto first = job;
    if (!job.folded.empty()) first.task = std::exchange(first.folded, {}).front();
    const auto path = dialects::stream_path(first, &Streams::error);
    TRY(projects::make_folders(os::parent_directory(path), umask));
    const bool is_new = !os::exists(path);
    // A FIFO with no reader must fail, not hold up the controller.
    const auto file = TRY(os::open_file(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK));
    if (is_new) fchmod(file.get(), 0666U & ~umask);
    return os::write_all(file.get(), fmt("{}{}\n", dialects::setting_of(job.spec).node_error(), message));
}

} // namespace stint::controller
