#include "os/terminal.hpp"

#include "os/files.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace stint::os {

WindowSize window_size(int terminal) {
    winsize size{};
    ioctl(terminal, TIOCGWINSZ, &size);
    return {size.ws_row, size.ws_col};
}

void resize_window(int terminal, WindowSize size) {
    const winsize wanted{size.rows, size.columns, 0, 0};
    ioctl(terminal, TIOCSWINSZ, &wanted);
}

Result<PseudoTerminal> open_pseudo_terminal(WindowSize size) {
    auto master = TRY(open_file("/dev/ptmx", O_RDWR));
    const char* name = grantpt(master.get()) == 0 && unlockpt(master.get()) == 0 ? ptsname(master.get()) : nullptr;
    if (name == nullptr) return system_error("open a terminal");
    auto slave = TRY(open_file(name, O_RDWR));
    resize_window(master.get(), size);
    return PseudoTerminal{std::move(master), std::move(slave)};
}

RawInput::RawInput() {
    if (termios mode{}; tcgetattr(STDIN_FILENO, &mode) == 0) {
        saved_ = mode;
        cfmakeraw(&mode);
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
}

RawInput::~RawInput() {
    if (saved_) tcsetattr(STDIN_FILENO, TCSADRAIN, &*saved_);
}

bool may_read_input() {
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

} // namespace stint::os
