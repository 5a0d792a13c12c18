#include "azure/batch.hpp"

#include "azure/json.hpp"
#include "azure/page_trail.hpp"
#include "os/host.hpp"
#include "os/poller.hpp"

#include <algorithm>
#include <set>

namespace stint::azure {
namespace {

constexpr std::string_view batch_version = "2024-07-01.20.0";
constexpr std::string_view account_version = "2024-07-01";
constexpr std::string_view sizes_version = "2024-10-01";
constexpr std::uint64_t piece_bytes = 4U << 20U;

std::string path_of(const Batch::JobName& job) { return "/jobs/" + url_encoded(job.id); }

bool has_code(const Error& error, std::string_view codes) {
    return std::ranges::contains(split(codes, ' '), error.code);
}

// An earlier try, or the job's own end, has brought about what was asked for.
Result<> unless_moot(const Result<std::string>& answer, std::string_view codes) {
    if (answer || has_code(answer.error(), codes)) return {};
    return std::unexpected(answer.error());
}

constexpr std::string_view over = "JobCompleted JobBeingTerminated JobBeingDeleted JobNotFound";

} // namespace

std::string batch_account_id(const WorkspaceAddress& address) {
    return fmt("/subscriptions/{}/resourceGroups/{}/providers/Microsoft.Batch/batchAccounts/{}",
               url_encoded(address.subscription), url_encoded(address.resource_group), url_encoded(address.workspace));
}

Result<Json> Batch::arm(std::string_view method, const std::string& path, std::string_view version) const {
    const auto& cloud = session_.cloud;
    return parse_json(
        TRY(session_.exchange(cloud.arm, cloud.scope, {method, fmt("{}{}?api-version={}", cloud.arm, path, version)}))
            .body);
}

Result<BatchAccount> Batch::account(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = accounts_.find(id); known != accounts_.end()) return known->second;
    const auto found = parse_batch_account(TRY(arm("GET", id, account_version)));
    if (!session_.cloud.trusts_for_batch(found.endpoint))
        return fail(Fault::Refused,
                    fmt("the account names '{}' as its service, which is not Azure Batch's", host_of(found.endpoint)));
    return accounts_[id] = found;
}

Result<std::string> Batch::call(const std::string& account, std::string_view method, const std::string& target,
                                const std::string& body, Environment headers) {
    const auto origin = TRY(this->account(account)).endpoint;
    headers["ocp-date"] = format_timestamp(os::now(), "%a, %d %b %Y %T GMT");
    if (!body.empty()) headers["Content-Type"] = "application/json; odata=minimalmetadata";
    const auto url = target.starts_with('/')
                         ? fmt("{}{}{}api-version={}", origin, target, target.contains('?') ? '&' : '?', batch_version)
                         : target;
    return TRY(session_.exchange(origin, session_.cloud.batch_scope, {method, url, body, std::move(headers)})).body;
}

Result<std::vector<Json>> Batch::list(const std::string& account, std::string target) {
    std::vector<Json> all;
    for (PageTrail trail; !target.empty();) {
        TRY(trail.follow(target, target));
        const auto page = parse_json(TRY(call(account, "GET", target)));
        if (!at(page, "value").is_array()) return fail(Fault::Unreachable, "Batch answered with no list");
        std::ranges::copy(list_at(page, "value"), std::back_inserter(all));
        const auto link = page.value("odata.nextLink", Json());
        target = link.is_string() ? link.get<std::string>() : "";
    }
    return all;
}

// Batch's own list of sizes has no prices.
Result<std::shared_ptr<const Json>> Batch::sizes(const std::string& account, const std::string& location) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = sizes_.find(location); known != sizes_.end()) return known->second;
    const auto subscription = split(account, '/').at(2); // /subscriptions/ID/...
    const auto listed = arm("GET",
                            fmt("/subscriptions/{}/providers/Microsoft.MachineLearningServices/locations/{}/vmSizes",
                                subscription, url_encoded(location)),
                            sizes_version);
    if (!listed && listed.error().fault == Fault::Unreachable) return std::unexpected(listed.error());
    return sizes_[location] = std::make_shared<Json>(listed.value_or(Json()));
}

