#include "files/objects.hpp"

#include "files/disk.hpp"
#include "os/host.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>
#include <openssl/evp.h>
#include <random>

namespace stint::files {
namespace {

// Each holds up to a piece's worth of memory.
constexpr std::size_t large_requests = 8;
constexpr std::size_t small_requests = 32;

std::string hexadecimal(std::string_view bytes) {
    std::string text;
    for (const unsigned char byte : bytes) text += fmt("{:02x}", byte);
    return text;
}

std::string object_name(std::string_view writer, std::string_view word) {
    return fmt("{}/{:x}-{}", writer, os::now().time_since_epoch().count(), word);
}

// The name may come from a node.
Result<std::string> get_object(os::Store& store, const std::string& name) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '-' || letter == '/';
    };
    if (!std::ranges::all_of(name, is_plain)) return fail(Fault::Missing, "a list of files in storage is damaged");
    auto bytes = store.get(name);
    if (!bytes && bytes.error().fault == Fault::Missing) bytes.error().what = "storage no longer has " + name;
    return bytes;
}

} // namespace

std::string hash_of(std::string_view bytes) {
    std::string hash(32, '\0');
    EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(hash.data()), nullptr, EVP_sha256(),
               nullptr);
    return hash;
}

std::optional<Instant> time_of_object(std::string_view name) {
    const auto text = cut(cut(name, '/').tail.value_or(""), '-').head;
    std::int64_t count = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), count, 16).ec != std::errc{}) return std::nullopt;
    return Instant(Duration(count));
}

void add_pieces(KnownPieces& known, const Version& version) {
    for (const auto& piece : version.pieces) known.try_emplace(piece.hash, piece);
}

// What did arrive spares the next try.
PieceWriter::~PieceWriter() {
    while (!uploads_.empty()) (void)await_oldest();
}

Result<> PieceWriter::await_oldest() {
    auto upload = std::move(uploads_.front());
    uploads_.pop_front();
    TRY(upload.done.get());
    for (auto& piece : upload.pieces) {
        if (progress_) progress_(piece.size);
        unconfirmed_.erase(piece.hash);
        known_->try_emplace(piece.hash, piece);
    }
    return {};
}

Result<> PieceWriter::send_object() {
    if (pieces_.empty()) return {};
    if (uploads_.size() == large_requests) TRY(await_oldest());
    uploads_.push_back(
        {std::exchange(pieces_, {}),
         std::async(std::launch::async, [store = store_, name = object_, bytes = std::exchange(bytes_, {})] mutable {
             return store->put(name, std::exchange(bytes, {}));
         })});
    return {};
}

Result<> PieceWriter::add(Version& version, std::string_view bytes) {
    for (; !bytes.empty(); bytes.remove_prefix(version.pieces.back().size)) {
        const auto part = bytes.substr(0, piece_bytes);
        version.is_text = version.is_text && !part.contains('\0');
        auto hash = hash_of(part);
        const auto& holder = known_->contains(hash) ? *known_ : unconfirmed_;
        if (const auto found = holder.find(hash); found != holder.end()) {
            version.pieces.push_back(found->second);
            if (progress_) progress_(part.size());
            continue;
        }
        if (bytes_.size() + part.size() > piece_bytes) TRY(send_object());
        if (pieces_.empty()) object_ = object_name(writer_, fmt("{:08x}", std::random_device()()));
        const Piece piece{hash, static_cast<std::uint32_t>(part.size()), object_,
                          static_cast<std::uint32_t>(bytes_.size())};
        bytes_ += part;
        version.pieces.push_back(pieces_.emplace_back(unconfirmed_[hash] = piece));
    }
    return {};
}

Result<bool> PieceWriter::add(Version& version, const os::Fd& file, std::uint64_t end) {
    std::string bytes;
    for (auto offset = version.size(); offset < end; offset += bytes.size()) {
        if (!read_exactly(file, offset, std::min<std::uint64_t>(piece_bytes, end - offset), bytes)) return false;
        TRY(add(version, bytes));
    }
    return true;
}

Result<> PieceWriter::finish() {
    TRY(send_object());
    while (!uploads_.empty()) TRY(await_oldest());
    return {};
}

Result<> fetch_pieces(os::Store& store, const std::vector<WantedPiece>& wanted) {
    std::vector<std::vector<const WantedPiece*>> objects; // in the order of first need, so a file fills from its start
    std::unordered_map<std::string_view, std::size_t> places;
    bool any_is_large = false;
    for (const auto& one : wanted) {
        const auto [place, is_new] = places.try_emplace(one.piece->object, objects.size());
        if (is_new) objects.emplace_back();
        objects[place->second].push_back(&one);
        any_is_large = any_is_large || one.piece->offset + one.piece->size > piece_bytes / 4;
    }
    const auto fetch = [&](std::size_t at) -> Result<> {
        const auto& name = objects[at].front()->piece->object;
        const auto bytes = TRY(get_object(store, name));
        for (const auto* one : objects[at]) {
            const auto& [hash, size, object, offset] = *one->piece;
            const auto part = std::string_view(bytes).substr(std::min<std::size_t>(offset, bytes.size()), size);
            if (part.size() != size || hash_of(part) != hash)
                return fail(Fault::Missing, fmt("{} is damaged in storage", name));
            TRY(one->take(part));
        }
        return {};
    };
    return os::in_parallel(objects.size(), fetch, any_is_large ? large_requests : small_requests);
}

Result<std::string> put_list_bytes(os::Store& store, std::string_view writer, std::string_view bytes) {
    auto name = object_name(writer, hexadecimal(hash_of(bytes)));
    TRY(store.put(name, bytes));
    return name;
}

bool is_name_of_list(std::string_view name, std::string_view bytes) {
    return name.ends_with(hexadecimal(hash_of(bytes)));
}

Result<std::string> get_list_bytes(os::Store& store, const std::string& name) {
    auto bytes = TRY(get_object(store, name));
    if (!is_name_of_list(name, bytes)) return fail(Fault::Missing, fmt("{} is damaged in storage", name));
    return bytes;
}

} // namespace stint::files
