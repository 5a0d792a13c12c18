// The file system that SQLite is given: its own, with two changes.
//
// It takes paths as they are. SQLite would resolve each in full and refuse one above 512 bytes, whereas a short one
// through /proc can stand for a folder of any depth.
//
// It flushes a write-ahead log with fdatasync. Many builds of SQLite use fsync, which also waits for the file's times.
#pragma once

#include <functional>

namespace stint::ledger {

// Its name, for sqlite3_open_v2.
const char* file_system();

// While this lives, the first flush of a log on this thread calls `work` once the disk has been set going.
class DuringFlush {
public:
    explicit DuringFlush(std::function<void()> work);
    DuringFlush(const DuringFlush&) = delete;
    DuringFlush& operator=(const DuringFlush&) = delete;
    ~DuringFlush();

    // Calls it now, unless it has been called.
    void catch_up();

private:
    std::function<void()> work_;
};

} // namespace stint::ledger
