// How files that grow on a node reach the submitter.
#pragma once

#include "protocol/mailbox.hpp"

namespace stint::node {

// Gives a file piece by piece. A piece at offset 0 replaces all before it.
class Tail {
public:
    explicit Tail(std::string path) : path_(std::move(path)) {}

    // What is new, up to `room`, which shrinks by it. A file is taken to grow only at its end,
    // unless `thorough`, when all that was sent is compared again.
    std::optional<protocol::FilePiece> next(std::size_t& room, bool thorough);

private:
    [[nodiscard]] bool still_begins_the_same(const os::Fd& file) const;

    std::string path_;
    std::optional<std::uint64_t> sent_;
    std::uint64_t checksum_ = 0;
    std::int64_t compared_at_ = 0; // the file's time of change
};

// Every file below a folder.
class FolderTail {
public:
    // What is there already is not sent.
    explicit FolderTail(std::string folder);
    std::vector<protocol::FilePiece> next(std::size_t& room, bool thorough);

private:
    std::string folder_;
    std::map<std::string, Tail> files_;
};

} // namespace stint::node
