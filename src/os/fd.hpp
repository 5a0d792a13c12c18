#pragma once

#include "core/error.hpp"
#include "core/limits.hpp"

#include <cerrno>
#include <optional>
#include <string_view>

namespace stint::os {

// Owns a file descriptor.
class Fd {
public:
    Fd() = default;
    explicit Fd(int descriptor) : descriptor_(descriptor) {}
    Fd(Fd&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        other.close();
        return *this;
    }
    Fd(const Fd&) = delete;
    Fd& operator=(const Fd&) = delete;
    ~Fd() { close(); }

    [[nodiscard]] int get() const { return descriptor_; }
    explicit operator bool() const { return descriptor_ >= 0; }
    void close();
    // A network file system may say only now that it could not write.
    Result<> close_written(std::string_view name);

private:
    int descriptor_ = -1;
};

struct Pipe {
    Fd read;
    Fd write;
};

std::string describe_errno(int number);
// "cannot VERB OBJECT: REASON", from errno.
std::unexpected<Error> system_error(std::string_view verb, std::string_view object = {});
bool is_full_disk(const Error& error);

Result<Pipe> make_pipe();
Result<Fd> duplicate(int descriptor);
// As `Fd::close_written`, for a descriptor that stays open.
Result<> confirm_written(int descriptor, std::string_view name);
// A file with no name, which other users cannot read.
Result<Fd> file_in_memory(std::string_view bytes);
void set_nonblocking(const Fd& fd);
Result<> write_all(int descriptor, std::string_view bytes);
// Stops early once it has more than `most` bytes.
Result<std::string> read_all(int descriptor, std::size_t most = limits::file_bytes);
// One read of at most 64 KiB, valid until the next call. Empty at the end of the stream, and absent
// if nothing is there yet.
std::optional<std::string_view> read_some(int descriptor);
// One write. Absent if the reader has gone.
std::optional<std::size_t> write_some(int descriptor, std::string_view bytes);
// Opens /dev/null as any standard stream that is closed, so that no other file is mistaken for it.
void ensure_standard_streams();

} // namespace stint::os
