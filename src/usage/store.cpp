#include "usage/store.hpp"

#include "os/files.hpp"
#include "protocol/codec_rules.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace stint::protocol {
STINT_ENCODABLE(azure::PastRun);
STINT_ENCODABLE(usage::Catalog);
} // namespace stint::protocol

namespace stint::usage {
namespace {

using ledger::Blob;
using ledger::Row;
using ledger::Value;

constexpr std::int64_t application_id = 0x53545553; // "STUS"
constexpr std::int64_t format = 1;

// A `record` holds the whole run; the other columns are there to be searched.
constexpr std::string_view schema = R"(
    CREATE TABLE workspace (synced INTEGER, catalog BLOB);
    INSERT INTO workspace VALUES (NULL, NULL);
    CREATE TABLE experiments (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
        known_until INTEGER NOT NULL, is_due INTEGER NOT NULL, is_deleted INTEGER NOT NULL);
    CREATE TABLE runs (experiment INTEGER, name TEXT, is_container INTEGER NOT NULL, is_final INTEGER NOT NULL,
        record BLOB NOT NULL, PRIMARY KEY (experiment, name)) WITHOUT ROWID;
    CREATE INDEX containers ON runs (experiment) WHERE is_container;
    CREATE INDEX unfinished ON runs (experiment) WHERE NOT is_final;
)";

constexpr ledger::Wording wording{"the stored run history", "remove it and its -wal file, and it is fetched again"};

Value column(bool truth) { return std::int64_t{truth ? 1 : 0}; }
Value column(Instant instant) { return instant.time_since_epoch().count(); }

std::optional<Instant> instant_in(std::int64_t column) {
    return column == 0 ? std::nullopt : std::optional(Instant(Duration(column)));
}

Result<> prepare(ledger::Database& database, const std::string& path) {
    const bool is_new = TRY(database.number("SELECT count(*) FROM sqlite_master")) == 0;
    if (!is_new && TRY(database.number("PRAGMA application_id")) != application_id)
        return database.damaged("it is not stint's");
    if (TRY(database.number("PRAGMA user_version")) > format)
        return fail(Fault::System, fmt("{} is from a newer version of stint", path), "upgrade stint");
    // A power cut may lose the last pages, together with the note that they were read.
    TRY(database.run_script("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"));
    database.tidy_on_close();
    if (!is_new) return {};
    return database.run_script(
        fmt("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT", schema, application_id, format)
            .c_str());
}

} // namespace

Result<Store> Store::open(const std::string& path, const std::function<void()>& on_wait) {
    TRY(os::make_directories(os::parent_directory(path), 0700));
    auto lock = TRY(os::open_file(path + ".lock", O_RDWR | O_CREAT));
    if (!TRY(os::try_lock(lock))) {
        on_wait();
        if (flock(lock.get(), LOCK_EX) != 0) return os::system_error("lock", path);
    }
    auto database = TRY(ledger::Database::open(path, wording));
    TRY(prepare(database, path));
    return Store(std::move(lock), std::move(database));
}

Result<> Store::in_transaction(const std::function<Result<>()>& work) {
    auto done = database_.run("BEGIN").and_then(work).and_then([&] { return database_.run("COMMIT"); });
    if (database_.in_transaction()) (void)database_.run("ROLLBACK");
    return done;
}

Result<std::optional<Instant>> Store::synced() {
    return TRY(database_.number("SELECT synced FROM workspace")).and_then(instant_in);
}

Result<Catalog> Store::catalog() {
    Catalog catalog;
    TRY(database_.run("SELECT catalog FROM workspace WHERE catalog NOT NULL", {}, [&](const Row& row) -> Result<> {
        if (auto bytes = row.bytes(0); protocol::decode_from(bytes, catalog)) return {};
        return database_.damaged("its computes cannot be read");
    }));
    return catalog;
}

Result<std::vector<StoredExperiment>> Store::experiments() {
    std::vector<StoredExperiment> all;
    TRY(database_.run("SELECT * FROM experiments ORDER BY name", {}, [&](const Row& row) -> Result<> {
        all.push_back({row.number(0),
                       {std::string(row.bytes(1)), std::string(row.bytes(2))},
                       instant_in(row.number(3)),
                       row.number(4) != 0,
                       row.number(5) != 0});
        return {};
    }));
    return all;
}

Result<> Store::visit(std::string_view sql, ledger::Database::Values values, const RunVisitor& visit) {
    PastRun run; // reused, which spares its texts their allocations
    return database_.run(sql, values, [&](const Row& row) -> Result<> {
        if (auto bytes = row.bytes(1); !protocol::decode_from(bytes, run))
            return database_.damaged("a run cannot be read");
        visit(row.number(0), run);
        return {};
    });
}

Result<std::vector<PastRun>> Store::unfinished_runs(const StoredExperiment& experiment) {
    std::vector<PastRun> runs;
    TRY(visit("SELECT experiment, record FROM runs INDEXED BY unfinished WHERE experiment = ? AND NOT is_final",
              {experiment.key}, [&](std::int64_t, const PastRun& run) { runs.push_back(run); }));
    return runs;
}

Result<> Store::visit_containers(const RunVisitor& visit) {
    return this->visit("SELECT experiment, record FROM runs INDEXED BY containers WHERE is_container", {}, visit);
}

Result<> Store::visit_runs(const RunVisitor& visit) {
    return this->visit("SELECT experiment, record FROM runs", {}, visit);
}

Result<> Store::save_catalog(const Catalog& catalog) {
    return database_.run("UPDATE workspace SET catalog = ?", {Blob{protocol::encode(catalog)}});
}

Result<> Store::begin_sync(const std::vector<azure::Experiment>& listed, Instant now) {
    return in_transaction([&]() -> Result<> {
        TRY(database_.run("UPDATE experiments SET is_deleted = 1"));
        for (const auto& [id, name] : listed) {
            TRY(database_.run("INSERT INTO experiments VALUES (NULL, ?1, ?2, 0, 1, 0) "
                              "ON CONFLICT (id) DO UPDATE SET name = ?2, is_due = 1, is_deleted = 0",
                              {id, name}));
        }
        return database_.run("UPDATE workspace SET synced = ?", {column(now)});
    });
}

Result<> Store::save(const StoredExperiment& experiment, std::span<const PastRun> runs) {
    return in_transaction([&]() -> Result<> {
        for (const auto& run : runs) {
            TRY(database_.run("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)",
                              {experiment.key, run.name, column(run.is_container()), column(azure::is_final(run.phase)),
                               Blob{protocol::encode(run)}}));
        }
        return database_.run(
            "UPDATE experiments SET known_until = ?, is_due = ? WHERE key = ?",
            {column(experiment.known_until.value_or(Instant{})), column(experiment.is_due), experiment.key});
    });
}

} // namespace stint::usage
