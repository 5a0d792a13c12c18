#pragma once

#include "protocol/mail.hpp"

namespace stint::node {

// Gives a stream's file piece by piece, as it grows.
class Tail {
public:
    // It keeps the file open, so a job that removes it loses no output.
    explicit Tail(std::string path);

    // What is new, up to `room`, which shrinks by it. A file is taken to grow only at its end,
    // unless `thorough`, when all that was sent is compared again.
    protocol::FilePiece next(std::size_t& room, bool thorough);
    // By itself, as PBS does when it is asked to, and not with its folder.
    [[nodiscard]] bool was_removed() const;

private:
    [[nodiscard]] bool still_begins_the_same() const;

    std::string path_;
    os::Fd file_;
    std::uint64_t sent_ = 0;
    std::uint64_t checksum_ = 0;
    std::int64_t compared_at_ = 0; // the file's time of change
};

} // namespace stint::node
