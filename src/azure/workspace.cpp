#include "azure/workspace.hpp"

#include "azure/batch.hpp"
#include "azure/computes.hpp"
#include "azure/environments.hpp"
#include "azure/json.hpp"
#include "azure/page_trail.hpp"

namespace stint::azure {
namespace {

constexpr std::string_view api_version = "2024-10-01";
constexpr auto quota_age = std::chrono::minutes(10);
constexpr std::string_view provider = "providers/Microsoft.MachineLearningServices";

std::string arm_id(const WorkspaceAddress& address) {
    return fmt("/subscriptions/{}/resourceGroups/{}/{}/workspaces/{}", url_encoded(address.subscription),
               url_encoded(address.resource_group), provider, url_encoded(address.workspace));
}

} // namespace

std::string created_filter(Instant since) { return format_timestamp(since, "(CreatedUtc ge %F %T)"); }

std::string workspace_key(const WorkspaceAddress& address, const Environment& variables) {
    const auto cloud =
        known_cloud(address.cloud).value_or(origin_of(lookup(variables, "ARM_CLOUD_METADATA_URL").value_or("")));
    return sha256(cloud + lowercase(traits_of(address.service).is_rented && !traits_of(address.service).has_workspace
                                        ? batch_account_id(address)
                                        : arm_id(address)))
        .substr(0, 12);
}

Workspace::Workspace(const WorkspaceAddress& address, Session session)
    : subscription_(url_encoded(address.subscription)), id_(arm_id(address)), session_(std::move(session)) {}

Result<std::shared_ptr<Workspace>> Workspace::address(const WorkspaceAddress& address, const Identity& identity) {
    if (!traits_of(address.service).has_workspace)
        return fail(Fault::System, fmt("this needs an Azure ML workspace, and the chosen cluster is {}",
                                       traits_of(address.service).is_rented ? "a Batch account" : "a Slurm cluster"));
    return std::make_shared<Workspace>(address, TRY(Session::begin(address.cloud, identity)));
}

Result<std::shared_ptr<Workspace>> Workspace::open(const WorkspaceAddress& address, const Identity& identity) {
    auto workspace = TRY(Workspace::address(address, identity));
    TRY(workspace->discover());
    return workspace;
}

Result<> Workspace::discover() {
    if (!history_.empty()) return {};
    const auto record = TRY(arm("GET", id_));
    location_ = text_at(record, "location");
    storage_id_ = text_at(record, "properties.storageAccount");
    const auto trusted = [&](const std::string& url) -> Result<std::string> {
        if (session_.cloud.trusts(url)) return url;
        return fail(Fault::Refused,
                    fmt("the workspace names '{}' as its service, which is not Azure ML's", host_of(url)));
    };
    const auto services =
        parse_json(TRY(session_.http.send({.url = TRY(trusted(text_at(record, "properties.discoveryUrl")))})));
    studio_ = origin_of(text_at(services, "studio"));
    history_ = fmt("{}/history/v1.0{}", origin_of(TRY(trusted(text_at(services, "api")))), id_);
    return {};
}

Result<Json> Workspace::call(const std::string& origin, std::string_view method, const std::string& url,
                             const std::string& body) {
    return parse_json(TRY(exchange(origin, method, url, body)).body);
}

Result<Response> Workspace::exchange(const std::string& origin, std::string_view method, const std::string& url,
                                     const std::string& body) const {
    return session_.exchange(origin, session_.cloud.scope, {method, url, body});
}

std::string Workspace::arm_url(const std::string& path) const {
    return fmt("{}{}{}api-version={}", session_.cloud.arm, path, path.contains('?') ? '&' : '?', api_version);
}

Result<Json> Workspace::arm(std::string_view method, const std::string& path, const std::string& body) {
    return call(session_.cloud.arm, method, arm_url(path), body);
}

Result<std::vector<Json>> Workspace::pages(const std::string& origin, std::string url) {
    std::vector<Json> all;
    PageTrail trail;
    for (const auto first = url; !url.empty();) {
        TRY(trail.follow(url, origin));
        const auto page = TRY(call(origin, "GET", url));
        if (!at(page, "value").is_array())
            return fail(Fault::Unreachable, fmt("{} answered with no list", host_of(url)));
        std::ranges::copy(list_at(page, "value"), std::back_inserter(all));
        const auto token = text_at(page, "continuationToken");
        url = token.empty() ? text_at(page, "nextLink") : fmt("{}&$continuationtoken={}", first, url_encoded(token));
    }
    return all;
}

Result<std::shared_ptr<const Json>> Workspace::sizes(const std::string& location) {
    std::unique_lock lock(mutex_);
    if (const auto known = sizes_.find(location); known != sizes_.end()) return known->second;
    lock.unlock();
    const auto listed =
        arm("GET", fmt("/subscriptions/{}/{}/locations/{}/vmSizes", subscription_, provider, url_encoded(location)));
    if (!listed && listed.error().fault == Fault::Unreachable) return std::unexpected(listed.error());
    lock.lock();
    return sizes_[location] = std::make_shared<Json>(listed.value_or(Json()));
}

Result<Quotas> Workspace::quotas(const std::string& location) {
    const auto usages =
        pages(session_.cloud.arm,
              arm_url(fmt("/subscriptions/{}/{}/locations/{}/usages", subscription_, provider, url_encoded(location))));
    if (!usages && usages.error().http_status == forbidden) return Quotas{};
    return Quotas::of_region(TRY(usages));
}

Result<std::vector<Partition>> Workspace::partitions() { return partitions(TRY(Computes(*this).list())); }

Result<std::vector<Partition>> Workspace::partitions(const std::vector<Json>& computes) {
    const auto offered = TRY(sizes(location_));
    std::vector<Partition> partitions;
    for (const auto& compute : computes) {
        if (auto partition = parse_compute(compute, *offered)) partitions.push_back(std::move(*partition));
    }
    if (offered->is_null()) return partitions;
    const auto add_quotas = [&](const Quotas& known) {
        for (auto& partition : partitions) {
            if (!partition.is_instance) partition.quota = known.tightest(partition.machine, *offered);
        }
    };
    std::unique_lock lock(mutex_);
    add_quotas(quotas_);
    // One that may refuse a job is read each time, since it may have been raised.
    if (os::tick() < quotas_good_until_ && std::ranges::none_of(partitions, &Partition::is_held_by_quota))
        return partitions;
    lock.unlock();
    auto fresh = quotas(location_).value_or(Quotas{}); // without them, Azure judges each job itself
    add_quotas(fresh);
    lock.lock();
    quotas_ = std::move(fresh);
    quotas_good_until_ = os::tick() + quota_age;
    return partitions;
}

Result<std::vector<Datastore>> Workspace::datastores() {
    std::vector<Datastore> stores;
    for (const auto& record : TRY(pages(session_.cloud.arm, arm_url(id_ + "/datastores"))))
        stores.push_back(parse_datastore(record));
    return stores;
}

Result<StorageSecret> Workspace::storage_secret(const Datastore& store, bool may_be_sas) {
    if (!store.has_secret) return StorageSecret{};
    // A datastore has only one of the keys, and keeps it after a rotation until somebody syncs them.
    if (!may_be_sas && lowercase(storage_id_).ends_with('/' + store.account)) {
        const auto& origin = session_.cloud.arm;
        const auto keys =
            call(origin, "POST", fmt("{}{}/listKeys?api-version={}", origin, storage_id_, storage_api_version));
        if (keys || keys.error().fault == Fault::Unreachable) return keys.transform(secret_of_keys);
    }
    const auto secret = arm("POST", fmt("{}/datastores/{}/listSecrets", id_, url_encoded(store.name)),
                            may_be_sas ? R"({"expirableSecret":true})" : "");
    if (secret && text_at(*secret, "key").empty()) return StorageSecret{.sas = text_at(*secret, "sasToken")};
    if (secret) return StorageSecret{.account_keys = {text_at(*secret, "key")}};
    // Without the right to list secrets, an identity may still have a role on the storage account.
    if (secret.error().fault == Fault::Refused) return StorageSecret{};
    return std::unexpected(secret.error());
}

Result<Storage*> Workspace::storage() {
    const std::scoped_lock lock(mutex_);
    if (!storage_) storage_ = TRY(open_storage(blob_datastore, Access::Full));
    return storage_.get();
}

Result<std::unique_ptr<Storage>> Workspace::open_storage(std::string_view datastore, Access access) {
    const auto record = TRY(arm("GET", fmt("{}/datastores/{}", id_, url_encoded(datastore))));
    if (text_at(record, "properties.containerName").empty())
        return fail(Fault::Refused, fmt("{} is not a datastore of blobs", datastore));
    const auto store = parse_datastore(record);
    return std::make_unique<Storage>(store, session_.http, *session_.login,
                                     [this, store, access] { return storage_secret(store, access == Access::Read); });
}

Result<StorageAccount> Workspace::storage_account() {
    const auto store = parse_datastore(TRY(arm("GET", fmt("{}/datastores/{}", id_, blob_datastore))));
    return StorageAccount{store.account, store.endpoint, [this, store] {
                              return storage_secret(store, false).transform([](StorageSecret secret) {
                                  return StorageSecret{.account_keys = std::move(secret.account_keys)};
                              });
                          }};
}

Result<DataAsset> Workspace::data_asset(std::string_view reference) {
    const auto [name, given] = cut(reference.substr(0, reference.rfind("@latest")), ':');
    const auto versions = fmt("{}/data/{}/versions", id_, url_encoded(name));
    auto record = given ? arm("GET", fmt("{}/{}", versions, url_encoded(*given)))
                        : arm("GET", versions + "?$orderBy=createdtime%20desc&$top=1").transform([](const Json& page) {
                              return list_at(page, "value").empty() ? Json() : list_at(page, "value").front();
                          });
    if (!record && record.error().fault != Fault::Missing) return std::unexpected(record.error());
    if (!record || record->is_null())
        return fail(Fault::Refused, fmt("the workspace has no data asset or datastore '{}'", reference));
    return DataAsset{text_at(*record, "id"), text_at(*record, "properties.dataType"),
                     text_at(*record, "properties.dataUri")};
}

std::string Workspace::compute_id(std::string_view name) const { return fmt("{}/computes/{}", id_, name); }

Result<std::string> Workspace::environment_id(const std::string& name) {
    if (name.starts_with("azureml://") || name.starts_with('/')) return name;
    const auto plain = std::string_view(name).substr(name.starts_with("azureml:") ? 8 : 0);
    if (plain.contains(':')) return fmt("azureml:{}", plain);
    const auto own = cut(plain, '@').head;
    if (const auto latest = TRY(Environments(*this).find_latest(std::string(own))); !latest.is_null())
        return text_at(latest, "id");
    return own.starts_with("AzureML-") ? fmt("azureml:{}@latest", own)
                                       : fmt("azureml://registries/azureml/environments/{}/labels/latest", own);
}

Result<std::string> Workspace::environment_of_image(const std::string& image) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = images_.find(image); known != images_.end()) return known->second;
    const EnvironmentVersion own{"stint-" + sha256(image).substr(0, 24), "1"};
    const Environments environments(*this);
    if (TRY(environments.find(own)).is_null()) TRY(environments.put(own, {{"image", image}, {"osType", "Linux"}}));
    return images_[image] = fmt("{}/environments/{}/versions/{}", id_, own.name, own.version);
}

