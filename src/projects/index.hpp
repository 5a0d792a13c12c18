#pragma once

#include "files/delivery.hpp"
#include "ledger/database.hpp"
#include "os/host.hpp"

#include <mutex>
#include <shared_mutex>

namespace stint::projects {

// What a file held when it was last read or written.
struct Content {
    files::Stamp stamp;
    files::Version version;
};

// What this machine knows of the files that have gone up and come home. Any thread may use it.
class Index {
public:
    using Work = std::function<Result<>(ledger::Database&)>;
    enum class Durability : std::uint8_t { Kill, PowerCut }; // what a change must outlast

    // It is kept in `state`, a folder that itself never travels. Nothing is made there until it is needed.
    explicit Index(std::string state) : state_(std::move(state)) {}

    [[nodiscard]] const std::string& state() const { return state_; }
    [[nodiscard]] bool exists() const { return os::exists(path()); }
    // In one transaction.
    Result<> use(const Work& work, Durability durability = Durability::Kill);

    // Held while a folder is read for upload, so that two jobs do not both send it.
    std::unique_lock<std::mutex> lock_upload(const std::string& folder);

    std::shared_mutex objects;  // shared by those who go by `contents`, which pruning changes
    std::mutex placing_results; // in any folder, since one may hold another
    std::mutex adding_output;

private:
    [[nodiscard]] std::string path() const { return state_ + "/files.db"; }

    std::string state_;
    std::mutex mutex_;
    std::optional<ledger::Database> database_;
    std::map<std::string, std::mutex> uploads_;
};

inline ledger::Value column(Instant instant) { return instant.time_since_epoch().count(); }

template <class Record> Result<Record> record_in(const ledger::Database& database, const ledger::Row& row, int place) {
    auto record = protocol::decode<Record>(row.bytes(place));
    if (!record) return database.damaged("a record cannot be read");
    return std::move(*record);
}

// Paths are absolute.
Result<std::optional<files::Origin>> origin_of(ledger::Database& database, const std::string& path);
Result<> set_origin(ledger::Database& database, const std::string& path, const std::optional<files::Origin>& origin);
// A path that is new to the index counts as having appeared then.
Result<> set_content(ledger::Database& database, const std::string& store, const std::string& path,
                     const Content& content, Instant appeared);
// The objects that hold the version are added to `objects`.
void add_objects(std::set<std::string>& objects, const files::Version& version);

} // namespace stint::projects
