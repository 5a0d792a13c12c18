// How a rank talks to its host's sampler. Python speaks it too, so it is words, each message ended by a zero byte.
//
//   join RANK N A     then two messages: the rank's NVIDIA and AMD lists, which count if N or A is 1
//                     answered by `welcome REGIONS-FOLDER`, by `alone`, by `error TEXT`, or by hanging up to be
//                     asked again
//   begin             answered by `go`, once the round has begun
//   end CPU PEAK      this rank's microseconds and bytes; no answer
//   leave STATUS FLAGS...   answered by `done 0`, or `done 1` if the report failed. Flags: `raised`; `waits`, for the
//                     files; `stays`, until the host's other ranks have left; `node`, for `node JSON` before the answer
//   listen            instead of joining: `sample JSON` comes for each row
//
// `say TEXT`, for standard error, can come before any answer.
#pragma once

#include "os/poller.hpp"

namespace stint::monitor {

class Wire {
public:
    explicit Wire(os::Fd socket) : socket_(std::move(socket)) {}

    // Never waits: what the socket does not take is kept for `watch` or `flush`.
    void send(std::string_view message);
    // Takes in what the socket has, without waiting.
    void read();
    // A message that has been taken in.
    std::optional<std::string> take();
    // Waits for one. Absent if the other end hangs up first.
    std::optional<std::string> receive();

    void watch(os::Poller& poller);
    void flush(Duration patience);

    [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
    [[nodiscard]] std::size_t unsent() const { return outgoing_.size(); }
    [[nodiscard]] int descriptor() const { return socket_.get(); }

private:
    void write();

    os::Fd socket_;
    std::string incoming_;
    std::string outgoing_;
};

} // namespace stint::monitor
