// The sanitizers' options are compiled in, since stint starts its own processes with no environment. Findings go to
// files, since most of those processes have nobody watching their output.

#include <sys/syscall.h>
#include <unistd.h>

namespace {

// The child shares this with the thread that made it, which is suspended meanwhile.
bool& is_borrowing_child() {
    thread_local bool is = false;
    return is;
}

} // namespace

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming): the names are the sanitizers' own
extern "C" {

const char* __asan_default_options() { return "log_path=" FINDINGS ":allocator_may_return_null=1"; }
const char* __ubsan_default_options() { return "log_path=" FINDINGS ":print_stacktrace=1"; }
// The controller exits without waiting for requests that are under way, so their threads are not joined.
const char* __tsan_default_options() { return "log_path=" FINDINGS ":atexit_sleep_ms=0:report_thread_leaks=0"; }

// TSan takes every clone for a fork, which one that shares our memory is not.
int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);
int __wrap_clone(int (*body)(void*), void* stack, int flags, void* argument) {
    is_borrowing_child() = true;
    const int pid = __clone(body, stack, flags, argument);
    is_borrowing_child() = false;
    return pid;
}

// Such a child has descriptors of its own, which TSan takes for ours. A suppression would need a function's name, and
// the program that nodes run is stripped.
int __real_dup2(int from, int to);
int __wrap_dup2(int from, int to) {
    return is_borrowing_child() ? static_cast<int>(syscall(SYS_dup3, from, to, 0)) : __real_dup2(from, to);
}
}
// NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming)
