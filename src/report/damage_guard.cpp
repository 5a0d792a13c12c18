#include "report/damage_guard.hpp"

#include "core/text.hpp"
#include "results/utf8.hpp"

#include <atomic>
#include <sys/time.h>
#include <tuple>
#include <unistd.h>

namespace stint::report {
namespace {

// Of our own CPU time, so that neither a slow disk nor a busy machine counts. No sound call takes nearly as long.
constexpr timeval patience{.tv_sec = 5, .tv_usec = 0};

std::atomic<const DamageGuard*> active = nullptr;
std::atomic<bool> has_progressed = false;

} // namespace

DamageGuard::DamageGuard(const std::string& path, std::string draft)
    : message_(fmt("stint: error: {} is damaged: the HDF5 library cannot follow it\n", results::printable(path))),
      draft_(std::move(draft)), stack_(1U << 16U) {
    active = this;
    const stack_t stack{.ss_sp = stack_.data(), .ss_size = stack_.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK | SA_RESTART;
    for (std::size_t index = 0; index < signals.size(); ++index) sigaction(signals[index], &action, &earlier_[index]);
    const itimerval timer{patience, patience};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

DamageGuard::~DamageGuard() {
    const itimerval never{};
    setitimer(ITIMER_VIRTUAL, &never, nullptr);
    for (std::size_t index = 0; index < signals.size(); ++index) sigaction(signals[index], &earlier_[index], nullptr);
    const stack_t none{.ss_flags = SS_DISABLE};
    sigaltstack(&none, nullptr);
    active = nullptr;
}

void DamageGuard::note_progress() { has_progressed.store(true, std::memory_order_relaxed); }

void DamageGuard::on_signal(int number) {
    if (number == SIGVTALRM && has_progressed.exchange(false)) return;
    const auto& guard = *active.load();
    if (!guard.draft_.empty()) unlink(guard.draft_.c_str());
    std::ignore = write(STDERR_FILENO, guard.message_.data(), guard.message_.size());
    _exit(1);
}

} // namespace stint::report
