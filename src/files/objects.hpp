// How pieces and lists are kept in a store. Small pieces share an object, since a request costs as much as a
// megabyte. An object's name is WRITER/TIME-WORD and is never used twice, so pruning cannot race with a writer.
#pragma once

#include "files/version.hpp"
#include "os/fd.hpp"
#include "os/store.hpp"
#include "protocol/codec.hpp"

#include <deque>
#include <functional>
#include <future>
#include <unordered_map>

namespace stint::files {

std::string hash_of(std::string_view bytes);
std::optional<Instant> time_of_object(std::string_view name);

// Where the store has each piece, by hash.
using KnownPieces = std::unordered_map<std::string, Piece>;
void add_pieces(KnownPieces& known, const Version& version);

using Progress = std::function<void(std::uint64_t more_bytes)>;

// Uploads the pieces that are not known, several objects at a time, and adds to `known` what has arrived.
class PieceWriter {
public:
    PieceWriter(os::Store& store, std::string writer, KnownPieces& known, Progress progress = {})
        : store_(&store), writer_(std::move(writer)), known_(&known), progress_(std::move(progress)) {}
    PieceWriter(const PieceWriter&) = delete;
    PieceWriter& operator=(const PieceWriter&) = delete;
    ~PieceWriter();

    Result<> add(Version& version, std::string_view bytes);
    // Adds what the file has between the version's end and `end`. False if it cannot be read that far.
    Result<bool> add(Version& version, const os::Fd& file, std::uint64_t end);
    // No piece is sure to be in the store before this has succeeded.
    Result<> finish();

private:
    struct Upload {
        std::vector<Piece> pieces;
        std::future<Result<>> done;
    };

    Result<> send_object();
    Result<> await_oldest();

    os::Store* store_;
    std::string writer_;
    KnownPieces* known_;
    Progress progress_;
    KnownPieces unconfirmed_;
    std::string object_; // the one that is being filled
    std::string bytes_;
    std::vector<Piece> pieces_;
    std::deque<Upload> uploads_;
};

struct WantedPiece {
    const Piece* piece = nullptr;
    std::function<Result<>(std::string_view)> take; // may be called on any thread
};
// Checks each against its hash.
Result<> fetch_pieces(os::Store& store, const std::vector<WantedPiece>& wanted);

// A list's name ends in its hash.
Result<std::string> put_list_bytes(os::Store& store, std::string_view writer, std::string_view bytes);
Result<std::string> get_list_bytes(os::Store& store, const std::string& name);
bool is_name_of_list(std::string_view name, std::string_view bytes);

template <class List> Result<std::string> put_list(os::Store& store, std::string_view writer, const List& list) {
    return put_list_bytes(store, writer, protocol::encode(list));
}

// Empty if the name is.
template <class List> Result<List> get_list(os::Store& store, const std::string& name) {
    if (name.empty()) return List{};
    auto list = protocol::decode<List>(TRY(get_list_bytes(store, name)));
    if (!list) return fail(Fault::Missing, "a list of files in storage is damaged");
    return std::move(*list);
}

} // namespace stint::files
