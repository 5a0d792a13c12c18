#include "projects/uploading.hpp"

#include "core/limits.hpp"
#include "projects/selection.hpp"

#include <fcntl.h>
#include <random>

namespace stint::projects {
namespace {

using ledger::Database;
using ledger::Row;

constexpr auto check_period = std::chrono::minutes(1);
constexpr int most_readings = 3;
// An output file is on record as a job's just before it grows.
constexpr auto settling_time = Seconds(10);

// Someone may have emptied the store, and every job would then fail for want of files that the index says are there.
Result<> check_mark(FileStore& store) {
    const std::scoped_lock lock(store.mutex);
    if (store.checked > os::tick() - check_period) return {};
    auto mark = store.store.get(mark_name);
    if (!mark && mark.error().fault == Fault::Missing) {
        mark = fmt("{:08x}{:x}", std::random_device()(), os::now().time_since_epoch().count());
        TRY(store.store.put(mark_name, *mark));
    }
    TRY(mark);
    TRY(store.index->use([&](Database& database) -> Result<> {
        if (TRY(database.number("SELECT 1 FROM stores WHERE store = ? AND mark = ?", {store.key, *mark}))) return {};
        store.unfinished.clear();
        store.additions.clear();
        store.latest.clear();
        TRY(database.run("DELETE FROM contents WHERE store = ?", {store.key}));
        TRY(database.run("DELETE FROM listings WHERE store = ?", {store.key}));
        return database.run("REPLACE INTO stores VALUES (?, ?)", {store.key, *mark});
    }));
    store.checked = os::tick();
    return {};
}

class Upload {
public:
    Upload(FileStore& store, const Source& source)
        : store_(&store), software_(source.software), prefix_(os::absolute_path("", source.folder)),
          key_((software_ ? "software:" : "") + prefix_), turn_(store.index->lock_upload(source.folder)),
          objects_(store.index->objects), terms_{.folder = source.folder, .left_out = source.left_out} {
        terms_.left_out.push_back(store.index->state());
    }

    [[nodiscard]] Instant began() const { return began_; }

    Result<Selection> select() {
        const auto end = key_.substr(0, key_.size() - 1) + static_cast<char>('/' + 1);
        const auto name_in = [this](const Row& row) { return std::string(row.bytes(0).substr(key_.size())); };
        TRY(store_->index->use([&](Database& database) -> Result<> {
            TRY(database.run("SELECT path, appeared, record FROM contents WHERE store = ? AND path > ? AND path < ?",
                             {store_->key, ledger::Blob{key_}, ledger::Blob{end}}, [&](const Row& row) -> Result<> {
                                 known_[name_in(row)] = {TRY(record_in<Content>(database, row, 2)),
                                                         Instant(Duration(row.number(1)))};
                                 return {};
                             }));
            return database.run("SELECT path, written, record FROM origins WHERE path > ? AND path < ?",
                                {ledger::Blob{key_}, ledger::Blob{end}}, [&](const Row& row) -> Result<> {
                                    terms_.origins[name_in(row)] = TRY(record_in<files::Origin>(database, row, 2));
                                    if (Instant(Duration(row.number(1))) > began_ - settling_time)
                                        unsettled_.insert(name_in(row));
                                    return {};
                                });
        }));
        terms_.is_known = std::bind_front(&Upload::is_known, this);
        auto selection = TRY(software_ ? select_software(terms_.folder, software_) : select_files(terms_));
        for (const auto& file : selection.files) {
            if (const auto known = known_.find(file.path); known != known_.end()) known->second.is_there = true;
        }
        return selection;
    }

    [[nodiscard]] bool is_addition(const Selected& file, Instant since) const {
        const auto known = known_.find(file.path);
        return !file.is_result && !unsettled_.contains(file.path) &&
               (known == known_.end() || known->second.appeared > since);
    }

