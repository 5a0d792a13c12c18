#include "controller/engines.hpp"
#include "controller/payload.hpp"
#include "controller/stream_files.hpp"
#include "core/enum_table.hpp"
#include "engines/azureml/connection.hpp"
#include "engines/batch/connection.hpp"
#include "engines/remote/first_form.hpp"
#include "engines/slurm/connection.hpp"

#include <algorithm>

namespace stint::controller {

Result<std::shared_ptr<engines::remote::Connection>> open_backend(const protocol::Site& site,
                                                                  const engines::remote::Credentials& credentials,
                                                                  const engines::remote::Owner& owner) {
    static constexpr EnumTable<Service, decltype(&engines::slurm::open)> openers{
        {Service::AzureMl, engines::azureml::open},
        {Service::Batch, engines::batch::open},
        {Service::Slurm, engines::slurm::open}};

    return openers[site.address.service](site, credentials, owner);
}

Engines::Engines(protocol::Home home, Parts parts)
    : home_(std::move(home)), parts_(std::move(parts)), index_(std::make_shared<projects::Index>(home_.state())),
      threads_(parts_.threads), all_{{EngineKey{}, parts_.local}} {}

Result<> Engines::resume() {
    own_word_ = TRY(ledger().own_word());
    for (auto& site : TRY(ledger().sites())) remote(std::move(site));
    for (const auto& bytes : TRY(ledger().take_first_form_records())) {
        const auto sent = TRY(engines::remote::first_form::convert_record(bytes, *this));
        ledger().save_offer(sent.offer);
        ledger().save_allocation(sent.allocation);
    }
    TRY(ledger().commit());
    for (auto& allocation : TRY(ledger().allocations())) {
        if (auto* engine = remote_of(allocation.job.spec.cloud)) engine->restore(std::move(allocation));
    }
    for (auto& offer : TRY(ledger().offers())) {
        if (auto* engine = remote_of(offer.job.spec.cloud)) engine->restore(std::move(offer));
    }
    return {};
}

RemoteEngine& Engines::remote(protocol::Site site) {
    const EngineKey key{site.workspace, site.identity};
    auto& engine = remotes_[key];
    if (!engine)
        engine = std::make_unique<RemoteEngine>(threads_, std::move(site), static_cast<Host&>(*this), parts_.open);
    all_[key] = engine.get();
    return *engine;
}

RemoteEngine* Engines::remote_of(const CloudSpec& spec) const {
    const auto found = remotes_.find({spec.workspace, spec.identity});
    return found == remotes_.end() ? nullptr : found->second.get();
}

engines::Engine* Engines::of(const JobSpec& spec) const {
    const auto found = all_.find(key_of(spec));
    return found == all_.end() ? nullptr : found->second;
}

std::vector<RemoteEngine*> Engines::remotes() const {
    std::vector<RemoteEngine*> all;
    all.reserve(remotes_.size());
    for (const auto& [key, engine] : remotes_) all.push_back(engine.get());
    return all;
}

const protocol::Site* Engines::site(const std::string& workspace) const {
    for (const auto& [key, engine] : remotes_) {
        if (key.first == workspace && !engine->site().partitions.empty()) return &engine->site();
    }
    return nullptr;
}

const Partition* Engines::partition_of(const JobSpec& spec) const {
    const auto* engine = remote_of(spec.cloud);
    return engine != nullptr ? engine->partition(spec.partition) : nullptr;
}

bool Engines::has_work() const {
    return std::ranges::any_of(remotes(), [](const auto* engine) { return engine->has_work() && engine->has_login(); });
}

engines::remote::ClusterTerms Engines::terms_of(const JobSpec& spec) const {
    const auto& settings = parts_.config->of(spec);
    const auto keep_warm = settings.keep_warm == Seconds{}
                               ? std::nullopt
                               : settings.keep_warm.or_else([&] { return spec.backend().keep_warm; });
    return {keep_warm, settings.kill_wait, settings.default_time, settings.max_cost, settings.budget.has_value()};
}

Result<engines::Payload> Engines::payload_of(const Job& job) {
    return load_payload(job, ledger(), *parts_.spool, parts_.config->of(job.spec));
}

std::uint32_t Engines::umask_of(const Job& job) const {
    return parts_.spool->load(job.inheritance)
        .transform([](const Inheritance& given) { return given.umask; })
        .value_or(077);
}

engines::remote::StreamLocator Engines::stream_locator() const { return locate_streams; }

std::string Engines::default_partition(const JobSpec& spec) const {
    const auto partitions = partitions_of(remote_of(spec.cloud)->site(), parts_.config->of(spec));
    const auto usual = std::ranges::find_if(partitions, &Partition::is_default);
    return usual == partitions.end() ? "" : usual->name;
}

protocol::IdRange Engines::new_id_range() {
    auto first = limits::first_node_id;
    for (const auto& [key, engine] : remotes_) {
        for (const auto& [service, range] : engine->site().node_ids) first = std::max(first, range.end);
    }
    const auto room = std::numeric_limits<std::uint32_t>::max() - std::to_underlying(first);
    return {first, JobId{std::to_underlying(first) + std::min(room, limits::node_ids)}};
}

Engines::Jobs Engines::records(const std::vector<JobId>& ids) const {
    Jobs jobs;
    for (const auto id : ids) jobs.push_back(parts_.jobs->queue().find(id));
    return jobs;
}

Engines::Jobs Engines::queued_as(std::string_view name) const { return records(parts_.jobs->queue().sent(name)); }

Engines::Jobs Engines::find(const JobRef& ref) const { return records(parts_.jobs->queue().find(ref)); }

Engines::Jobs Engines::earlier_namesakes(const Job& job) const {
    return records(parts_.jobs->queue().namesakes_before(job));
}

bool Engines::has_failure(JobId array_id) {
    const auto tally = parts_.jobs->resolver().tally_finished(array_id);
    return tally.succeeded < tally.all;
}

Words Engines::listings_in_use() const {
    Words listings;
    parts_.jobs->queue().visit(
        [&](const Job& job) {
            if (!job.spec.cloud.listing.empty()) listings.push_back(job.spec.cloud.listing);
            for (const auto& part : job.spec.cloud.software.parts) listings.push_back(part.listing);
        },
        [](JobId, std::string_view, Reason) {});
    return listings;
}

std::vector<Partition> partitions_of(const protocol::Site& site, const ClusterConfig& settings) {
    auto partitions = site.partitions;
    // Slurm's own, or the smallest cluster, so that a job which names none costs least.
    const auto usual = std::ranges::min_element(partitions, {}, [&](const Partition& partition) {
        return std::tuple(partition.name != settings.default_partition, !partition.is_default,
                          partition.pool.value_or(Pool{}).is_windows || partition.pool.value_or(Pool{}).has_containers,
                          partition.service, partition.is_instance || partition.nodes.empty(), partition.machine.gpus,
                          partition.machine.cpus, partition.name);
    });
    for (auto& partition : partitions) {
        partition.is_default = &partition == &*usual;
        if (settings.default_time) partition.default_time = settings.default_time;
    }
    return partitions;
}

} // namespace stint::controller
