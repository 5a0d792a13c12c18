#include "engines/remote/first_form.hpp"

#include "os/host.hpp"
#include "protocol/codec_rules.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace stint::engines::remote::first_form {
namespace {

struct Record {
    struct Share {
        std::uint32_t life = 0;
        std::uint32_t next_report = 0;
        std::string run;
        bool is_over = false;
    };

    Job job;
    protocol::Packing packing;
    bool is_accepted = false;
    protocol::Orders told;
    std::map<std::uint32_t, Share> shares;
    Seconds kill_wait{};
    std::string receipt;
    std::optional<Pool> pool;
};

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

Result<Sent> convert_record(std::string_view bytes, Host& host) {
    auto old = protocol::decode<Record>(bytes);
    if (!old) return fail(Fault::System, "the ledger's record of a job that release 0.1.0 sent cannot be read");
    const auto name = old->job.handover.name;
    const auto folder = fmt("desk/{}/", name);
    // It kept the streams with the job alone.
    if (const auto jobs = host.queued_as(name); !jobs.empty()) old->job.spec.streams = jobs[0]->spec.streams;
    const auto [output, error] = host.stream_locator()(old->job);
    // Its orders were numbered by the clock, and the last may not be on record.
    old->told.number = static_cast<std::uint64_t>(os::now().time_since_epoch().count());
    Sent sent{.offer = {.job = old->job,
                        .packing = old->packing,
                        .key = {.name = name},
                        .folder = folder,
                        .stage = protocol::OfferRecord::Stage::Ready,
                        .is_reserved = true,
                        .is_rented = true,
                        .has_claims = false,
                        .is_first_form = !old->pool || !old->pool->is_windows,
                        .told = old->told,
                        .kill_wait = old->kill_wait,
                        .umask = host.umask_of(old->job),
                        .joins_streams = output.path == error.path,
                        .is_doubtful = !old->is_accepted},
              .allocation = {.name = name,
                             .folder = folder,
                             .job = old->job,
                             .packing = old->packing,
                             .first = {.name = name},
                             .is_reserved = true,
                             .has_manifest = false,
                             .pool = old->pool,
                             .is_accepted = old->is_accepted,
                             .receipt = old->receipt,
                             .created = old->job.submitted,
                             .linked = os::now(),
                             .unfinished = {{{0, old->packing.shares - 1}}}}};
    for (const auto& [number, share] : old->shares) {
        sent.offer.shares[number] = {share.life, share.next_report, protocol::WorkerId{name, number}.text(),
                                     share.is_over};
        if (share.is_over) sent.allocation.unfinished.erase(number);
        else
            sent.allocation.workers[number] = {
                share.life, 0, {.run = share.run, .began = os::now(), .held = {{name, number}}}};
    }
    return sent;
}

bool is_written_by_node(const JobSpec& spec, std::string_view path) { return spec.shares(path); }

void mark_new_starts(protocol::TaskReport& report) {
    for (auto* piece : {&report.output, &report.error})
        piece->starts_anew = piece->offset == 0 && !piece->bytes.empty();
}

Result<> write_files(const projects::Run& run, const protocol::Report& report) {
    for (const auto& piece : report.files) TRY(write_piece(run, piece));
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
