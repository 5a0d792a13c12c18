// SQLite, with errors as values and worded for the owner of the file.
#pragma once

#include "core/error.hpp"
#include "core/units.hpp"
#include "os/fd.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace stint::ledger {

struct Blob {
    std::string_view bytes;
};
using Value = std::variant<std::monostate, std::int64_t, std::string_view, Blob>;

class Row {
public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] std::string_view bytes(int column) const;

private:
    sqlite3_stmt* statement_;
};

// How errors speak of a file.
struct Wording {
    std::string_view name = "the ledger";
    std::string_view remedy = "it was left as it is: run 'stint controller stop', then restore it from a backup, "
                              "rescue it with sqlite3's .recover, or move it and its -wal file away to start afresh";
};

class Database {
public:
    using Values = std::initializer_list<Value>;
    using RowHandler = std::function<Result<>(const Row&)>;

    // Holds the file for itself until it is destroyed. Creates it if it is missing.
    static Result<Database> open(const std::string& path, Wording wording = {});

    // `sql` is one statement and a literal: it is prepared once, and kept.
    Result<> run(std::string_view sql, Values values = {}, const RowHandler& on_row = {});
    // The first column of the first row, if there is one.
    Result<std::optional<std::int64_t>> number(std::string_view sql, Values values = {});
    Result<> run_script(const char* sql);
    [[nodiscard]] bool in_transaction() const;
    // Until this is called, closing leaves the file and its write-ahead log exactly as they were.
    void tidy_on_close();
    [[nodiscard]] std::unexpected<Error> damaged(std::string_view how) const;

private:
    struct Close {
        void operator()(sqlite3* connection) const;
        void operator()(sqlite3_stmt* statement) const;
    };
    [[nodiscard]] std::unexpected<Error> last_error() const;

    std::string path_;
    Wording wording_;
    os::Fd folder_;
    std::unique_ptr<sqlite3, Close> connection_;
    std::map<std::string_view, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

} // namespace stint::ledger
