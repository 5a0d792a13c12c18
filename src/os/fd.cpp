#include "os/fd.hpp"

#include "core/text.hpp"

#include <array>
#include <cstring>
#include <fcntl.h>
#include <memory>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

namespace stint::os {

void Fd::close() {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

Result<> Fd::close_written(std::string_view name) {
    return ::close(std::exchange(descriptor_, -1)) == 0 || errno == EINTR ? Result<>() : system_error("write", name);
}

std::string describe_errno(int number) {
    std::array<char, 128> buffer{};
    return strerror_r(number, buffer.data(), buffer.size());
}

bool is_full_disk(const Error& error) { return error.system_code == ENOSPC || error.system_code == EDQUOT; }

std::unexpected<Error> system_error(std::string_view verb, std::string_view object) {
    const int number = errno;
    auto error =
        fail(Fault::System, fmt("cannot {}{}{}: {}", verb, object.empty() ? "" : " ", object, describe_errno(number)));
    error.error().system_code = number;
    if (is_full_disk(error.error())) error.error().advice = "the disk is full: free some space and try again";
    errno = number;
    return error;
}

Result<Pipe> make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("make a pipe");
    return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> duplicate(int descriptor) {
    Fd copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (!copy) return system_error("duplicate a descriptor");
    return copy;
}

Result<> confirm_written(int descriptor, std::string_view name) {
    return TRY(duplicate(descriptor)).close_written(name);
}

Result<Fd> file_in_memory(std::string_view bytes) {
    Fd file(memfd_create("stint", MFD_CLOEXEC));
    if (!file) return system_error("create a file in memory");
    TRY(write_all(file.get(), bytes));
    lseek(file.get(), 0, SEEK_SET);
    return file;
}

void set_nonblocking(const Fd& fd) { fcntl(fd.get(), F_SETFL, fcntl(fd.get(), F_GETFL) | O_NONBLOCK); }

Result<> write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const auto written = write_some(descriptor, bytes);
        if (!written) return system_error("write");
        bytes.remove_prefix(*written);
        pollfd writable{descriptor, POLLOUT, 0};
        if (*written == 0) poll(&writable, 1, -1);
    }
    return {};
}

Result<std::string> read_all(int descriptor, std::size_t most) {
    std::string bytes;
    while (bytes.size() <= most) {
        errno = 0;
        const auto piece = read_some(descriptor);
        if (!piece) {
            pollfd readable{descriptor, POLLIN, 0};
            poll(&readable, 1, -1);
        } else if (piece->empty()) {
            if (errno != 0) return system_error("read");
            break;
        } else {
            bytes += *piece;
        }
    }
    return bytes;
}

std::optional<std::string_view> read_some(int descriptor) {
    using Buffer = std::array<char, 1U << 16U>;
    thread_local const auto storage = std::make_unique_for_overwrite<Buffer>();
    auto& buffer = *storage;
    const auto count = read(descriptor, buffer.data(), buffer.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    return std::string_view(buffer.data(), count < 0 ? 0 : static_cast<std::size_t>(count));
}

std::optional<std::size_t> write_some(int descriptor, std::string_view bytes) {
    const auto count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno == EAGAIN || errno == EINTR) return 0;
    return std::nullopt;
}

void ensure_standard_streams() {
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
    }
}

} // namespace stint::os
