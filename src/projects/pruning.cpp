#include "projects/pruning.hpp"

#include "os/thread_pool.hpp"
#include "projects/results.hpp"

#include <algorithm>

namespace stint::projects {
namespace {

constexpr auto kept_after_use = std::chrono::days(7);
constexpr auto kept_undelivered = std::chrono::days(30);
// An object is uploaded before any list names it.
constexpr auto longest_upload = std::chrono::days(1);

class Pruning {
public:
    Pruning(FileStore& store, const InUse& in_use, Instant now, const std::vector<os::Stored>& stored)
        : store_(&store), in_use_(&in_use), now_(now) {
        for (const auto& object : stored) stored_.insert(object.name);
    }

    // Afterwards the index leads to no object that is to go.
    Result<> sort_out(ledger::Database& database) {
        TRY(sort_listings(database));
        TRY(sort_results(database));
        TRY(sort_paths(database));
        return delete_where(database, "SELECT DISTINCT run FROM output WHERE store = ?",
                            "DELETE FROM output WHERE run = ?",
                            [this](const auto& row) { return !in_use_->groups.contains(cut(row.bytes(0), '/').head); });
    }

    [[nodiscard]] Words unwanted() const {
        Words names;
        for (const auto& name : stored_) {
            const auto writer = cut(name, '/').head;
            auto cutoff = now_;
            // A running job's objects may be named in a list that is still to come.
            if (in_use_->writers.contains(writer)) {
                const auto last = last_lists_.find(writer);
                cutoff = last == last_lists_.end() ? Instant{} : last->second;
            }
            const auto time = files::time_of_object(name);
            const bool is_spent = name.starts_with(files::additions_prefix)
                                      ? in_use_->groups.empty() && !has_listings_
                                      : time && *time < cutoff - longest_upload && !kept_.contains(name);
            if (is_spent) names.push_back(name);
        }
        return names;
    }

private:
    using Test = std::function<Result<bool>(const ledger::Row&)>;

    // The first column of `query` is the value for `removal`.
    Result<> delete_where(ledger::Database& database, std::string_view query, std::string_view removal,
                          const Test& test) const {
        Words doomed;
        TRY(database.run(query, {store_->key}, [&](const ledger::Row& row) -> Result<> {
            if (TRY(test(row))) doomed.emplace_back(row.bytes(0));
            return {};
        }));
        for (const auto& key : doomed) TRY(database.run(removal, {key}));
        return {};
    }

    // By someone else.
    [[nodiscard]] bool was_removed(const std::string& object) const {
        return !stored_.contains(object) && files::time_of_object(object) < now_ - std::chrono::hours(1);
    }

    Result<> sort_listings(ledger::Database& database) {
        for (const auto& name : in_use_->listings)
            TRY(database.run("UPDATE listings SET used = ? WHERE store = ? AND name = ?",
                             {column(now_), store_->key, name}));
        // Running jobs may yet ask for the files that were last added to their folders.
        for (const auto& [folder, name] : in_use_->groups.empty() ? decltype(store_->additions){} : store_->additions)
            TRY(database.run("UPDATE listings SET used = ? WHERE store = ? AND name = ?",
                             {column(now_), store_->key, name}));
        return delete_where(database, "SELECT name, used, objects FROM listings WHERE store = ?",
                            "DELETE FROM listings WHERE name = ?", [&](const ledger::Row& row) -> Result<bool> {
                                if (Instant(Duration(row.number(1))) < now_ - kept_after_use) return true;
                                const auto objects = TRY(record_in<Words>(database, row, 2));
                                kept_.insert(objects.begin(), objects.end());
                                has_listings_ = true;
                                return was_removed(std::string(row.bytes(0)));
                            });
    }

