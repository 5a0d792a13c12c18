#pragma once

#include "os/fd.hpp"

#include <optional>
#include <termios.h>

namespace stint::os {

struct WindowSize {
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;
};
WindowSize window_size(int terminal);
void resize_window(int terminal, WindowSize size);

struct PseudoTerminal {
    Fd master;
    Fd slave;
};
Result<PseudoTerminal> open_pseudo_terminal(WindowSize size);

// While it lives, keys typed at standard input arrive one by one, uninterpreted.
class RawInput {
public:
    RawInput();
    RawInput(const RawInput&) = delete;
    RawInput& operator=(const RawInput&) = delete;
    ~RawInput();

private:
    std::optional<termios> saved_;
};

// False in the background of a terminal, where reading would stop the process.
bool may_read_input();

} // namespace stint::os