    // `lost` gets those that could not be read after all.
    Result<files::Listing> send(const std::vector<Selected>& selected, TransferProgress& progress, Words& lost) {
        files::Listing listing;
        std::vector<const Selected*> changed;
        for (const auto& file : selected) {
            if (is_known(file.path, file.status)) listing.emplace(file.path, known_[file.path].content.version);
            else changed.push_back(&file);
        }
        std::map<std::string, Content> read;
        if (!changed.empty()) {
            auto pieces = take_unfinished();
            for (const auto& [path, known] : known_) files::add_pieces(pieces, known.content.version);
            if (auto sent = send_changed(changed, pieces, progress, read, lost); !sent) {
                const std::scoped_lock lock(store_->mutex);
                store_->unfinished[terms_.folder] = std::move(pieces);
                return std::unexpected(sent.error());
            }
        }
        TRY(store_->index->use([&](Database& database) -> Result<> {
            for (const auto& [path, content] : read)
                TRY(set_content(database, store_->key, key_ + path, content, began_));
            for (const auto& [path, known] : known_) {
                if (known.is_there) continue;
                TRY(database.run("DELETE FROM contents WHERE store = ? AND path = ?",
                                 {store_->key, ledger::Blob{key_ + path}}));
            }
            return {};
        }));
        for (auto& [path, content] : read) listing.emplace(path, std::move(content.version));
        return listing;
    }

private:
    struct Known {
        Content content;
        Instant appeared;
        bool is_there = false;
    };

    [[nodiscard]] bool is_known(const std::string& path, const struct stat& status) const {
        const auto known = known_.find(path);
        if (known == known_.end()) return false;
        const auto& [stamp, version] = known->second.content;
        // A folder's times change with what it holds.
        if (S_ISDIR(status.st_mode))
            return version.kind == files::Version::Kind::Folder && version.mode == (status.st_mode & 0777U);
        return stamp == files::Stamp::of(status);
    }

    files::KnownPieces take_unfinished() {
        const std::scoped_lock lock(store_->mutex);
        auto entry = store_->unfinished.extract(terms_.folder);
        return entry ? std::move(entry.mapped()) : files::KnownPieces{};
    }

    Result<std::optional<Content>> read(const Selected& selected, files::PieceWriter& writer) const {
        const auto path = prefix_ + selected.path;
        if (!S_ISREG(selected.status.st_mode))
            return files::describe(path, selected.status).transform([&](files::Version version) {
                // On a node, python3 may be another version.
                if (software_ && selected.path.starts_with("bin/python") && version.target.starts_with('/'))
                    version.target = os::real_path(version.target);
                return Content{files::Stamp::of(selected.status), std::move(version)};
            });
        for (int reading = 1; reading <= most_readings; ++reading) {
            const auto file = os::open_file(path, O_RDONLY | O_NONBLOCK);
            struct stat before{};
            struct stat after{};
            if (!file || fstat(file->get(), &before) != 0 || !S_ISREG(before.st_mode)) break;
            Content content{files::Stamp::before_reading(before),
                            files::describe(path, before).value_or(files::Version{})};
            if (!TRY(writer.add(content.version, *file, files::Stamp::of(before).size))) continue;
            // It may have grown, but it must not have been rewritten.
            if ((fstat(file->get(), &after) == 0 && files::Stamp::of(after) == files::Stamp::of(before)) ||
                files::begins_with(*file, content.version))
                return content;
        }
        return std::nullopt;
    }

    Result<> send_changed(const std::vector<const Selected*>& changed, files::KnownPieces& pieces,
                          TransferProgress& progress, std::map<std::string, Content>& contents, Words& lost) const {
        std::uint64_t count = 0;
        for (const auto* file : changed) {
            if (!S_ISREG(file->status.st_mode)) continue;
            progress.bytes += files::Stamp::of(file->status).size;
            ++count;
        }
        progress.files = count;
        files::PieceWriter writer(store_->store, std::string(home_writer), pieces,
                                  [&](std::uint64_t bytes) { progress.bytes_done += bytes; });
        for (const auto* file : changed) {
            if (auto content = TRY(read(*file, writer))) contents[file->path] = std::move(*content);
            else if (os::exists(prefix_ + file->path)) lost.push_back(file->path);
        }
        return writer.finish();
    }

