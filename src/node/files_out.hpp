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

// Every file below the folders that go back, but for the journals of monitors that still run.
class FolderTail {
public:
    // What is there already is not sent.
    explicit FolderTail(std::string work_dir);
    std::vector<protocol::FilePiece> next(std::size_t& room, bool thorough);

private:
    void add_pieces(protocol::Returned folder, std::size_t& room, bool thorough,
                    std::vector<protocol::FilePiece>& pieces);

    std::string work_dir_;
    std::map<std::string, Tail> files_;
};

} // namespace stint::node
