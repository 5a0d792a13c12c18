#include "ledger/file_system.hpp"

#include <sqlite3.h>

namespace stint::ledger {

const char* file_system() {
    static const char* const name = [] {
        static sqlite3_vfs system = *sqlite3_vfs_find(nullptr);
        system.zName = "stint";
        system.xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* full) {
            sqlite3_snprintf(size, full, "%s", path);
            return SQLITE_OK;
        };
        sqlite3_vfs_register(&system, 0);
        return system.zName;
    }();
    return name;
}

} // namespace stint::ledger