    FileStore* store_;
    std::function<bool(const std::string& path)> software_;
    std::string prefix_;
    std::string key_; // in the index, where an environment is apart from a project that holds it
    std::unique_lock<std::mutex> turn_;
    std::shared_lock<std::shared_mutex> objects_;
    SelectionTerms terms_;
    Instant began_ = os::now();
    std::unordered_map<std::string, Known> known_;
    std::set<std::string> unsettled_;
};

} // namespace

Result<std::string> keep_listing(FileStore& store, const files::Listing& listing) {
    const auto bytes = protocol::encode(listing);
    const auto hash = files::hash_of(bytes);
    std::string name;
    TRY(store.index->use([&](Database& database) {
        return database.run("UPDATE listings SET used = ? WHERE hash = ? AND store = ? RETURNING name",
                            {column(os::now()), ledger::Blob{hash}, store.key}, [&](const Row& row) -> Result<> {
                                name = row.bytes(0);
                                return {};
                            });
    }));
    if (!name.empty()) return name;
    name = TRY(files::put_list_bytes(store.store, home_writer, bytes));
    std::set objects{name};
    for (const auto& [path, version] : listing) add_objects(objects, version);
    const auto held = protocol::encode(Words(objects.begin(), objects.end()));
    TRY(store.index->use(
        [&](Database& database) {
            return database.run("REPLACE INTO listings VALUES (?, ?, ?, ?, ?)",
                                {store.key, name, ledger::Blob{hash}, column(os::now()), ledger::Blob{held}});
        },
        Index::Durability::PowerCut));
    return name;
}

Result<Snapshot> upload(FileStore& store, const Source& source, TransferProgress& progress) {
    TRY(check_mark(store));
    Upload upload(store, source);
    auto selection = TRY(upload.select());
    Snapshot snapshot{.taken = upload.began(), .stayed = std::move(selection.stayed)};
    if (selection.is_over_limit) {
        snapshot.stayed = {
            fmt("{} is not sent, since it is over the limit of {} GiB or {} files; list what jobs do not "
                "need in .stintignore, and give them data with --mount",
                source.folder, limits::folder_bytes >> 30U, limits::folder_files)};
        return snapshot;
    }
    for (const auto& file : selection.files) snapshot.size.count += files::Stamp::of(file.status).size;
    Words lost;
    snapshot.listing = TRY(keep_listing(store, TRY(upload.send(selection.files, progress, lost))));
    if (!lost.empty()) snapshot.stayed.push_back("not sent (kept changing while it was read): " + files::some_of(lost));
    return snapshot;
}

Result<> upload_latest(FileStore& store, const Source& source, const Words& delivered) {
    TransferProgress progress;
    const auto snapshot = TRY(upload(store, source, progress));
    const auto content = snapshot.listing + ' ' + join(delivered, " ");
    std::unique_lock lock(store.mutex);
    if (snapshot.listing.empty() || store.latest[source.folder] == content) return {};
    lock.unlock();
    const files::Latest latest{snapshot.taken.time_since_epoch().count(), snapshot.listing, delivered};
    TRY(store.store.put(files::latest_name(source.folder), protocol::encode(latest)));
    lock.lock();
    store.latest[source.folder] = content;
    return {};
}

Result<> upload_additions(FileStore& store, const Source& source, Instant since) {
    Upload upload(store, source);
    auto selection = TRY(upload.select());
    if (selection.is_over_limit) return {};
    std::set<std::string> wanted;
    for (const auto& file : selection.files) {
        if (!upload.is_addition(file, since)) continue;
        for (auto path = file.path; wanted.insert(path).second && path.contains('/');)
            path = os::parent_directory(path);
    }
    std::erase_if(selection.files, [&](const Selected& file) { return !wanted.contains(file.path); });
    TransferProgress progress;
    Words lost;
    const auto listing = TRY(upload.send(selection.files, progress, lost));
    std::unique_lock lock(store.mutex);
    const auto announced = store.additions[source.folder];
    lock.unlock();
    if (announced.empty() ? listing.empty() : files::is_name_of_list(announced, protocol::encode(listing))) return {};
    const files::Additions additions{upload.began().time_since_epoch().count(), TRY(keep_listing(store, listing))};
    TRY(store.store.put(files::additions_name(source.folder), protocol::encode(additions)));
    lock.lock();
    store.additions[source.folder] = additions.listing;
    return {};
}

} // namespace stint::projects
