#include "engines/batch/windows_files.hpp"

#include "engines/batch/tasks.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::engines::batch {
namespace {

// They pass through the controller's memory.
constexpr std::uint64_t most_bytes = 256U << 20U;

struct LeftFile {
    std::uint64_t size = 0;
    std::optional<azure::Batch::TaskFile> on_node; // absent if the container has it
};

// By the name that each has in the container.
using LeftFiles = std::map<std::string, LeftFile>;

bool begins_with(std::string_view bytes, const files::Version& version) {
    return std::ranges::all_of(version.pieces, [&](const files::Piece& piece) {
        const auto part = bytes.substr(0, piece.size);
        bytes.remove_prefix(part.size());
        return files::hash_of(part) == piece.hash;
    });
}

// Batch copies back all of outputs/, also what the task was given and has left alone.
Result<> add_change(files::Changes& changes, const files::Listing& given, const std::string& path,
                    std::string_view bytes, const protocol::OfferRecord& offer, files::PieceWriter& writer) {
    const auto old = given.find(path);
    const auto seen = old == given.end() ? std::nullopt : std::optional(old->second);
    const bool extends = seen && seen->is_file() && begins_with(bytes, *seen);
    if (extends && bytes.size() == seen->size()) return {};
    files::Version version{.mode = seen ? seen->mode : 0666U & ~offer.umask,
                           .modified = std::chrono::nanoseconds(os::now().time_since_epoch()).count()};
    TRY(writer.add(version, bytes));
    const bool only_grew = extends && version.is_text;
    changes.by_path[path] = {seen, std::move(version), only_grew ? 0U : 1U};
    return {};
}

Result<> add_files_on_node(LeftFiles& left, const azure::BatchTask& task, const WindowsSources& sources) {
    constexpr std::string_view working_folder = "wd/";
    for (const auto& file : TRY(sources.batch->all_files(sources.job, task.id))) {
        auto name = file.name;
        std::ranges::replace(name, '\\', '/');
        if (lowercase(name).starts_with(fmt("{}outputs/", working_folder)))
            left.try_emplace("outputs" + name.substr(name.find('/', working_folder.size())), file.size, file);
        else if (name == "stdout.txt" || name == "stderr.txt") left.try_emplace(name, file.size, file);
    }
    return {};
}

void report_loss(protocol::TaskReport& entry, const std::string& what) {
    entry.warnings.push_back(what);
    if (!entry.outcome || entry.outcome->cause || !entry.outcome->exit.ok()) return;
    entry.outcome->exit.code = 1;
    entry.outcome->note = what;
}

// Batch copies them to the container as the task ends. That may be refused, as after a key's rotation, and for a task
// that it has killed Batch may copy nothing. The node then has them for a while.
Result<LeftFiles> find_left_files(protocol::TaskReport& entry, const std::string& folder, const azure::BatchTask& task,
                                  const WindowsSources& sources) {
    LeftFiles left;
    for (const auto& blob : TRY(sources.store->list(folder))) left[blob.name.substr(folder.size())] = {blob.size.count};
    const bool never_ran = task.phase == Phase::Failed && !task.exit_code;
    if (task.phase == Phase::Completed || never_ran) return left;
    const bool is_copy_short = task.exit_code == 0 || !left.contains("stdout.txt");
    const auto listed = add_files_on_node(left, task, sources);
    if (!listed && remote::is_passing(listed.error())) return std::unexpected(listed.error());
    if (!listed && is_copy_short)
        report_loss(entry, "Batch did not store all its files, and its node no longer has them: " + task.failure);
    return left;
}

} // namespace

Result<> add_windows_files(protocol::Report& report, protocol::TaskReport& entry, const protocol::OfferRecord& offer,
                           std::uint32_t share, const azure::BatchTask& task, const WindowsSources& sources) {
    const auto folder = kept_files(sources.allocation_folder, share);
    const auto name_of_writer = protocol::writer_of(offer.name(), share);
    auto& objects = sources.files->store;
    const auto given =
        TRY(files::get_list<files::Listing>(objects, offer.listings.empty() ? "" : offer.listings.back()));
    files::Changes changes;
    files::KnownPieces pieces;
    files::PieceWriter writer(objects, name_of_writer, pieces);
    std::uint64_t room = most_bytes;
    for (const auto& [name, file] : TRY(find_left_files(entry, folder, task, sources))) {
        auto* const stream = name.starts_with("outputs/") ? nullptr
                             : name == "stdout.txt"       ? &entry.output
                                                          : &entry.error;
        const auto offset = stream == nullptr ? 0 : stream->offset;
        if (stream != nullptr && offset >= file.size) continue; // it came while the task ran
        const auto size = file.on_node ? file.size - offset : file.size;
        if (size > room) {
            report_loss(
                entry, fmt("its files are over the limit of {} MiB, so {} did not come back", most_bytes >> 20U, name));
            continue;
        }
        room -= size;
        auto bytes = file.on_node ? sources.batch->read_rest(sources.job, task.id, *file.on_node, offset)
                                  : TRY(sources.store->get(folder + name)).erase(0, offset);
        if (!bytes && remote::is_passing(bytes.error())) return std::unexpected(bytes.error());
        if (!bytes) report_loss(entry, fmt("{} did not come back from its node: {}", name, bytes.error().what));
        else if (stream != nullptr) stream->bytes = std::move(*bytes);
        else TRY(add_change(changes, given, name, *bytes, offer, writer));
    }
    TRY(writer.finish());
    if (!changes.by_path.empty())
        report.changes = {.name = TRY(files::put_list(objects, name_of_writer, changes)), .serial = 1};
    return {};
}

} // namespace stint::engines::batch
