// The HDF5 library trusts what it reads, and some damage makes it crash or loop for ever. Reading in a child
// process would contain that too, but every sample would then have to be copied back.
#pragma once

#include <array>
#include <csignal>
#include <string>
#include <vector>

namespace stint::report {

// While one lives, either fate ends the program with an error about `path` and status 1. One at a time.
class DamageGuard {
public:
    // `draft`, if given, is removed first.
    explicit DamageGuard(const std::string& path, std::string draft = {});
    DamageGuard(const DamageGuard&) = delete;
    DamageGuard& operator=(const DamageGuard&) = delete;
    ~DamageGuard();

    // Must be called at least once in every few seconds of computing.
    static void note_progress();

private:
    static constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGVTALRM};
    static void on_signal(int number);

    std::string message_;
    std::string draft_;
    std::vector<char> stack_; // the crash may be an overflow of the usual one
    std::array<struct sigaction, signals.size()> earlier_{};
};

} // namespace stint::report
