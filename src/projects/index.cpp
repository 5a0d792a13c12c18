#include "projects/index.hpp"

#include "projects/results.hpp"
#include "protocol/codec_rules.hpp"

namespace stint::protocol {
STINT_ENCODABLE(projects::Content);
STINT_ENCODABLE(projects::Run);
STINT_ENCODABLE(files::Origin);
STINT_ENCODABLE(Words);
} // namespace stint::protocol

namespace stint::projects {
namespace {

using ledger::Blob;

constexpr std::int64_t application_id = 0x5354464C; // "STFL"
constexpr std::int64_t format = 1;

// docs/stored-formats.md says what each table is for.
constexpr std::string_view schema = R"(
    CREATE TABLE stores (store TEXT PRIMARY KEY, mark TEXT NOT NULL);
    CREATE TABLE contents (store TEXT, path BLOB, appeared INTEGER NOT NULL, record BLOB NOT NULL,
        PRIMARY KEY (store, path)) WITHOUT ROWID;
    CREATE TABLE origins (path BLOB PRIMARY KEY, written INTEGER NOT NULL, record BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE listings (store TEXT, name TEXT, hash BLOB NOT NULL, used INTEGER NOT NULL, objects BLOB NOT NULL,
        PRIMARY KEY (store, name));
    CREATE INDEX listings_by_hash ON listings (hash);
    CREATE TABLE results (run TEXT PRIMARY KEY, store TEXT NOT NULL, array_id INTEGER NOT NULL, used INTEGER NOT NULL,
        is_home INTEGER NOT NULL, changes TEXT NOT NULL, objects BLOB NOT NULL, record BLOB NOT NULL);
    CREATE INDEX results_by_job ON results (array_id);
    CREATE TABLE delivered (run TEXT, path BLOB, record BLOB NOT NULL, PRIMARY KEY (run, path)) WITHOUT ROWID;
    CREATE TABLE appends (run TEXT, path BLOB, folder BLOB NOT NULL, position INTEGER NOT NULL, staged BLOB NOT NULL,
        record BLOB NOT NULL, PRIMARY KEY (run, path));
    CREATE TABLE warnings (run TEXT, text BLOB, is_said INTEGER NOT NULL, PRIMARY KEY (run, text));
    CREATE TABLE output (run TEXT, serial INTEGER, part BLOB, store TEXT NOT NULL, position INTEGER NOT NULL,
        PRIMARY KEY (run, serial, part)) WITHOUT ROWID;
)";

constexpr ledger::Wording wording{
    "the index of files", "run 'stint controller stop', and remove it and its -wal file; folders then go up anew"};

Result<ledger::Database> open_index(const std::string& path) {
    auto database = TRY(ledger::Database::open(path, wording));
    const bool is_new = TRY(database.number("SELECT count(*) FROM sqlite_master")) == 0;
    if (!is_new && TRY(database.number("PRAGMA application_id")) != application_id)
        return database.damaged("it is not stint's");
    if (TRY(database.number("PRAGMA user_version")) > format)
        return fail(Fault::System, fmt("{} is from a newer version of stint", path), "upgrade stint");
    TRY(database.run_script("PRAGMA journal_mode = WAL"));
    if (is_new)
        TRY(database.run_script(fmt("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT", schema,
                                    application_id, format)
                                    .c_str()));
    return database;
}

} // namespace

Result<> Index::use(const Work& work, Durability durability) {
    const std::scoped_lock lock(mutex_);
    auto& database = database_ ? *database_ : database_.emplace(TRY(open_index(path())));
    TRY(database.run_script(durability == Durability::Kill ? "PRAGMA synchronous = NORMAL; BEGIN"
                                                           : "PRAGMA synchronous = FULL; BEGIN"));
    auto done = work(database).and_then([&] { return database.run("COMMIT"); });
    if (database.in_transaction()) (void)database.run("ROLLBACK");
    return done;
}

std::unique_lock<std::mutex> Index::lock_upload(const std::string& folder) {
    std::unique_lock lock(mutex_);
    auto& upload = uploads_[folder];
    lock.unlock();
    return std::unique_lock(upload);
}

Result<std::optional<files::Origin>> origin_of(ledger::Database& database, const std::string& path) {
    std::optional<files::Origin> origin;
    TRY(database.run("SELECT record FROM origins WHERE path = ?", {Blob{path}}, [&](const auto& row) -> Result<> {
        origin = TRY(record_in<files::Origin>(database, row, 0));
        return {};
    }));
    return origin;
}

Result<> set_origin(ledger::Database& database, const std::string& path, const std::optional<files::Origin>& origin) {
    if (!origin) return database.run("DELETE FROM origins WHERE path = ?", {Blob{path}});
    return database.run("REPLACE INTO origins VALUES (?, ?, ?)",
                        {Blob{path}, column(os::now()), Blob{protocol::encode(*origin)}});
}

Result<> set_content(ledger::Database& database, const std::string& store, const std::string& path,
                     const Content& content, Instant appeared) {
    return database.run("INSERT INTO contents VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET record = excluded.record",
                        {store, Blob{path}, column(appeared), Blob{protocol::encode(content)}});
}

void add_objects(std::set<std::string>& objects, const files::Version& version) {
    for (const auto& piece : version.pieces) objects.insert(piece.object);
}

} // namespace stint::projects
