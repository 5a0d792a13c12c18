// The engine's part in the dispatcher's turn.
#include "engines/remote/remote_engine.hpp"

#include "azure/digest.hpp"
#include "azure/http.hpp"
#include "core/containers.hpp"
#include "engines/remote/offer_planning.hpp"
#include "offers/packing.hpp"

#include <algorithm>
#include <ranges>

namespace stint::engines::remote {

class RemoteEngine::Offering final : public Planner {
public:
    Offering(const RemoteEngine& engine, Instant now) : engine_(&engine), now_(now) {}

    Decision decide(const Job& job) override {
        const auto* const partition = engine_->partition(job.spec.partition);
        const auto* const driver = engine_->find_driver(job.spec.cloud.service);
        auto queueing = partition != nullptr && driver != nullptr
                            ? plan_offer(job, *partition, *engine_->host_, {&driver->offers(), &engine_->taken_})
                            : std::nullopt;
        if (!queueing) return {};
        // Workers take offers in the order of the times in their names.
        queueing->name =
            protocol::offer_name(engine_->name_prefix_, job.id,
                                 engine_->last_offer_ = std::max(os::now(), engine_->last_offer_ + Duration(1)));
        return std::move(*queueing);
    }

    [[nodiscard]] bool is_full() const override { return !engine_->has_login(); }
    [[nodiscard]] std::optional<Instant> room_at(const JobSpec& /*spec*/) const override { return now_; }

private:
    const RemoteEngine* engine_;
    Instant now_;
};

RemoteEngine::RemoteEngine(os::ThreadPool& threads, protocol::Site site, Host& host, Opener open)
    : threads_(&threads), site_(std::move(site)), host_(&host), open_(std::move(open)),
      owner_{fmt("{}-{}", host.own_word(), azure::sha256(site_.identity).substr(0, 8)), site_.workspace, host.index()},
      name_prefix_(fmt("stint-{}-", host.own_word())),
      foreign_(threads, site_, name_prefix_, [this] { is_site_unsaved_ = true; }) {
    driver(site_.address.service).allocations().note_partitions(site_.partitions);
    for (const auto& partition : site_.partitions) driver(partition.service);
    if (!site_.sign_in.empty()) (void)attempt_with({site_.sign_in, site_.variables});
}

Driver& RemoteEngine::driver(Service service) {
    if (const auto found = drivers_.find(service); found != drivers_.end()) return found->second;
    const Driver::Cluster cluster{[this](const std::string& name) { return partition(name); },
                                  [this](const JobSpec& spec) { return terms_of(spec); }};
    return drivers_.try_emplace(service, *threads_, *host_, cluster).first->second;
}

const Driver* RemoteEngine::find_driver(Service service) const {
    const auto found = drivers_.find(service);
    return found == drivers_.end() ? nullptr : &found->second;
}

void RemoteEngine::restore(protocol::AllocationRecord allocation) {
    auto& own = driver(allocation.job.spec.cloud.service);
    own.allocations().add(std::move(allocation), true);
}

void RemoteEngine::restore(protocol::OfferRecord offer) {
    auto& own = driver(offer.job.spec.cloud.service);
    own.offers().add(std::move(offer), true);
}

const Partition* RemoteEngine::partition(std::string_view name) const {
    const auto found = std::ranges::find(site_.partitions, name, &Partition::name);
    return found == site_.partitions.end() ? nullptr : &*found;
}

Result<> RemoteEngine::check(const JobSpec& spec) const {
    const auto* const own = partition(spec.partition);
    return own != nullptr ? offers::check_fit(*own, spec) : fail(Fault::UnknownPartition, spec.partition);
}

std::unique_ptr<Planner> RemoteEngine::plan(const ActiveJobs& /*active*/, Instant now) const {
    return std::make_unique<Offering>(*this, now);
}

protocol::SubmissionTerms RemoteEngine::terms_of(const JobSpec& spec) {
    const auto cluster = host_->terms_of(spec);
    const auto* const found = partition(spec.partition);
    auto own = found != nullptr ? *found : Partition{};
    const auto nodes = static_cast<std::uint32_t>(std::exchange(own.nodes, {}).size());
    own.is_default = own.name == host_->default_partition(spec);
    const auto ids = site_.node_ids[spec.cloud.service];
    return {std::move(own), nodes, cluster.default_time, cluster.max_cost, cluster.has_budget, ids.next, ids.end};
}

std::vector<Report> RemoteEngine::collect() {
    std::vector<Report> reports;
    for (auto& [service, own] : drivers_) add_all(reports, own.offers().collect() | std::views::as_rvalue);
    add_all(reports, foreign_.collect() | std::views::as_rvalue);
    if (std::exchange(has_new_layout_, false)) reports.emplace_back(LayoutChange{site_.workspace, site_.identity});
    return reports;
}

void RemoteEngine::take(const Job& job) {
    const auto service = job.spec.cloud.service;
    if (site_.node_ids[service].end == JobId{}) {
        site_.node_ids[service] = host_->new_id_range();
        is_site_unsaved_ = true;
    }
    taken_.push_back(make_offer(job, *partition(job.spec.partition), *host_, {&driver(service).offers(), &taken_}));
}

void RemoteEngine::take_submitted(const Job& job, const protocol::Offer& offer) {
    auto& ids = site_.node_ids[job.spec.cloud.service];
    ids.next = std::max(ids.next, JobId{std::to_underlying(job.array_id) + job.job_count()});
    is_site_unsaved_ = true;
    if (job.is_sent()) taken_.push_back(adopt_offer(job, offer, *host_));
}

void RemoteEngine::save() {
    auto& ledger = host_->ledger();
    for (const auto& offer : taken_) ledger.save_offer(offer);
    for (auto& [service, own] : drivers_) {
        auto& unsaved = unsaved_[service];
        unsaved.offers.merge(own.offers().collect_changes());
        unsaved.allocations.merge(own.allocations().collect_changes());
        add_all(unsaved.workers, own.allocations().collect_ended());
        for (const auto& name : unsaved.offers) {
            if (const auto* offer = own.offers().find(name)) ledger.save_offer(offer->record);
            else ledger.remove_offer(name);
        }
        for (const auto& name : unsaved.allocations) {
            if (const auto* allocation = own.allocations().find(name)) ledger.save_allocation(allocation->record);
            else ledger.remove_allocation(name);
        }
        for (const auto& worker : unsaved.workers) ledger.save_worker(worker);
    }
    if (is_site_unsaved_) ledger.save_site(site_);
}

void RemoteEngine::conclude(bool committed) {
    auto taken = std::exchange(taken_, {});
    if (!committed) return;
    unsaved_.clear();
    is_site_unsaved_ = false;
    for (auto& offer : taken) {
        const auto job = offer.job;
        const bool is_from_node = offer.stage != protocol::OfferRecord::Stage::Unpublished;
        driver(job.spec.cloud.service).offers().add(std::move(offer), is_from_node);
        if (!job.spec.is_batch()) (void)open_tunnel(job);
    }
    act();
}

void RemoteEngine::direct(const Job& job) {
    const auto& name = job.handover.name;
    if (job.is_foreign()) {
        const auto jobs = host_->queued_as(name);
        if (jobs.empty()) foreign_.unfollow(name);
        else foreign_.follow(name, jobs[0]->stop.has_value());
        return;
    }
    driver(job.spec.cloud.service).offers().direct(name);
    if (!job.spec.is_batch() && offer_of(job) != nullptr && !host_->queued_as(name).empty()) (void)open_tunnel(job);
}

void RemoteEngine::signal(const Job& job, const protocol::Signal& signal) {
    driver(job.spec.cloud.service).offers().signal(job.handover.name, {job.task.value_or(0), signal});
}

const LiveOffer* RemoteEngine::offer_named(Service service, std::string_view name) const {
    const auto* const own = find_driver(service);
    return own != nullptr ? own->offers().find(name) : nullptr;
}

const LiveOffer* RemoteEngine::offer_of(const Job& job) const {
    return offer_named(job.spec.cloud.service, job.handover.name);
}

bool RemoteEngine::is_secured(const Job& job) {
    const auto* const offer = offer_of(job);
    auto& own = driver(job.spec.cloud.service);
    return offer == nullptr || own.provisioner().is_secured(*offer, own.readings());
}

bool RemoteEngine::open_tunnel(const Job& job) {
    auto& tunnels = driver(job.spec.cloud.service).tunnels();
    tunnels.open(job);
    return tunnels.listens(job.id);
}

Error RemoteEngine::delay_of(const Job& job) const {
    const auto* const offer = offer_of(job);
    if (offer == nullptr || !health()) return health().error_or(Error{});
    if (const auto& failure = offer->operation.failure()) return *failure;
    const auto& own = drivers_.at(job.spec.cloud.service);
    const auto* const allocation = own.provisioner().allocation_for(*offer);
    if (allocation == nullptr) return own.readings_health().error_or(Error{});
    if (const auto& failure = allocation->operation.failure()) return *failure;
    if (allocation->waiting() == 0)
        return own.readings_health().error_or(Error{Fault::Input, "it waits for room on a worker"});
    Error delay{allocation->awaits_image ? Fault::BuildingImage : Fault::Input, allocation->remark};
    const auto* const target = instance(job.spec.partition);
    // An older catalog may be from before the job started the instance.
    if (!delay.what.empty() && target != nullptr && target->is_in("Stopped") &&
        catalog_.is_as_new_as(own.last_activity()))
        delay.what = fmt("{0} {1}; run 'stint compute start {0}'", target->name,
                         target->last_operation_failed ? "failed to start" : "has been stopped");
    return delay;
}

std::string RemoteEngine::web_page_of(const Job& job) const {
    if (!job.spec.backend().has_workspace || site_.studio.empty()) return "";
    const auto* const offer = offer_of(job);
    const auto* const allocation =
        offer != nullptr ? drivers_.at(job.spec.cloud.service).provisioner().allocation_for(*offer) : nullptr;
    const auto run = job.is_foreign()        ? job.handover.name
                     : job.lease             ? job.lease->run
                     : allocation != nullptr ? allocation->record.name
                                             : "";
    const auto& place = site_.address;
    return run.empty() ? ""
                       : fmt("{}/runs/{}?wsid=/subscriptions/{}/resourcegroups/{}/workspaces/{}", site_.studio,
                             azure::url_encoded(run), azure::url_encoded(place.subscription),
                             azure::url_encoded(place.resource_group), azure::url_encoded(place.workspace));
}

std::vector<protocol::WorkerUse> RemoteEngine::workers() const {
    std::vector<protocol::WorkerUse> all;
    for (const auto& [service, own] : drivers_) {
        for (const auto& [name, live] : own.allocations().all()) {
            for (const auto index : live.record.unfinished.indices()) {
                const auto worker = live.record.workers.find(index);
                if (worker == live.record.workers.end() && (live.is_over || live.record.is_stopped)) continue;
                auto& use = all.emplace_back(use_of(live.record, index, os::now()));
                if (worker == live.record.workers.end()) continue;
                for (const auto& [offer, share] : worker->second.last.held) {
                    const auto* const held = own.offers().find(offer);
                    for (const auto* job : held != nullptr ? host_->queued_as(offer) : Jobs{}) {
                        if (job->folded.empty() && held->record.share_of(job->task.value_or(0)) == share)
                            use.jobs.push_back(job->id);
                    }
                }
            }
        }
    }
    return all;
}

void RemoteEngine::stop(const protocol::WorkerUse& worker) {
    const auto id = protocol::WorkerId::parse(worker.worker);
    for (auto& [service, own] : drivers_) {
        const auto* const allocation = own.allocations().find(id.allocation);
        if (allocation != nullptr && allocation->record.workers.contains(id.index)) own.allocations().stop(id);
    }
}

std::vector<JobRequest> RemoteEngine::collect_requests() {
    std::vector<JobRequest> all;
    for (auto& [service, own] : drivers_) {
        for (auto& request : own.collect_requests()) all.emplace_back(std::move(request)).service = service;
    }
    return all;
}

std::size_t RemoteEngine::offer_count() const {
    std::size_t count = 0;
    for (const auto& [service, own] : drivers_) count += own.offers().all().size();
    return count;
}

bool RemoteEngine::has_work() const {
    return std::ranges::any_of(drivers_, [](const auto& entry) { return entry.second.has_work(); });
}

} // namespace stint::engines::remote
