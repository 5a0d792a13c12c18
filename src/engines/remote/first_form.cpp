#include "engines/remote/first_form.hpp"

#include "protocol/codec_rules.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace stint::engines::remote::first_form {
namespace {

struct Snapshot {
    struct Entry {
        std::string path;
        std::string object; // a whole file; empty for a folder or a link
        std::string link;
        std::uint32_t mode = 0;
    };
    std::vector<Entry> entries;
};

std::string object_at(std::string_view name) { return fmt("stint/objects/{}", name); }

Result<> write_piece(const projects::Run& run, const protocol::FilePiece& piece) {
    if (run.folder.empty() || !files::is_plain_path(piece.name)) return {};
    const auto top = os::absolute_path(name_of(piece.folder), run.folder);
    TRY(projects::make_folders(top, run.umask));
    auto folder = TRY(files::Folder::open(top));
    for (auto slash = piece.name.find('/'); slash != std::string::npos; slash = piece.name.find('/', slash + 1)) {
        if (!TRY(folder.status(piece.name.substr(0, slash))))
            TRY(folder.make_folder(piece.name.substr(0, slash), 0777U & ~run.umask));
    }
    const bool is_new = !TRY(folder.status(piece.name));
    const auto file = TRY(folder.open_file(piece.name, O_WRONLY | O_CREAT | (piece.offset == 0 ? O_TRUNC : 0)));
    if (is_new) fchmod(file.get(), 0666U & ~run.umask);
    TRY(files::write_at(file, piece.offset, piece.bytes, folder.path_of(piece.name)));
    return folder.sync({piece.name});
}

} // namespace

bool is_written_by_node(const JobSpec& spec, std::string_view path) { return spec.shares(path); }

void mark_new_starts(protocol::MemberNews& news) {
    for (auto* piece : {&news.output, &news.error}) piece->starts_anew = piece->offset == 0 && !piece->bytes.empty();
}

Result<> write_files(const projects::Run& run, const protocol::News& news) {
    for (const auto& piece : news.files) TRY(write_piece(run, piece));
    return {};
}

Result<std::string> convert_snapshot(os::Store& store, projects::FileStore& files, const std::string& snapshot) {
    using enum files::Version::Kind;
    const auto old = protocol::decode<Snapshot>(TRY(store.get(object_at(snapshot))));
    if (!old) return fail(Fault::Refused, "the list of the job's files is damaged");
    const auto turn = files.index->lock_upload(snapshot);
    const auto draft = fmt("{}/snapshot.{}", files.index->state(), snapshot);
    files::Listing listing;
    files::KnownPieces pieces;
    files::PieceWriter writer(files.store, std::string(projects::home_writer), pieces);
    for (const auto& [path, object, link, mode] : old->entries) {
        auto& version = listing[path] = {.kind = S_ISDIR(mode)   ? Folder
                                                 : S_ISLNK(mode) ? Link
                                                                 : File,
                                         .mode = mode & 0777U,
                                         .target = link};
        if (!version.is_file()) continue;
        const auto file =
            store.get_file(object_at(object), draft).and_then([&] { return os::open_file(draft, O_RDONLY); });
        const auto stamp = os::status_of(draft).transform(files::Stamp::of).value_or(files::Stamp{});
        os::remove_file(draft);
        if (!file) return std::unexpected(file.error());
        version.modified = stamp.modified;
        if (!TRY(writer.add(version, *file, stamp.size))) return os::system_error("read", draft);
    }
    TRY(writer.finish());
    return projects::keep_listing(files, listing);
}

} // namespace stint::engines::remote::first_form
