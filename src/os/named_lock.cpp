#include "os/named_lock.hpp"

#include "os/files.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace stint::os {

Result<Fd> lock_by_name(const std::string& path, mode_t mode) {
    while (true) {
        auto file = TRY(open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, mode));
        struct stat held{};
        if (flock(file.get(), LOCK_EX) != 0 || fstat(file.get(), &held) != 0) return system_error("lock", path);
        if (const auto named = status_of(path); named && named->st_ino == held.st_ino) return file;
    }
}

} // namespace stint::os