Result<> Workspace::put_job(const std::string& name, const Json& body) {
    Request request{"PUT", arm_url(fmt("{}/jobs/{}", id_, url_encoded(name))), json_text(body)};
    // Azure acts as the user by exchanging a second token, which azure-ai-ml sends too.
    if (text_at(body, "properties.identity.identityType") == "UserIdentity")
        request.headers["x-azureml-token"] = TRY(session_.login->token(session_.cloud.ml_scope)).text;
    TRY(session_.exchange(session_.cloud.arm, session_.cloud.scope, std::move(request)));
    return {};
}

Result<> Workspace::cancel_job(const std::string& name) {
    const auto asked = arm("POST", fmt("{}/jobs/{}/cancel", id_, url_encoded(name)));
    if (asked || asked.error().fault == Fault::Missing) return {};
    if (asked.error().fault == Fault::Refused && is_final(TRY(run(name)).phase)) return {};
    return std::unexpected(asked.error());
}

Result<Run> Workspace::run(const std::string& name) {
    const auto record = call(origin_of(history_), "GET", fmt("{}/runs/{}", history_, url_encoded(name)));
    if (record || record.error().fault != Fault::Missing) return record.transform(parse_run);
    const auto job = arm("GET", fmt("{}/jobs/{}", id_, url_encoded(name))); // history can lag behind
    if (job || job.error().fault != Fault::Missing) return job.transform(parse_job);
    return Run{.name = name, .phase = Phase::Missing};
}

