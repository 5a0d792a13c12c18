#include "meter/kernel_file.hpp"

#include "os/files.hpp"
#include "os/poller.hpp"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace stint::meter {

Result<KernelFile> KernelFile::open(std::string path) {
    auto file = TRY(os::open_file(path, O_RDONLY));
    struct statfs system{};
    fstatfs(file.get(), &system);
    return KernelFile(std::move(path), std::move(file),
                      system.f_type != SYSFS_MAGIC && system.f_type != PROC_SUPER_MAGIC);
}

std::string_view KernelFile::text(std::size_t enough) {
    struct stat status{};
    if (is_plain_ && (fstat(file_.get(), &status) != 0 || status.st_nlink == 0))
        file_ = os::open_file(path_, O_RDONLY).value_or(os::Fd());
    std::size_t size = 0;
    while (size < enough) {
        if (buffer_.size() < size + 64) buffer_.resize(std::max(std::min<std::size_t>(enough, 4096), 2 * size) + 64);
        const auto count = pread(file_.get(), &buffer_[size], buffer_.size() - size, static_cast<off_t>(size));
        if (count <= 0) break;
        size += static_cast<std::size_t>(count);
    }
    return {buffer_.data(), size};
}

std::optional<std::uint64_t> KernelFile::number() {
    auto word = text(1);
    for (int tries = 0; is_plain_ && file_ && word.empty() && tries < 5; ++tries) {
        os::pause_for(Duration(100));
        word = text(1);
    }
    return parse_number<std::uint64_t>(trim(word));
}

std::string read_word(const std::string& path) { return std::string(trim(os::read_file(path, 4096).value_or(""))); }

Words list_in_order(const std::string& folder) {
    auto names = os::list_directory(folder);
    std::ranges::sort(names,
                      [](const auto& left, const auto& right) { return strverscmp(left.c_str(), right.c_str()) < 0; });
    return names;
}

std::vector<int> cpus_in(const std::string& list) {
    std::vector<int> cpus;
    for (const auto& range : split_list(list)) {
        const auto [first, last] = cut(range, '-');
        const auto end = parse_number<int>(last.value_or(first)).value_or(-1);
        for (auto cpu = parse_number<int>(first).value_or(0); cpu <= end; ++cpu) cpus.push_back(cpu);
    }
    return cpus;
}

std::uint64_t take_number(std::string_view& text) {
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    std::size_t at = 0;
    while (at < text.size() && !is_digit(text[at])) ++at;
    std::uint64_t number = 0;
    for (; at < text.size() && is_digit(text[at]); ++at)
        number = (number * 10) + static_cast<std::uint64_t>(text[at] - '0');
    text.remove_prefix(at);
    return number;
}

} // namespace stint::meter
