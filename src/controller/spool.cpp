#include "controller/spool.hpp"

#include "core/limits.hpp"
#include "os/files.hpp"
#include "protocol/codec.hpp"
#include "protocol/spooled.hpp"

namespace stint::controller {

Spool::Spool(std::string folder) : folder_(std::move(folder)) {
    for (auto& name : os::list_directory(folder_)) last_needed_.emplace(std::move(name), os::tick());
}

Result<std::string> Spool::store(const Inheritance& inheritance) {
    const auto bytes = protocol::encode(inheritance);
    // The hash only finds a candidate; the bytes decide.
    for (auto hash = std::hash<std::string>{}(bytes);; ++hash) {
        auto name = fmt("{:016x}", hash);
        const auto path = os::absolute_path(name, folder_);
        if (const auto stored = os::read_file(path); !stored) {
            if (errno != ENOENT) return std::unexpected(stored.error());
            TRY(os::make_directories(folder_, 0700));
            TRY(os::write_file_durably(path, bytes));
        } else if (*stored != bytes) {
            continue;
        }
        last_needed_[name] = os::tick();
        return name;
    }
}

Result<Inheritance> Spool::load(const std::string& name) const { return protocol::read_spooled(folder_, name); }

void Spool::touch(const std::string& name) {
    if (const auto file = last_needed_.find(name); file != last_needed_.end()) file->second = os::tick();
}

void Spool::sweep(os::Tick now) {
    std::erase_if(last_needed_, [&](const auto& file) {
        const bool stale = now - file.second > limits::finished_job_age;
        if (stale) os::remove_file(os::absolute_path(file.first, folder_));
        return stale;
    });
}

} // namespace stint::controller