Result<std::vector<Partition>> Batch::partitions(const std::string& account) {
    const auto known = TRY(this->account(account));
    const auto offered = TRY(sizes(account, known.location));
    const auto pools = TRY(list(account, "/pools"));
    const auto counts = pools.empty() ? std::vector<Json>{} : TRY(list(account, "/nodecounts"));
    std::vector<Partition> partitions;
    for (const auto& pool : pools) {
        const auto own =
            std::ranges::find(counts, text_at(pool, "id"), [](const Json& entry) { return text_at(entry, "poolId"); });
        auto& partition = partitions.emplace_back(parse_pool(pool, own == counts.end() ? Json() : *own, *offered));
        if (partition.pool) partition.pool->account = account;
        partition.quota = known.quotas.tightest(partition.machine, *offered);
    }
    // It may be raised at any time.
    if (std::ranges::any_of(partitions, &Partition::is_held_by_quota)) {
        const auto quotas = Quotas::of_batch_account(TRY(arm("GET", account, account_version)));
        for (auto& partition : partitions) partition.quota = quotas.tightest(partition.machine, *offered);
    }
    return partitions;
}

Result<StorageAccount> Batch::storage_account(const std::string& id) const {
    const auto found = arm("GET", id, storage_api_version);
    // The roles for an account's blobs do not cover its record.
    if (!found && found.error().http_status == forbidden)
        return StorageAccount{lowercase(id.substr(id.rfind('/') + 1)), session_.cloud.storage_domain,
                              [] { return StorageSecret{}; }};
    const auto record = TRY(found);
    const auto origin = origin_of(text_at(record, "properties.primaryEndpoints.blob"));
    constexpr std::string_view scheme = "https://";
    constexpr std::string_view service = ".blob.";
    const auto middle = origin.find(service);
    if (!origin.starts_with(scheme) || middle == std::string::npos)
        return fail(Fault::Refused, fmt("the storage account {} has no blob service", text_at(record, "name")));
    const bool takes_keys = at(record, "properties.allowSharedKeyAccess") != false;
    // Without a key, an identity may still have a role on the account.
    const auto secret = [this, id, takes_keys]() -> Result<StorageSecret> {
        const auto keys = takes_keys ? arm("POST", id + "/listKeys", storage_api_version) : Json();
        if (!keys && keys.error().fault != Fault::Refused) return std::unexpected(keys.error());
        return keys ? secret_of_keys(*keys) : StorageSecret{};
    };
    return StorageAccount{origin.substr(scheme.size(), middle - scheme.size()), origin.substr(middle + service.size()),
                          secret};
}

Result<> Batch::add_job(const JobName& job, const Json& body) {
    auto added = unless_moot(call(job.account, "POST", "/jobs", json_text(body)), "JobExists");
    if (!added && has_code(added.error(), "ActiveJobAndScheduleQuotaReached"))
        return fail(Fault::Busy, "the Batch account has as many active jobs as its quota allows");
    return added;
}

// The answer is a success even if some were not added. Those that met a busy server are sent again.
Result<> Batch::add_tasks(const JobName& job, Json tasks) {
    constexpr int most_tries = 4;
    std::string trouble = "it did not say what became of it";
    for (int tries = 0; tries < most_tries && !tasks.empty(); ++tries) {
        os::pause_for(std::chrono::milliseconds(100) * tries * tries);
        const auto answer =
            call(job.account, "POST", path_of(job) + "/addtaskcollection", json_text({{"value", tasks}}));
        if (!answer) return unless_moot(answer, "JobCompleted JobBeingTerminated");
        const auto results = parse_json(*answer);
        std::set<std::string> added;
        for (const auto& result : list_at(results, "value")) {
            const auto status = text_at(result, "status");
            if (is_among(status, "success") || text_at(result, "error.code") == "TaskExists") {
                added.insert(text_at(result, "taskId"));
                continue;
            }
            trouble = describe_batch_error(at(result, "error"));
            if (is_among(status, "clienterror")) return fail(Fault::Refused, "Azure did not take a task: " + trouble);
        }
        std::erase_if(tasks.get_ref<Json::array_t&>(),
                      [&](const Json& task) { return added.contains(text_at(task, "id")); });
    }
    if (tasks.empty()) return {};
    return fail(Fault::Unreachable, "Azure did not take a task: " + trouble);
}

