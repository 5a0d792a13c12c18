// The sanitizers' options are compiled in, since stint starts its own processes with no environment. Findings go to
// files, since most of those processes have nobody watching their output.

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming): the names are the sanitizers' own
extern "C" {

const char* __asan_default_options() { return "log_path=" FINDINGS ":allocator_may_return_null=1"; }
const char* __ubsan_default_options() { return "log_path=" FINDINGS ":print_stacktrace=1"; }
// The controller exits without waiting for requests that are under way, so their threads are not joined.
const char* __tsan_default_options() { return "log_path=" FINDINGS ":atexit_sleep_ms=0:report_thread_leaks=0"; }
// A child that borrows our memory has descriptors of its own, which TSan takes for ours.
const char* __tsan_default_suppressions() { return "race:^connect_streams$\n"; }

// TSan takes every clone for a fork, which one that shares our memory is not.
int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);
int __wrap_clone(int (*body)(void*), void* stack, int flags, void* argument) {
    return __clone(body, stack, flags, argument);
}
}
// NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming)
