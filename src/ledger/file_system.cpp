#include "ledger/file_system.hpp"

#include "os/files.hpp"

#include <fcntl.h>
#include <memory>
#include <sqlite3.h>
#include <unistd.h>

namespace stint::ledger {
namespace {

thread_local DuringFlush* awaiting_flush = nullptr; // NOLINT(*-avoid-non-const-global-variables)

// SQLite's file points at `methods`, which is how the rest is found again.
struct Log {
    sqlite3_io_methods methods;
    const sqlite3_io_methods* original;
    os::Fd file; // SQLite does not give out its own descriptor
    bool was_flushed = false;
};
static_assert(std::is_standard_layout_v<Log>);

Log& log_of(sqlite3_file* file) {
    return *reinterpret_cast<Log*>(const_cast<sqlite3_io_methods*>(file->pMethods)); // NOLINT(*-const-cast)
}

int flush_log(sqlite3_file* file, int flags) {
    auto& log = log_of(file);
    if (awaiting_flush != nullptr) {
        sync_file_range(log.file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
        awaiting_flush->catch_up();
    }
    if (log.was_flushed) return fdatasync(log.file.get()) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
    const int status = log.original->xSync(file, flags); // which also flushes the folder of a new file
    log.was_flushed = status == SQLITE_OK;
    return status;
}

int close_log(sqlite3_file* file) {
    const std::unique_ptr<Log> log(&log_of(file));
    file->pMethods = log->original;
    return log->original->xClose(file);
}

sqlite3_vfs& native_file_system() {
    static sqlite3_vfs* const native = sqlite3_vfs_find(nullptr);
    return *native;
}

int open_any(sqlite3_vfs* system, const char* path, sqlite3_file* file, int flags, int* given) {
    const int status = native_file_system().xOpen(system, path, file, flags, given);
    if (status != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return status;
    if (auto again = os::open_file(path, O_RDWR)) {
        auto log = std::make_unique<Log>(*file->pMethods, file->pMethods, std::move(*again));
        log->methods.xSync = flush_log;
        log->methods.xClose = close_log;
        file->pMethods = &log.release()->methods;
    }
    return status;
}

} // namespace

const char* file_system() {
    static sqlite3_vfs system = native_file_system();
    system.zName = "stint";
    system.xOpen = open_any;
    system.xFullPathname = [](sqlite3_vfs*, const char* name, int size, char* full) {
        sqlite3_snprintf(size, full, "%s", name);
        return SQLITE_OK;
    };
    sqlite3_vfs_register(&system, 0);
    return system.zName;
}

DuringFlush::DuringFlush(std::function<void()> work) : work_(std::move(work)) {
    if (work_) awaiting_flush = this;
}

DuringFlush::~DuringFlush() { awaiting_flush = nullptr; }

void DuringFlush::catch_up() {
    awaiting_flush = nullptr;
    if (const auto work = std::exchange(work_, {})) work();
}

} // namespace stint::ledger
