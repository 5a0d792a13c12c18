#include "controller/transfers.hpp"

#include "projects/results.hpp"

namespace stint::controller {

void show_progress(Transfer& transfer, std::string_view verb, bool is_done, Notices& notices) {
    const auto& progress = transfer.progress;
    if (progress.files == 0 || (!is_done && os::tick() < transfer.next_notice)) return;
    transfer.next_notice = os::tick() + Seconds(1);
    const auto bytes = progress.bytes.load();
    notices.push_back({fmt("{} {} files: {:.1f} of {:.1f} MB", verb, progress.files.load(),
                           static_cast<double>(is_done ? bytes : std::min(bytes, progress.bytes_done.load())) / 1e6,
                           static_cast<double>(bytes) / 1e6),
                       true});
}

Result<bool> await_upload(std::shared_ptr<Transfer>& transfer, const JobSpec& spec, Engines& engines, Target& target,
                          Notices& notices) {
    const bool is_sync = spec.cloud.mover == DataMover::Sync;
    if (!transfer) {
        const auto source = engines::remote::source_of(spec);
        const auto& connection = target.engine->connection();
        if (is_sync && !source) notices.push_back({engines::remote::home_folder_notice(spec), true});
        // A folder that is synced is looked at again when its job is sent, so that job can wait for Azure.
        if (!source || (is_sync && !connection)) return true;
        if (!connection)
            return fail(Fault::System, "Azure cannot be reached, so the working directory cannot be uploaded");
        transfer = std::make_shared<Transfer>();
        engines.threads().run(
            [backend = connection->backend(spec.cloud.service), transfer, source = *source] {
                return backend->files().and_then(
                    [&](auto* store) { return upload(*store, source, transfer->progress); });
            },
            [transfer](Result<projects::Snapshot> snapshot) { transfer->snapshot = std::move(snapshot); });
    }
    const auto& result = transfer->snapshot;
    if (!result || *result) show_progress(*transfer, "uploading", result.has_value(), notices);
    if (!result) return false;
    if (!*result && is_sync && engines::remote::is_passing(result->error())) return true;
    target.snapshot = TRY(*result);
    if (!is_sync && target.snapshot.listing.empty()) return fail(Fault::Refused, join(target.snapshot.stayed, "; "));
    for (const auto& line : target.snapshot.stayed) notices.push_back({line, true});
    return true;
}

Result<bool> await_fetch(std::shared_ptr<Transfer>& transfer, const protocol::Fetch& request, const Job& job,
                         Engines& engines, os::Tick asked, Notices& notices) {
    const auto name = to_string(job.array_id);
    if (!transfer) {
        auto* const engine = engines.remote_of(job.spec.cloud);
        if (engine == nullptr || job.is_foreign() || job.spec.copied_folder().empty())
            return fail(Fault::Input,
                        fmt("job {} did not work in a copy of its folder, so nothing of it is stored", name));
        if (!TRY(engine->connect(asked))) return false;
        // A task may be named by its own id.
        const auto& named = request.jobs.front();
        const JobRef ref{job.array_id, named.id == job.array_id ? named.tasks : job.array_tasks()};
        transfer = std::make_shared<Transfer>();
        engines.threads().run(
            [backend = engine->connection()->backend(job.spec.cloud.service), transfer, ref, request,
             folder = job.spec.copied_folder()] -> Result<protocol::Fetched> {
                auto [files, warnings] =
                    TRY(fetch_results(*TRY(backend->files()), ref, request.folder, request.umask, transfer->progress));
                return protocol::Fetched{files, request.folder.empty() ? folder : request.folder, std::move(warnings)};
            },
            [transfer](Result<protocol::Fetched> fetched) { transfer->fetched = std::move(fetched); });
    }
    const auto& result = transfer->fetched;
    if (!result) show_progress(*transfer, "fetching", false, notices);
    if (result) TRY(about("job " + name, *result));
    return result.has_value();
}

} // namespace stint::controller
