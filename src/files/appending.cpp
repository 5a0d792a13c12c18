#include "files/appending.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::files {
namespace {

// `write` adds `count` bytes.
Result<> all_or_none(const os::Fd& file, std::uint64_t count, std::string_view name,
                     const std::function<bool()>& write) {
    const auto before = size_of(file);
    const bool is_full =
        fallocate(file.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(before), static_cast<off_t>(count)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT);
    if (!is_full && write()) return {};
    auto error = os::system_error("write", name);
    if (!is_full) std::ignore = ftruncate(file.get(), static_cast<off_t>(before));
    return error;
}

} // namespace

Result<> append_bytes(const os::Fd& file, std::string_view bytes, std::string_view name) {
    return all_or_none(file, bytes.size(), name, [&] { return os::write_all(file.get(), bytes).has_value(); });
}

Result<> append_file(const os::Fd& file, const std::string& source, std::string_view name) {
    const auto added = TRY(os::open_file(source, O_RDONLY));
    const auto count = size_of(added);
    return all_or_none(file, count, name, [&] {
        std::string bytes;
        for (std::uint64_t offset = 0; offset < count; offset += bytes.size()) {
            if (!read_exactly(added, offset, std::min<std::uint64_t>(piece_bytes, count - offset), bytes) ||
                !os::write_all(file.get(), bytes))
                return false;
        }
        return true;
    });
}

bool ends_with_a_line(const os::Fd& file, std::uint64_t size) {
    constexpr std::uint64_t sample_bytes = 8000;
    std::string first;
    std::string last;
    return size == 0 || (read_exactly(file, 0, std::min(size, sample_bytes), first) && !first.contains('\0') &&
                         read_exactly(file, size - 1, 1, last) && last == "\n");
}

bool settle_append(const os::Fd& file, std::uint64_t position, const std::string& source) {
    const auto added = os::open_file(source, O_RDONLY);
    const auto size = size_of(file);
    if (!added || size <= position) return false;
    const auto count = std::min(size_of(*added), size - position);
    std::string wanted;
    std::string found;
    for (std::uint64_t offset = 0; offset < count; offset += wanted.size()) {
        if (!read_exactly(*added, offset, std::min<std::uint64_t>(piece_bytes, count - offset), wanted) ||
            !read_exactly(file, position + offset, wanted.size(), found) || wanted != found)
            return false;
    }
    if (count == size_of(*added)) return true;
    std::ignore = ftruncate(file.get(), static_cast<off_t>(position));
    return false;
}

} // namespace stint::files
