// How an allocation gets to Batch, and is given back.
#include "engines/batch/backend.hpp"
#include "engines/remote/links.hpp"
#include "engines/remote/mounts.hpp"
#include "files/staging.hpp"
#include "os/thread_pool.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::batch {
namespace {

// Batch's limit is 1 MB.
constexpr std::size_t collection_bytes = 900'000;
constexpr std::size_t most_plain_files = 500;

} // namespace

Result<azure::Storage*> PoolBackend::container() {
    const std::scoped_lock lock(mutex_);
    if (container_) return container_.get();
    const auto account = TRY(find_storage_());
    const auto& session = batch_->session();
    auto made = std::make_unique<azure::Storage>(
        Datastore{.account = account.name, .container = "stint-" + owner().word, .endpoint = account.endpoint},
        session.http, *session.login, account.secret);
    TRY(made->create());
    return (container_ = std::move(made)).get();
}

Result<DataSource> PoolBackend::open_data(const std::string& source) {
    auto found = source.contains("://") || !find_data_ ? DataSource{.path = source} : TRY(find_data_(source));
    if (found.storage) return found;
    const auto blob = remote::parse_blob_url(found.path);
    const auto own = TRY(find_storage_());
    // The user's token would go to that host.
    if (!blob || blob->container.endpoint != own.endpoint)
        return fail(Fault::Refused, fmt("cannot mount {}: it is not in this cloud's Blob storage", source));
    const auto& session = batch_->session();
    const azure::SecretSource by_token = [] { return azure::StorageSecret{}; };
    return DataSource{std::make_unique<azure::Storage>(blob->container, session.http, *session.login,
                                                       blob->container.account == own.name ? own.secret : by_token),
                      blob->path};
}

Result<> PoolBackend::add_links(const protocol::AllocationRecord& allocation, protocol::Manifest& manifest) {
    manifest.link = TRY(remote::sign_link(*TRY(container()), allocation, true));
    for (const auto& mount : allocation.job.spec.cloud.mounts) {
        if (mount.is_nfs) continue;
        auto [storage, path] = TRY(open_data(mount.source));
        manifest.copies[mount.path] = {TRY(remote::sign_link(*storage, allocation, !mount.is_read_only)),
                                       std::move(path)};
    }
    return {};
}

Result<std::vector<Resource>> PoolBackend::agent_resources(const protocol::AllocationRecord& allocation,
                                                           const Places& places) {
    const auto programs = TRY(uploads().programs());
    TRY(TRY(store())->put(places.folder + "start", starter_script(allocation, programs)));
    std::vector<Resource> resources{
        {places.folder + "start", ".stint/start"}, {places.manifest, ".stint/manifest"}, {programs, ".stint"}};
    if (const auto blob = TRY(uploads().certificates(batch_->session().http.certificates())); !blob.empty())
        resources.emplace_back(blob, ".stint/certificates.pem");
    return resources;
}

// Batch itself fetches a Windows task's files, so each must be a blob of its own.
Result<std::vector<Resource>> PoolBackend::snapshot_resources(const std::string& listing, const Places& places) {
    auto& objects = *TRY(files());
    auto versions = TRY(files::get_list<files::Listing>(objects.store, listing));
    std::erase_if(versions, [](const auto& entry) { return !entry.second.is_file(); });
    if (versions.size() > most_plain_files)
        return fail(Fault::Refused, fmt("a job on a Windows pool can take {} files with it, and this one has {}",
                                        most_plain_files, versions.size()));
    const auto turn = objects.index->lock_upload(places.folder);
    auto folder = TRY(files::Folder::open(objects.index->state()));
    files::Staging staging(folder, objects.store, places.folder);
    std::vector<files::Staging::Wanted> wanted;
    std::vector<Resource> resources;
    for (const auto& [path, version] : versions) {
        wanted.push_back({&path, &version});
        resources.emplace_back(fmt("{}files/{}", places.folder, resources.size()), path);
    }
    const auto sent = staging.fetch(wanted).and_then([&](const auto& /*names*/) {
        return os::in_parallel(wanted.size(), [&](std::size_t at) -> Result<> {
            return TRY(store())->put_file(resources[at].first, staging.path_of(wanted[at]));
        });
    });
    staging.clear();
    return sent.transform([&] { return std::move(resources); });
}

Result<> PoolBackend::try_renting(const protocol::AllocationRecord& allocation) {
    const Places places{TRY(remote::sign_link(*TRY(container()), allocation, true)), mail().root + allocation.folder,
                        mail().reports() + allocation.name + '/', mail().manifest(allocation.name)};
    protocol::Offer offer;
    if (has_agent(allocation)) TRY(put_manifest(allocation));
    else
        offer = protocol::decode<protocol::Offer>(TRY(TRY(store())->get(mail().reserved(allocation.first))))
                    .value_or(offer);
    const auto resources = TRY(has_agent(allocation) ? agent_resources(allocation, places)
                                                     : snapshot_resources(offer.folder.listing, places));
    const auto task = [&](std::uint32_t worker) {
        return has_agent(allocation) ? agent_task(allocation, worker, places, resources)
                                     : plain_task(offer, worker, places, resources);
    };
    const auto job = job_of(allocation);
    constexpr std::size_t title_bytes = 200;
    TRY(batch_->add_job(job, {{"id", job.id},
                              {"displayName", allocation.job.spec.name.substr(0, title_bytes)},
                              {"poolInfo", {{"poolId", allocation.pool.value_or(Pool{}).id}}},
                              {"onAllTasksComplete", "noaction"}}));
    const auto workers = allocation.packing.shares;
    const auto each = std::clamp<std::size_t>(collection_bytes / azure::json_text(task(workers - 1)).size(), 1,
                                              azure::Batch::tasks_at_once);
    TRY(os::in_parallel((workers + each - 1) / each, [&](std::size_t part) {
        auto tasks = azure::Json::array();
        for (auto worker = part * each; worker < std::min<std::size_t>(workers, (part + 1) * each); ++worker)
            tasks.push_back(task(static_cast<std::uint32_t>(worker)));
        return batch_->add_tasks(job, std::move(tasks));
    }));
    growth_.provide_for({&allocation, 1});
    return batch_->end_when_done(job);
}

Result<std::string> PoolBackend::rent(const protocol::AllocationRecord& allocation, remote::Renting /*how*/) {
    const auto sent = try_renting(allocation);
    if (sent) return "";
    if (remote::is_passing(sent.error())) return std::unexpected(sent.error());
    // Some of its tasks may be there. If even this is refused, none can be.
    if (const auto ended = give_back(allocation); !ended && remote::is_passing(ended.error()))
        return std::unexpected(ended.error());
    return fail(Fault::Refused, sent.error().what);
}

Result<> PoolBackend::give_back_workers(const protocol::AllocationRecord& allocation, const TaskSet& workers) {
    const auto tasks = workers.indices();
    return os::in_parallel(tasks.size(), [&](std::size_t at) {
        return batch_->terminate_task(job_of(allocation), std::to_string(tasks[at]));
    });
}

// A job that was sent whole ends with its last task.
Result<> PoolBackend::clear(const protocol::AllocationRecord& allocation) {
    if (!allocation.is_accepted) TRY(give_back(allocation));
    return Backend::clear(allocation);
}

} // namespace stint::engines::batch