Result<std::vector<Run>> Workspace::runs_on(const std::string& compute, const std::string& filter,
                                            const std::function<bool(const Run&)>& wanted) {
    const auto origin = origin_of(history_);
    const auto url = fmt("{}/computes/{}/runs?$top=500", history_, url_encoded(compute));
    Result<std::vector<Json>> records;
    if (!refuses_filters_) records = pages(origin, fmt("{}&$filter={}", url, url_encoded(filter)));
    const bool is_unfiltered = refuses_filters_ || (!records && records.error().http_status == bad_request);
    // Only the newest, since there may be a million.
    if (is_unfiltered)
        records = call(origin, "GET", url).transform([](const Json& page) { return list_at(page, "value"); });
    if (is_unfiltered && records) refuses_filters_ = true;
    std::vector<Run> runs;
    if (!records && records.error().fault == Fault::Missing) return runs;
    if (!records) return std::unexpected(records.error());
    for (const auto& record : *records) {
        if (auto run = parse_run(record); !is_unfiltered || wanted(run)) runs.push_back(std::move(run));
    }
    return runs;
}

Result<std::vector<Run>> Workspace::unfinished_runs(const std::string& compute) {
    Words terms;
    for (const auto* status :
         {"NotStarted", "Starting", "Provisioning", "Preparing", "Queued", "Running", "Finalizing", "CancelRequested"})
        terms.push_back(fmt("(Status eq {})", status));
    return runs_on(compute, join(terms, " or "), [](const Run& run) { return !is_final(run.phase); });
}