    Result<> sort_results(ledger::Database& database) {
        Words live;
        TRY(delete_where(database, "SELECT run, used, is_home, changes, objects, record FROM results WHERE store = ?",
                         "DELETE FROM results WHERE run = ?", [&](const ledger::Row& row) -> Result<bool> {
                             const auto run = TRY(record_in<Run>(database, row, 5));
                             const auto span = row.number(2) != 0 ? kept_after_use : kept_undelivered;
                             if (in_use_->groups.contains(run.group)) live.push_back(run.name);
                             else if (Instant(Duration(row.number(1))) < now_ - span) return true;
                             const auto objects = TRY(record_in<Words>(database, row, 4));
                             kept_.insert(objects.begin(), objects.end());
                             last_lists_[run.writer] = files::time_of_object(row.bytes(3)).value_or(Instant{});
                             return false;
                         }));
        for (const auto& run : live)
            TRY(database.run("UPDATE results SET used = ? WHERE run = ?", {column(now_), run}));
        // A fetch into another folder has its run's name, a blank and that folder.
        return database.run_script(
            "DELETE FROM delivered WHERE substr(run, 1, instr(run || ' ', ' ') - 1) NOT IN (SELECT run FROM results);"
            "DELETE FROM warnings WHERE substr(run, 1, instr(run || ' ', ' ') - 1) NOT IN (SELECT run FROM results)");
    }

    Result<> sort_paths(ledger::Database& database) {
        const auto is_gone = [](const ledger::Row& row) {
            struct stat status{};
            return lstat(std::string(row.bytes(0)).c_str(), &status) != 0 && errno == ENOENT;
        };
        // A folder on a disk that is not plugged in has not gone.
        TRY(delete_where(database, "SELECT path, written FROM origins WHERE ? NOTNULL",
                         "DELETE FROM origins WHERE path = CAST(? AS BLOB)", [&](const ledger::Row& row) {
                             return Instant(Duration(row.number(1))) < now_ - kept_undelivered && is_gone(row);
                         }));
        Words doomed;
        TRY(database.run("SELECT path, record FROM contents WHERE store = ?", {store_->key},
                         [&](const ledger::Row& row) -> Result<> {
                             const auto pieces = TRY(record_in<Content>(database, row, 1)).version.pieces;
                             const auto is_lost = [&](const files::Piece& piece) {
                                 return !kept_.contains(piece.object) || was_removed(piece.object);
                             };
                             if (pieces.empty() ? is_gone(row) : std::ranges::any_of(pieces, is_lost))
                                 doomed.emplace_back(row.bytes(0));
                             return {};
                         }));
        for (const auto& path : doomed)
            TRY(database.run("DELETE FROM contents WHERE store = ? AND path = ?", {store_->key, ledger::Blob{path}}));
        return {};
    }

    FileStore* store_;
    const InUse* in_use_;
    Instant now_;
    std::set<std::string> stored_;
    std::set<std::string> kept_;
    std::map<std::string, Instant, std::less<>> last_lists_; // by writer
    bool has_listings_ = false;
};

} // namespace

Result<bool> is_in_use(Index& index, const std::string& store) {
    bool is_used = false;
    TRY(index.use([&](ledger::Database& database) -> Result<> {
        is_used =
            TRY(database.number("SELECT 1 FROM stores WHERE store = ?1 UNION SELECT 1 FROM results WHERE store = ?1 "
                                "UNION SELECT 1 FROM output WHERE store = ?1",
                                {store}))
                .has_value();
        return {};
    }));
    return is_used;
}

Result<> prune(FileStore& store, const InUse& in_use, Instant now) {
    Pruning pruning(store, in_use, now, TRY(store.store.list("")));
    {
        const std::unique_lock alone(store.index->objects, std::try_to_lock);
        if (!alone) return fail(Fault::Busy, "storage is pruned later, since a folder is going up");
        const std::scoped_lock lock(store.mutex);
        store.unfinished.clear();
        TRY(store.index->use(std::bind_front(&Pruning::sort_out, &pruning), Index::Durability::PowerCut));
    }
    const auto names = pruning.unwanted();
    return os::in_parallel(names.size(), [&](std::size_t at) { return store.store.remove(names[at]); });
}

} // namespace stint::projects
