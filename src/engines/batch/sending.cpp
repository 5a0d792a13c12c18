// How a flight gets to Batch, is given orders there, and is closed.
#include "engines/batch/carrier.hpp"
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

Result<azure::Storage*> TaskCarrier::container() {
    const std::scoped_lock lock(mutex_);
    if (container_) return container_.get();
    const auto account = TRY(find_storage_());
    const auto& session = batch_->session();
    auto made = std::make_unique<azure::Storage>(
        Datastore{.account = account.name, .container = "stint-" + mailbox().owner, .endpoint = account.endpoint},
        session.http, *session.login, account.secret);
    TRY(made->create());
    return (container_ = std::move(made)).get();
}

Result<DataSource> TaskCarrier::open_data(const std::string& source) {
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

Result<> TaskCarrier::add_links(const protocol::Flight& flight, protocol::Manifest& manifest) {
    manifest.link = TRY(remote::sign_link(*TRY(container()), flight, true));
    for (const auto& mount : flight.job.spec.cloud.mounts) {
        if (mount.is_nfs) continue;
        auto [storage, path] = TRY(open_data(mount.source));
        manifest.copies[mount.path] = {TRY(remote::sign_link(*storage, flight, !mount.is_read_only)), std::move(path)};
    }
    return {};
}

Result<std::vector<Resource>> TaskCarrier::agent_resources(const protocol::Flight& flight, const Places& places) {
    const auto programs = TRY(uploads().programs());
    TRY(TRY(store())->put(places.desk + "start", starter_script(flight, programs)));
    std::vector<Resource> resources{
        {places.desk + "start", ".stint/start"}, {places.desk + "manifest", ".stint/manifest"}, {programs, ".stint"}};
    if (const auto blob = TRY(uploads().certificates(batch_->session().http.certificates())); !blob.empty())
        resources.emplace_back(blob, ".stint/certificates.pem");
    return resources;
}

// Batch itself fetches a Windows task's files, so each must be a blob of its own.
Result<std::vector<Resource>> TaskCarrier::snapshot_resources(const std::string& listing, const Places& places) {
    auto& objects = *TRY(files());
    auto versions = TRY(files::get_list<files::Listing>(objects.store, listing));
    std::erase_if(versions, [](const auto& entry) { return !entry.second.is_file(); });
    if (versions.size() > most_plain_files)
        return fail(Fault::Refused, fmt("a job on a Windows pool can take {} files with it, and this one has {}",
                                        most_plain_files, versions.size()));
    const auto turn = objects.index->lock_upload(places.desk);
    auto folder = TRY(files::Folder::open(objects.index->state()));
    files::Staging staging(folder, objects.store, places.desk);
    std::vector<files::Staging::Wanted> wanted;
    std::vector<Resource> resources;
    for (const auto& [path, version] : versions) {
        wanted.push_back({&path, &version});
        resources.emplace_back(fmt("{}files/{}", places.desk, resources.size()), path);
    }
    const auto sent = staging.fetch(wanted).and_then([&](const auto& /*names*/) {
        return os::in_parallel(wanted.size(), [&](std::size_t at) -> Result<> {
            return TRY(store())->put_file(resources[at].first, staging.path_of(wanted[at]));
        });
    });
    staging.clear();
    return sent.transform([&] { return std::move(resources); });
}

Result<> TaskCarrier::try_sending(const protocol::Flight& flight, protocol::Manifest& manifest) {
    const Places places{TRY(remote::sign_link(*TRY(container()), flight, true)), mailbox().desk(flight.name()),
                        mailbox().news() + flight.name() + '/'};
    const auto resources =
        TRY(has_agent(flight) ? agent_resources(flight, places) : snapshot_resources(manifest.listing, places));
    if (has_agent(flight)) TRY(put_manifest(flight, manifest));
    const auto task = [&](std::uint32_t trial) {
        return has_agent(flight) ? agent_task(flight, trial, places, resources)
                                 : plain_task(manifest, trial, places, resources);
    };
    const auto job = job_of(flight);
    constexpr std::size_t title_bytes = 200;
    TRY(batch_->add_job(job, {{"id", job.id},
                              {"displayName", flight.job.spec.name.substr(0, title_bytes)},
                              {"poolInfo", {{"poolId", flight.pool.value_or(Pool{}).id}}},
                              {"onAllTasksComplete", "noaction"}}));
    const auto trials = flight.packing.trials;
    const auto each = std::clamp<std::size_t>(collection_bytes / azure::json_text(task(trials - 1)).size(), 1,
                                              azure::Batch::tasks_at_once);
    TRY(os::in_parallel((trials + each - 1) / each, [&](std::size_t part) {
        auto tasks = azure::Json::array();
        for (auto trial = part * each; trial < std::min<std::size_t>(trials, (part + 1) * each); ++trial)
            tasks.push_back(task(static_cast<std::uint32_t>(trial)));
        return batch_->add_tasks(job, std::move(tasks));
    }));
    return batch_->end_when_done(job);
}

Result<std::string> TaskCarrier::send(const protocol::Flight& flight, protocol::Manifest manifest,
                                      remote::Sending /*how*/) {
    const auto sent = try_sending(flight, manifest);
    if (sent) return "";
    if (remote::is_passing(sent.error())) return std::unexpected(sent.error());
    // Some of its tasks may be there. If even this is refused, none can be.
    if (const auto ended = cancel(flight); !ended && remote::is_passing(ended.error()))
        return std::unexpected(ended.error());
    return fail(Fault::Refused, sent.error().what);
}

Result<> TaskCarrier::tell(const protocol::Flight& flight, const protocol::Orders& orders) {
    if (has_agent(flight)) TRY(Carrier::tell(flight, orders));
    auto doomed = remote::dropped_trials(flight, orders).indices();
    if (!has_agent(flight)) {
        const auto members = protocol::members_of(flight.job);
        for (const auto member : orders.recalled.without(flight.told.recalled).indices())
            doomed.push_back(members.position(member));
        for (const auto& [member, directive] : orders.directives) {
            if (directive.stop) doomed.push_back(members.position(member));
        }
    }
    return os::in_parallel(doomed.size(), [&](std::size_t at) {
        return batch_->terminate_task(job_of(flight), std::to_string(doomed[at]));
    });
}

// A job that was sent whole ends with its last task.
Result<> TaskCarrier::close(const protocol::Flight& flight) {
    if (!flight.accepted) TRY(cancel(flight));
    return Carrier::close(flight);
}

} // namespace stint::engines::batch
