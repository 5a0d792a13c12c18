// How a flight gets to Batch, is given orders there, and is closed.
#include "engines/batch/carrier.hpp"
#include "engines/remote/workers.hpp"
#include "os/files.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <dlfcn.h>
#include <link.h>

namespace stint::engines::batch {
namespace {

// Batch's limit is 1 MB.
constexpr std::size_t collection_bytes = 900'000;
constexpr std::size_t most_plain_files = 500;
// A job may wait this long for a node, and Batch keeps no task for more than 180 days.
constexpr auto longest_wait = std::chrono::days(30);
constexpr auto longest_life = std::chrono::days(180);

// An image may have neither, and the agent needs both to reach the container. This process has them loaded.
Words tls_files(const std::string& certificates) {
    Words paths;
    for (const auto* name : {"libcrypto.so.3", "libssl.so.3"}) {
        auto* const library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
        if (link_map* loaded = nullptr;
            library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0)
            paths.emplace_back(loaded->l_name);
        if (library != nullptr) dlclose(library);
    }
    if (os::exists(certificates)) paths.push_back(certificates);
    return paths;
}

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

Result<std::vector<Resource>> TaskCarrier::agent_resources(const protocol::Flight& flight, const Places& places) {
    TRY(TRY(store())->put(places.desk + "start", starter_script(flight, places)));
    std::vector<Resource> resources{{places.desk + "start", ".stint/start"}, {TRY(uploads().agent()), ".stint/stint"}};
    if (flight.job.spec.cloud.image.empty()) return resources;
    for (const auto& path : tls_files(batch_->session().http.certificates())) {
        const auto name = os::base_name(path);
        resources.emplace_back(TRY(uploads().program(path, "tls")),
                               ".stint/" + (name.starts_with("lib") ? name : "certificates.pem"));
    }
    return resources;
}

Result<std::vector<Resource>> TaskCarrier::snapshot_resources(const protocol::Flight& flight) {
    std::vector<Resource> resources;
    const auto& name = flight.job.spec.cloud.snapshot;
    if (name.empty()) return resources;
    const auto listing =
        protocol::decode<protocol::Snapshot>(TRY(TRY(store())->get(fmt("{}/{}", remote::objects_folder, name))));
    if (!listing) return fail(Fault::Refused, "the list of the job's files is damaged");
    for (const auto& entry : listing->entries) {
        if (!entry.object.empty())
            resources.emplace_back(fmt("{}/{}", remote::objects_folder, entry.object), entry.path);
    }
    if (resources.size() <= most_plain_files) return resources;
    return fail(Fault::Refused, fmt("a job on a Windows pool can take {} files with it, and this one has {}",
                                    most_plain_files, resources.size()));
}

Result<> TaskCarrier::try_sending(const protocol::Flight& flight, protocol::Manifest& manifest) {
    auto& storage = *TRY(container());
    const auto life = std::min<Seconds>(flight.packing.trial_limit.value_or(longest_life) + longest_wait, longest_life);
    const Places places{{storage.url(), TRY(storage.signature(life))},
                        mailbox().desk(flight.name()),
                        mailbox().news() + flight.name() + '/'};
    const auto resources = TRY(has_agent(flight) ? agent_resources(flight, places) : snapshot_resources(flight));
    if (has_agent(flight)) TRY(put_manifest(manifest));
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
    TRY(remote::in_parallel((trials + each - 1) / each, [&](std::size_t part) {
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
    return remote::in_parallel(doomed.size(), [&](std::size_t at) {
        return batch_->terminate_task(job_of(flight), std::to_string(doomed[at]));
    });
}

// A job that was sent whole ends with its last task.
Result<> TaskCarrier::close(const protocol::Flight& flight) {
    if (!flight.accepted) TRY(cancel(flight));
    return Carrier::close(flight);
}

} // namespace stint::engines::batch
