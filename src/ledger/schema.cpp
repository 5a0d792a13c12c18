#include "ledger/schema.hpp"

#include "os/files.hpp"

#include <array>

namespace stint::ledger {
namespace {

constexpr std::int64_t application_id = 0x53544E54; // "STNT"

// The first that was released.
constexpr std::size_t first_format = 3;

// The first entry makes a ledger of `first_format`, and each other takes it to the next. A released one never changes.
// A `record` holds the whole job or step; the other columns are there to be searched.
constexpr std::array migrations{R"(
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY, array_id INTEGER NOT NULL, task INTEGER NOT NULL, name TEXT NOT NULL,
        state INTEGER NOT NULL, submitted INTEGER NOT NULL, started INTEGER, ended INTEGER, record BLOB NOT NULL);
    CREATE INDEX jobs_by_array ON jobs (array_id, task);
    CREATE INDEX jobs_by_end ON jobs (ended, array_id);
    CREATE TABLE submissions (id INTEGER PRIMARY KEY, token TEXT NOT NULL, script BLOB NOT NULL);
    CREATE INDEX submissions_by_token ON submissions (token);
    CREATE TABLE steps (job INTEGER, run INTEGER, step INTEGER, record BLOB NOT NULL, PRIMARY KEY (job, run, step))
        WITHOUT ROWID;
    CREATE TABLE earlier_runs (job INTEGER, run INTEGER, record BLOB NOT NULL, PRIMARY KEY (job, run)) WITHOUT ROWID;
    CREATE TABLE accounts (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE flights (name TEXT PRIMARY KEY, last_id INTEGER NOT NULL, record BLOB NOT NULL);
    CREATE TABLE engine_names (name TEXT, workspace TEXT, job INTEGER NOT NULL, PRIMARY KEY (name, workspace))
        WITHOUT ROWID;
    CREATE TABLE sites (workspace TEXT, identity TEXT, record BLOB NOT NULL, PRIMARY KEY (workspace, identity));
    CREATE TABLE own_word AS SELECT lower(hex(randomblob(4))) AS word;
    CREATE TABLE profiles (job INTEGER, run INTEGER, host TEXT, record BLOB NOT NULL, PRIMARY KEY (job, run, host));
)",
                                R"(
    CREATE TABLE offers (name TEXT PRIMARY KEY, last_id INTEGER NOT NULL, record BLOB NOT NULL);
    CREATE TABLE allocations (name TEXT PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE workers (name TEXT, life INTEGER, workspace TEXT NOT NULL, ended INTEGER NOT NULL,
                          cost INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (name, life));
    CREATE INDEX workers_by_end ON workers (ended, workspace, cost);
CREATE TABLE drains (node TEXT PRIMARY KEY, since INTEGER NOT NULL, reason TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE notifications (key TEXT, channel INTEGER, happened INTEGER NOT NULL, record BLOB, UNIQUE (key, channel));
CREATE INDEX notifications_unsent ON notifications (channel, happened) WHERE record IS NOT NULL;
)"};

constexpr std::size_t newest_format = first_format + migrations.size() - 1;

Result<> migrate(Database& database, std::size_t from) {
    for (auto format = std::max(from + 1, first_format); format <= newest_format; ++format) {
        TRY(database.run_script(
            fmt("BEGIN; {} PRAGMA user_version = {}; COMMIT", migrations.at(format - first_format), format).c_str()));
    }
    return {};
}

// Made under another name first, so that a ledger with no tables can only be a damaged one.
Result<> create(const std::string& path) {
    const auto draft = path + ".new";
    for (const auto* suffix : {"", "-journal", "-wal"}) os::remove_file(draft + suffix);
    {
        auto database = TRY(Database::open(draft));
        database.tidy_on_close();
        TRY(database.run_script(fmt("PRAGMA journal_mode = OFF; PRAGMA application_id = {}", application_id).c_str()));
        TRY(migrate(database, 0));
    }
    return os::rename_durably(draft, path);
}

} // namespace

Result<Database> open_with_schema(const std::string& path) {
    if (!os::exists(path)) {
        if (os::exists(path + "-wal")) {
            return fail(Fault::System, fmt("the ledger {} is missing, but its -wal file is there", path),
                        "put the ledger back, or move the -wal file away to start afresh");
        }
        TRY(create(path));
    }
    auto database = TRY(Database::open(path));
    // Checked first: SQLite would take an empty file for a new database, and delete its log.
    if (const auto status = os::status_of(path); status && status->st_size == 0) return database.damaged("it is empty");
    if (TRY(database.number("PRAGMA application_id")) != application_id) return database.damaged("it is not stint's");
    const auto version = static_cast<std::size_t>(TRY(database.number("PRAGMA user_version")).value_or(0));
    if (version < first_format) return database.damaged(fmt("no release has its format, {}", version));
    if (version > newest_format) {
        return fail(
            Fault::System,
            fmt("the ledger {} is from a newer version of stint: its format is {}, and this version reads up to {}",
                path, version, newest_format),
            "it was left as it is: upgrade stint, or set STINT_HOME to another folder");
    }
    // A short log is soon reused, and syncing an overwrite costs less than syncing an append.
    TRY(database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 250"));
    TRY(migrate(database, version));
    return database;
}

} // namespace stint::ledger
