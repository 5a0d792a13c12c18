// The files of /proc and /sys, which change each time that they are read.
#pragma once

#include "core/text.hpp"
#include "os/fd.hpp"

namespace stint::meter {

class KernelFile {
public:
    // On failure, errno says why.
    static Result<KernelFile> open(std::string path);

    // Valid until the next call; empty if it cannot be read. It may stop once it has `enough` bytes.
    std::string_view text(std::size_t enough = std::string::npos);
    std::optional<std::uint64_t> number();

private:
    KernelFile(std::string path, os::Fd file, bool is_plain)
        : path_(std::move(path)), file_(std::move(file)), is_plain_(is_plain) {}

    std::string path_;
    os::Fd file_;
    bool is_plain_; // a copy of /sys, whose files may be replaced or caught half written
    std::string buffer_;
};

// Without its newline; empty if it cannot be read.
std::string read_word(const std::string& path);
// In the order of the numbers in their names.
Words list_in_order(const std::string& folder);
// From a list such as 0,64 or 0-1.
std::vector<int> cpus_in(const std::string& list);
// Takes the next number off the front of `text`, with whatever comes before it.
std::uint64_t take_number(std::string_view& text);

} // namespace stint::meter
