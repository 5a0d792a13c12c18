#include "results/draft.hpp"

#include "os/files.hpp"
#include "os/named_lock.hpp"
#include "results/names.hpp"

#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace stint::results {

Result<Draft> Draft::begin(const std::string& target) {
    const auto existing = os::status_of(target);
    if (existing && !S_ISREG(existing->st_mode))
        return fail(Fault::System, fmt("cannot write {}: it is not a regular file", target));
    const mode_t mode = existing ? 0600 : 0666;
    auto path = fmt("{}/.{}.draft", os::parent_directory(target), safe_name(os::base_name(target), longest_stem));
    auto file = os::lock_by_name(path, mode);
    if (!file) { // it is another user's, or this file system has no locks
        os::remove_file(path += fmt(".{}", getpid()));
        file = os::open_file(path, O_RDWR | O_CREAT | O_EXCL, mode);
    }
    if (!file || ftruncate(file->get(), 0) != 0) return os::system_error("write", target);
    return Draft(target, std::move(path), std::move(*file));
}

Draft::~Draft() {
    if (file_) os::remove_file(path_);
}

Result<> Draft::write(std::string_view bytes) const {
    if (!os::write_all(file_.get(), bytes)) return os::system_error("write", target_);
    return {};
}

void Draft::inherit_access() const {
    const auto existing = os::status_of(target_);
    if (!existing) return;
    // Only root may give a file away, but anyone may keep a group that they are in.
    if (fchown(file_.get(), existing->st_uid, existing->st_gid) != 0)
        std::ignore = fchown(file_.get(), geteuid(), existing->st_gid);
    fchmod(file_.get(), existing->st_mode & 0777U);
}

Result<> Draft::publish() {
    inherit_access();
    if (rename(path_.c_str(), target_.c_str()) != 0) return os::system_error("create", target_);
    file_.close();
    return {};
}

Result<> Draft::publish_durably() {
    inherit_access();
    if (fdatasync(file_.get()) != 0) return os::system_error("write", target_);
    TRY(os::rename_durably(path_, target_));
    file_.close();
    return {};
}

Result<> replace_file(const std::string& path, std::string_view bytes) {
    auto draft = TRY(Draft::begin(path));
    TRY(draft.write(bytes));
    return draft.publish();
}

} // namespace stint::results
