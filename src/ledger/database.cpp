#include "ledger/database.hpp"

#include "core/overloaded.hpp"
#include "ledger/file_system.hpp"
#include "os/files.hpp"

#include <fcntl.h>
#include <sqlite3.h>

namespace stint::ledger {
namespace {

void bind(sqlite3_stmt* statement, int place, const Value& value) {
    // A null pointer would bind NULL instead of an empty value.
    const auto start = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
    std::visit(
        Overloaded{[&](std::monostate) { sqlite3_bind_null(statement, place); },
                   [&](std::int64_t number) { sqlite3_bind_int64(statement, place, number); },
                   [&](std::string_view text) {
                       sqlite3_bind_text64(statement, place, start(text), text.size(), SQLITE_STATIC, SQLITE_UTF8);
                   },
                   [&](Blob blob) {
                       sqlite3_bind_blob64(statement, place, start(blob.bytes), blob.bytes.size(), SQLITE_STATIC);
                   }},
        value);
}

} // namespace

std::int64_t Row::number(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::bytes(int column) const {
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database> Database::open(const std::string& path, Wording wording) {
    Database database;
    database.path_ = path;
    database.wording_ = wording;
    database.folder_ = TRY(os::open_file(os::parent_directory(path), O_RDONLY | O_DIRECTORY));
    const auto short_path = fmt("/proc/self/fd/{}/{}", database.folder_.get(), os::base_name(path));
    const int status = sqlite3_open_v2(short_path.c_str(), std::out_ptr(database.connection_),
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, file_system());
    if (status != SQLITE_OK) return database.last_error();
    sqlite3_db_config(database.connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // Otherwise a SQLite that keeps statistics compiles a query anew for each value that is bound to it.
    sqlite3_db_config(database.connection_.get(), SQLITE_DBCONFIG_ENABLE_QPSG, 1, nullptr);
    sqlite3_busy_timeout(database.connection_.get(), 2000);
    // With the file to itself, SQLite keeps its log's index on the heap. Shared memory fails on NFS.
    TRY(database.run_script("PRAGMA locking_mode = EXCLUSIVE"));
    // Otherwise a large statement's journal goes to /var/tmp, and every later write needs room there.
    TRY(database.run_script("PRAGMA temp_store = MEMORY"));
    return database;
}

Result<> Database::run(std::string_view sql, Values values, const RowHandler& on_row) {
    auto& statement = statements_[sql];
    if (!statement && sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                         SQLITE_PREPARE_PERSISTENT, std::out_ptr(statement), nullptr) != SQLITE_OK) {
        return last_error();
    }
    for (int place = 0; const auto& value : values) bind(statement.get(), ++place, value);
    Result<> result;
    while (result) {
        const int status = sqlite3_step(statement.get());
        if (status == SQLITE_DONE) break;
        if (status != SQLITE_ROW) result = last_error();
        else if (on_row) result = on_row(Row(statement.get()));
    }
    sqlite3_reset(statement.get());
    sqlite3_clear_bindings(statement.get());
    return result;
}

Result<std::optional<std::int64_t>> Database::number(std::string_view sql, Values values) {
    std::optional<std::int64_t> first;
    TRY(run(sql, values, [&](const Row& row) -> Result<> {
        first = first.value_or(row.number(0));
        return {};
    }));
    return first;
}

Result<> Database::run_script(const char* sql) {
    if (sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) return last_error();
    return {};
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

void Database::tidy_on_close() { sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr); }

std::unexpected<Error> Database::damaged(std::string_view how) const {
    return fail(Fault::System, fmt("{} {} is damaged: {}", wording_.name, path_, how), std::string(wording_.remedy));
}

std::unexpected<Error> Database::last_error() const {
    const int code = sqlite3_errcode(connection_.get());
    const int system_code = sqlite3_system_errno(connection_.get());
    const std::string_view message = sqlite3_errmsg(connection_.get());
    // Our statements are fixed, so a plain error means that the tables are not what they should be.
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) return damaged(message);
    if (code == SQLITE_BUSY) return fail(Fault::System, fmt("{} {} is open in another program", wording_.name, path_));
    if (code == SQLITE_FULL || ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_code != 0)) {
        errno = code == SQLITE_FULL ? ENOSPC : system_code;
        return os::system_error(fmt("write {}", wording_.name), path_);
    }
    return fail(Fault::System, fmt("cannot use {} {}: {}", wording_.name, path_, message));
}

} // namespace stint::ledger