Result<std::vector<Run>> Workspace::runs_since(const std::string& compute, Instant created) {
    return runs_on(compute, created_filter(created), [&](const Run& run) { return run.created >= created; });
}

Result<std::string> Workspace::read_log(const std::string& run, std::string_view experiment, std::string_view path) {
    const auto logs = TRY(call(origin_of(history_), "GET",
                               fmt("{}/experiments/{}/runs/{}/artifacts/prefix/contentinfo?path={}", history_,
                                   url_encoded(experiment), url_encoded(run), url_encoded(path))));
    if (list_at(logs, "value").empty()) return "";
    const auto link = text_at(list_at(logs, "value").front(), "contentUri");
    return link.starts_with("https://") ? session_.http.send({.url = link}) : "";
}

Result<std::string> Workspace::log_tail(const std::string& name, std::string_view experiment) {
    constexpr std::size_t build_tail_bytes = 3000; // a solver's complaint is long
    if (const auto own = safe_tail(TRY(read_log(name, experiment, "user_logs"))); !own.empty())
        return "Its log ends: " + own;
    const auto build =
        safe_tail(TRY(read_log(name, experiment, "azureml-logs/20_image_build_log.txt")), build_tail_bytes);
    return build.empty() ? "" : "The build of its image ends: " + build;
}

} // namespace stint::azure
