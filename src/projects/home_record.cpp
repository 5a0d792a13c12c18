#include "projects/home_record.hpp"

#include "files/appending.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::projects {
namespace {

// A kill may have come between the adding of lines and the record of it.
Result<> settle_appends(ledger::Database& database) {
    using ledger::Blob;
    bool any = false;
    TRY(database.run("SELECT run, path, folder, position, staged, record FROM appends", {},
                     [&](const ledger::Row& row) -> Result<> {
                         any = true;
                         const std::string path(row.bytes(1));
                         const auto file = files::Folder::open(std::string(row.bytes(2))).and_then([&](auto folder) {
                             return folder.open_file(path, O_RDWR);
                         });
                         if (!file || !files::settle_append(*file, static_cast<std::uint64_t>(row.number(3)),
                                                            std::string(row.bytes(4))))
                             return {};
                         if (fsync(file->get()) != 0) return os::system_error("write", path);
                         return database.run("REPLACE INTO delivered VALUES (?, ?, ?)",
                                             {row.bytes(0), Blob{path}, Blob{row.bytes(5)}});
                     }));
    return any ? database.run("DELETE FROM appends") : Result<>();
}

} // namespace

Result<std::unique_lock<std::mutex>> HomeRecord::lock() {
    std::unique_lock held(store_->index->placing_results);
    TRY(store_->index->use(settle_appends, Index::Durability::PowerCut));
    return held;
}

Result<std::map<std::string, files::Change>> HomeRecord::delivered() {
    TRY(lock());
    std::map<std::string, files::Change> all;
    TRY(store_->index->use([&](ledger::Database& database) {
        return database.run("SELECT path, record FROM delivered WHERE run = ?", {run_},
                            [&](const auto& row) -> Result<> {
                                all.emplace(row.bytes(0), TRY(record_in<files::Change>(database, row, 1)));
                                return {};
                            });
    }));
    return all;
}

void HomeRecord::read(const Index::Work& work) {
    if (health_) health_ = store_->index->use(work);
}

std::optional<files::Version> HomeRecord::content_of(const std::string& path, const files::Stamp& stamp) {
    std::optional<files::Version> version;
    read([&](ledger::Database& database) {
        return database.run("SELECT record FROM contents WHERE store = ? AND path = ?",
                            {store_->key, ledger::Blob{path_of(path)}}, [&](const auto& row) -> Result<> {
                                auto content = TRY(record_in<Content>(database, row, 0));
                                if (content.stamp == stamp) version = std::move(content.version);
                                return {};
                            });
    });
    return version;
}

std::optional<files::Origin> HomeRecord::origin_of(const std::string& path) {
    std::optional<files::Origin> origin;
    read([&](ledger::Database& database) -> Result<> {
        origin = TRY(projects::origin_of(database, path_of(path)));
        return {};
    });
    return origin;
}

void HomeRecord::set_origin(const std::string& path, const std::optional<files::Origin>& origin) {
    writes_.emplace_back([whole = path_of(path), origin](ledger::Database& database) {
        return projects::set_origin(database, whole, origin);
    });
}

void HomeRecord::will_append(const files::Arrival& arrival, std::uint64_t position, const std::string& staged) {
    using ledger::Blob;
    writes_.emplace_back([this, &arrival, position, staged](ledger::Database& database) {
        return database.run("REPLACE INTO appends VALUES (?, ?, ?, ?, ?, ?)",
                            {run_, Blob{arrival.path}, Blob{folder_}, static_cast<std::int64_t>(position), Blob{staged},
                             Blob{protocol::encode(changes_->by_path.at(arrival.path))}});
    });
}

void HomeRecord::has_arrived(const files::Arrival& arrival, std::optional<files::Stamp> stamp) {
    using ledger::Blob;
    writes_.emplace_back([this, &arrival, stamp](ledger::Database& database) -> Result<> {
        // So it need not go up again for the next job.
        if (stamp && arrival.version)
            TRY(set_content(database, store_->key, path_of(arrival.path), {*stamp, *arrival.version}, Instant{}));
        const auto change = changes_->by_path.find(arrival.path);
        if (change == changes_->by_path.end()) return {};
        TRY(database.run("DELETE FROM appends WHERE run = ? AND path = ?", {run_, Blob{arrival.path}}));
        return database.run("REPLACE INTO delivered VALUES (?, ?, ?)",
                            {run_, Blob{arrival.path}, Blob{protocol::encode(change->second)}});
    });
}

void HomeRecord::say(std::string text) {
    writes_.emplace_back([this, text = std::move(text)](ledger::Database& database) {
        return database.run("INSERT OR IGNORE INTO warnings VALUES (?, ?, 0)", {run_, ledger::Blob{text}});
    });
}

Result<> HomeRecord::commit() {
    const auto writes = std::exchange(writes_, {});
    TRY(health_);
    return store_->index->use(
        [&](ledger::Database& database) -> Result<> {
            for (const auto& write : writes) TRY(write(database));
            return {};
        },
        Index::Durability::PowerCut);
}

} // namespace stint::projects
