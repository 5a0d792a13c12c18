#include "controller/returned_files.hpp"

#include "dialects/all/settings.hpp"
#include "meter/pending_runs.hpp"
#include "os/files.hpp"
#include "os/log.hpp"
#include "os/spawn.hpp"
#include "protocol/command_links.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace stint::controller {
namespace {

// A FIFO with no reader must fail, not hold up the controller.
constexpr int for_writing = O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC;

Result<os::Fd> open_stream(const std::string& path, int flags) {
    TRY(os::make_directories(os::parent_directory(path), 0777));
    return os::open_file(path, for_writing | flags, 0666);
}

// At its own place, so that a piece that is taken twice is still there once.
Result<> write_piece(const os::Fd& file, const protocol::FilePiece& piece, const std::string& path) {
    lseek(file.get(), static_cast<off_t>(piece.offset), SEEK_SET);
    if (!os::write_all(file.get(), piece.bytes)) return os::system_error("write", path);
    return {};
}

} // namespace

Result<> begin_streams(const Job& job) {
    for (const auto stream : {&Streams::output, &Streams::error}) {
        const auto path = dialects::stream_path(job, stream);
        if (!protocol::is_shared(job.spec, path)) TRY(open_stream(path, job.spec.streams.append ? 0 : O_TRUNC));
    }
    return {};
}

Result<> write_stream(const Job& job, const std::string Streams::* stream, const protocol::FilePiece& piece) {
    if (piece.bytes.empty()) return {};
    const auto path = dialects::stream_path(job, stream);
    // Tasks that share a file add to it, as they do on this machine.
    auto sibling = job;
    sibling.task = job.task.value_or(0) + 1;
    sibling.id = {};
    const bool adds = job.spec.streams.append || (job.task && dialects::stream_path(sibling, stream) == path);
    return write_piece(TRY(open_stream(path, adds ? O_APPEND : piece.offset == 0 ? O_TRUNC : 0)), piece, path);
}

Result<> append_error(const Job& job, const std::string& message) {
    const auto file = TRY(open_stream(dialects::stream_path(job, &Streams::error), O_APPEND));
    return os::write_all(file.get(), fmt("{}{}\n", dialects::setting_of(job.spec).node_error(), message));
}

Result<> write_output_file(const std::string& work_dir, const protocol::FilePiece& piece) {
    const auto parts = split(piece.name, '/');
    const auto folder = fmt("{}/{}", work_dir, name_of(piece.folder));
    const auto path = fmt("{}/{}", folder, piece.name);
    if (std::ranges::any_of(
            parts, [](auto part) { return part.empty() || part == "." || part == ".." || part.contains('\0'); }))
        return fail(Fault::Refused, fmt("the node sent a file whose name leads out of {}/", name_of(piece.folder)));
    TRY(os::make_directories(folder, 0777));
    auto file = TRY(os::open_file(folder, O_RDONLY | O_DIRECTORY));
    // One name at a time and through no link, so that nothing outside the folder can be reached.
    for (std::size_t at = 0; at < parts.size(); ++at) {
        const std::string name(parts[at]);
        const bool is_folder = at + 1 < parts.size();
        if (is_folder) mkdirat(file.get(), name.c_str(), 0777);
        const int flags =
            is_folder ? O_RDONLY | O_DIRECTORY | O_CLOEXEC : for_writing | (piece.offset == 0 ? O_TRUNC : 0);
        os::Fd next(openat(file.get(), name.c_str(), flags | O_NOFOLLOW, 0666));
        if (!next) return os::system_error("write", path);
        file = std::move(next);
    }
    return write_piece(file, piece, path);
}

void finish_results(const std::string& work_dir, std::uint32_t mask) {
    const auto outputs = fmt("{}/{}", work_dir, name_of(protocol::Returned::Outputs));
    const auto results = name_of(protocol::Returned::Results);
    for (const auto& folder : {fmt("{}/{}", work_dir, results), outputs, fmt("{}/{}", outputs, results)}) {
        if (!os::exists(meter::pending_folder(folder))) continue;
        const auto program = protocol::report_program();

        const auto started = os::spawn({.program = program,
                                        .arguments = {program, "absorb", folder},
                                        .inheritance = {.umask = mask},
                                        .streams = {STDERR_FILENO, STDERR_FILENO, STDERR_FILENO}});
        if (!started) os::log(started.error().what);
    }
}

} // namespace stint::controller
