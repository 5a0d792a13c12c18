#include "node/files_out.hpp"

#include "meter/pending_runs.hpp"
#include "os/files.hpp"

#include <fcntl.h>
#include <filesystem>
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

bool Tail::still_begins_the_same(const os::Fd& file) const {
    const auto sent = sent_.value_or(0);
    std::uint64_t sum = 0;
    for (std::uint64_t offset = 0; offset < sent; offset += block_bytes)
        sum = checksum(sum, read_at(file, offset, std::min<std::uint64_t>(block_bytes, sent - offset)));
    return sum == checksum_;
}

std::optional<protocol::FilePiece> Tail::next(std::size_t& room, bool thorough) {
    const auto status = os::status_of(path_);
    if (!status || !S_ISREG(status->st_mode) || room == 0) return std::nullopt;
    const auto size = static_cast<std::uint64_t>(status->st_size);
    const auto changed_at = (status->st_ctim.tv_sec * 1'000'000'000) + status->st_ctim.tv_nsec;
    const bool compare = thorough && std::exchange(compared_at_, changed_at) != changed_at;
    if (sent_ == size && !compare) return std::nullopt;
    const auto file = os::open_file(path_, O_RDONLY);
    if (!file) return std::nullopt;
    if (sent_ > size || (compare && !still_begins_the_same(*file))) {
        sent_.reset();
        checksum_ = 0;
    }
    if (sent_ == size) return std::nullopt;
    protocol::FilePiece piece{.offset = sent_.value_or(0)};
    piece.bytes = read_at(*file, piece.offset, std::min<std::uint64_t>(room, size - piece.offset));
    room -= piece.bytes.size();
    sent_ = piece.offset + piece.bytes.size();
    checksum_ = checksum(checksum_, piece.bytes);
    return piece;
}

FolderTail::FolderTail(std::string work_dir) : work_dir_(std::move(work_dir)) {
    for (std::size_t room = 0; room == 0;) next(room = block_bytes, true);
}

void FolderTail::add_pieces(protocol::Returned folder, std::size_t& room, bool thorough,
                            std::vector<protocol::FilePiece>& pieces) {
    namespace fs = std::filesystem;
    const auto root = fmt("{}/{}", work_dir_, name_of(folder));
    std::error_code error;
    for (fs::recursive_directory_iterator entry(root, fs::directory_options::skip_permission_denied, error), end;
         !error && entry != end; entry.increment(error)) {
        const auto& path = entry->path().native();
        if (entry->path().parent_path().filename() == meter::pending_name && meter::is_being_written(path))
            entry.disable_recursion_pending();
        auto piece = files_.try_emplace(path, path).first->second.next(room, thorough);
        if (!piece) continue;
        piece->name = path.substr(root.size() + 1);
        piece->folder = folder;
        pieces.push_back(std::move(*piece));
    }
}

std::vector<protocol::FilePiece> FolderTail::next(std::size_t& room, bool thorough) {
    std::vector<protocol::FilePiece> pieces;
    for (const auto folder : {protocol::Returned::Outputs, protocol::Returned::Results})
        add_pieces(folder, room, thorough, pieces);
    return pieces;
}

} // namespace stint::node
