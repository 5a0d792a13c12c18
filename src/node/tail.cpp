#include "node/tail.hpp"

#include "os/files.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::node {
namespace {

constexpr std::size_t block_bytes = 1U << 20U;

// FNV-1a, since it can be carried on from where it stopped.
std::uint64_t checksum(std::uint64_t sum, std::string_view bytes) {
    constexpr std::uint64_t prime = 0x100000001B3;
    for (const char byte : bytes) sum = ((sum ^ static_cast<unsigned char>(byte)) * prime) + 1;
    return sum;
}

std::string read_at(const os::Fd& file, std::uint64_t offset, std::size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(static_cast<std::size_t>(
        std::max<ssize_t>(0, pread(file.get(), bytes.data(), count, static_cast<off_t>(offset)))));
    return bytes;
}

} // namespace

Tail::Tail(std::string path) : path_(std::move(path)), file_(os::open_file(path_, O_RDONLY).value_or(os::Fd())) {}

bool Tail::still_begins_the_same() const {
    std::uint64_t sum = 0;
    for (std::uint64_t offset = 0; offset < sent_; offset += block_bytes)
        sum = checksum(sum, read_at(file_, offset, std::min<std::uint64_t>(block_bytes, sent_ - offset)));
    return sum == checksum_;
}

protocol::FilePiece Tail::next(std::size_t& room, bool thorough) {
    struct stat status{};
    if (room == 0 || fstat(file_.get(), &status) != 0) return {};
    const auto size = static_cast<std::uint64_t>(status.st_size);
    const auto changed_at = (status.st_ctim.tv_sec * 1'000'000'000) + status.st_ctim.tv_nsec;
    const bool compare = thorough && std::exchange(compared_at_, changed_at) != changed_at;
    protocol::FilePiece piece{.starts_anew = sent_ > size || (compare && !still_begins_the_same())};
    if (piece.starts_anew) sent_ = checksum_ = 0;
    piece.offset = sent_;
    piece.bytes = read_at(file_, sent_, std::min<std::uint64_t>(room, size - sent_));
    room -= piece.bytes.size();
    sent_ += piece.bytes.size();
    checksum_ = checksum(checksum_, piece.bytes);
    return piece;
}

bool Tail::was_removed() const { return file_ && !os::exists(path_) && os::exists(os::parent_directory(path_)); }

} // namespace stint::node