Result<> Batch::end_when_done(const JobName& job) {
    return unless_moot(call(job.account, "PATCH", path_of(job), R"({"onAllTasksComplete":"terminatejob"})"), over);
}

Result<> Batch::terminate(const JobName& job) {
    return unless_moot(call(job.account, "POST", path_of(job) + "/terminate"), over);
}

Result<> Batch::terminate_task(const JobName& job, const std::string& task) {
    return unless_moot(call(job.account, "POST", fmt("{}/tasks/{}/terminate", path_of(job), task)),
                       fmt("{} TaskCompleted TaskNotFound", over));
}

Result<Words> Batch::unfinished_jobs(const std::string& account, const std::string& prefix) {
    const auto filter = url_encoded(fmt("startswith(id,'{}') and state ne 'completed'", prefix));
    Words ids;
    for (const auto& job : TRY(list(account, fmt("/jobs?$select=id,state&$filter={}", filter)))) {
        if (!is_final(parse_batch_job(job))) ids.push_back(text_at(job, "id"));
    }
    return ids;
}

Result<Phase> Batch::phase_of(const JobName& job) {
    const auto record = call(job.account, "GET", path_of(job) + "?$select=id,state,executionInfo");
    if (!record && has_code(record.error(), "JobNotFound")) return Phase::Missing;
    return record.transform([](const std::string& text) { return parse_batch_job(parse_json(text)); });
}

Result<std::vector<BatchTask>> Batch::tasks(const JobName& job, std::optional<Instant> since) {
    const auto filter =
        since ? "&$filter=" + url_encoded(format_timestamp(*since, "stateTransitionTime ge DateTime'%FT%TZ'")) : "";
    const auto records =
        list(job.account, fmt("{}/tasks?$select=id,state,executionInfo,nodeInfo{}", path_of(job), filter));
    std::vector<BatchTask> found;
    if (!records)
        return has_code(records.error(), over) ? Result<std::vector<BatchTask>>(found)
                                               : std::unexpected(records.error());
    std::ranges::transform(*records, std::back_inserter(found), parse_task);
    return found;
}

Result<std::vector<Batch::TaskFile>> Batch::list_files(const JobName& job, const std::string& task,
                                                       std::string_view query) {
    std::vector<TaskFile> files;
    for (const auto& entry : TRY(list(job.account, fmt("{}/tasks/{}/files?{}", path_of(job), task, query)))) {
        if (at(entry, "isDirectory") == true) continue;
        const auto size = std::max(0.0, number_at(entry, "properties.contentLength").value_or(0));
        files.push_back({text_at(entry, "name"), static_cast<std::uint64_t>(size)});
    }
    return files;
}

Result<std::vector<Batch::TaskFile>> Batch::all_files(const JobName& job, const std::string& task) {
    return list_files(job, task, "recursive=true");
}

// What a range past the end gives is not known, so none is asked for.
Result<std::string> Batch::read_rest(const JobName& job, const std::string& task, const TaskFile& file,
                                     std::uint64_t offset) {
    const auto path = fmt("{}/tasks/{}/files/{}", path_of(job), task, url_encoded(file.name));
    std::string bytes;
    for (auto from = offset; from < file.size; from += piece_bytes) {
        const auto range = fmt("bytes={}-{}", from, std::min(file.size, from + piece_bytes) - 1);
        bytes += TRY(call(job.account, "GET", path, {}, {{"ocp-range", range}}));
    }
    return bytes;
}

Result<std::string> Batch::read_file(const JobName& job, const std::string& task, std::string_view name,
                                     std::uint64_t offset) {
    auto piece = list_files(job, task, "$filter=" + url_encoded(fmt("startswith(name,'{}')", name)))
                     .and_then([&](const std::vector<TaskFile>& listed) -> Result<std::string> {
                         const auto file = std::ranges::find(listed, name, &TaskFile::name);
                         if (file == listed.end()) return "";
                         return read_rest(job, task, {file->name, std::min(file->size, offset + piece_bytes)}, offset);
                     });
    return piece || piece.error().fault == Fault::Unreachable ? piece : "";
}

} // namespace stint::azure
