#include "projects/output.hpp"

#include "files/appending.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace stint::projects {
namespace {

// A FIFO with no reader must fail, not hold up a thread.
constexpr int for_adding = O_WRONLY | O_APPEND | O_NONBLOCK;

// How much of `bytes` an earlier try has written at that place. A part counts only at the end of the file.
std::size_t written_before(const std::string& path, std::uint64_t position, std::uint64_t size,
                           std::string_view bytes) {
    const auto file = os::open_file(path, O_RDONLY);
    std::string found;
    if (!file || size <= position ||
        !files::read_exactly(*file, position, std::min<std::uint64_t>(bytes.size(), size - position), found))
        return 0;
    return bytes.starts_with(found) ? found.size() : 0;
}

class OutputWriter {
public:
    OutputWriter(FileStore& store, const Run& run, std::int64_t serial) : store_(&store), run_(&run), serial_(serial) {}

    Result<> write(const OutputPiece& piece, std::size_t number) {
        const auto& path = piece.path;
        TRY(make_folders(os::parent_directory(path), run_->umask));
        const auto before = os::status_of(path);
        if (before && !S_ISREG(before->st_mode)) {
            const auto special = TRY(os::open_file(path, for_adding));
            return os::write_all(special.get(), piece.bytes) ? Result<>() : os::system_error("write", path);
        }
        if (piece.removes_file)
            return unlink(path.c_str()) == 0 || errno == ENOENT ? Result<>() : os::system_error("remove", path);

        std::unique_lock lock(store_->index->adding_output);
        auto origin = TRY(claim(path, !before || piece.before != OutputPiece::Before::Keep));
        auto file = TRY(os::open_file(path, for_adding | O_CREAT));
        if (!before) fchmod(file.get(), 0666U & ~run_->umask);
        if (piece.before != OutputPiece::Before::Keep) TRY(empty(file, piece, number));
        if (!piece.bytes.empty()) TRY(append(file, piece, number));
        const auto stamp = files::Stamp::of(os::status_of(path).value_or(before.value_or(Status{})));
        std::tie(origin.size, origin.modified) = std::tie(stamp.size, stamp.modified);
        TRY(store_->index->use([&](ledger::Database& database) { return set_origin(database, path, origin); }));
        lock.unlock();
        if (!piece.bytes.empty() && fdatasync(file.get()) != 0 && errno != EINVAL)
            return os::system_error("write", path);
        return file.close_written(path);
    }

private:
    using Status = struct stat;
    struct Key {
        std::string_view run;
        std::int64_t serial = 0;
        std::string part;
    };

    // First, so that it is not taken for a new file of the user's.
    Result<files::Origin> claim(const std::string& path, bool is_new) {
        files::Origin origin{.job = run_->job};
        TRY(store_->index->use([&](ledger::Database& database) -> Result<> {
            origin.is_created = is_new || TRY(origin_of(database, path)).value_or(origin).is_created;
            return set_origin(database, path, origin);
        }));
        return origin;
    }

    Result<std::optional<std::int64_t>> position_of(const Key& key) {
        std::optional<std::int64_t> position;
        TRY(store_->index->use([&](ledger::Database& database) -> Result<> {
            position = TRY(database.number("SELECT position FROM output WHERE run = ? AND serial = ? AND part = ?",
                                           {key.run, key.serial, ledger::Blob{key.part}}));
            return {};
        }));
        return position;
    }

    Result<> note(const Key& key, std::uint64_t position) {
        return store_->index->use([&](ledger::Database& database) {
            return database.run(
                "REPLACE INTO output VALUES (?, ?, ?, ?, ?)",
                {key.run, key.serial, ledger::Blob{key.part}, store_->key, static_cast<std::int64_t>(position)});
        });
    }

    Result<> empty(const os::Fd& file, const OutputPiece& piece, std::size_t number) {
        const auto key = piece.before == OutputPiece::Before::EmptyOnce
                             ? Key{run_->group, 0, piece.path}
                             : Key{run_->name, serial_, fmt("empty {}", number)};
        if (TRY(position_of(key))) return {};
        if (ftruncate(file.get(), 0) != 0) return os::system_error("write", piece.path);
        return note(key, 0);
    }

    Result<> append(const os::Fd& file, const OutputPiece& piece, std::size_t number) {
        const Key key{run_->name, serial_, std::to_string(number)};
        const auto size = static_cast<std::uint64_t>(std::max<off_t>(0, lseek(file.get(), 0, SEEK_END)));
        const auto position = TRY(position_of(key));
        const auto done =
            position ? written_before(piece.path, static_cast<std::uint64_t>(*position), size, piece.bytes) : 0;
        if (done == piece.bytes.size()) return {};
        if (done == 0) TRY(note(key, size));
        return files::append_bytes(file, std::string_view(piece.bytes).substr(done), piece.path);
    }

    FileStore* store_;
    const Run* run_;
    std::int64_t serial_;
};

} // namespace

Result<> write_output(FileStore& store, const Run& run, OutputSerial serial, const std::vector<OutputPiece>& pieces) {
    TRY(store.index->use([&](ledger::Database& database) {
        return database.run("DELETE FROM output WHERE run = ? AND serial > 0 AND serial < ?",
                            {run.name, serial.first_serial});
    }));
    OutputWriter writer(store, run, serial.serial);
    for (std::size_t number = 0; number < pieces.size(); ++number) TRY(writer.write(pieces[number], number));
    return {};
}

} // namespace stint::projects
