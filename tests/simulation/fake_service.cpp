#include "fake_service.hpp"

#include "protocol/codec.hpp"

namespace stint::simulation {

namespace remote = engines::remote;

class FakeService::Backend final : public remote::Backend {
public:
    Backend(FakeService& service, remote::Owner owner)
        : remote::Backend({.name = "the service"}, std::move(owner)), service_(&service), store_(*service.world_) {}

    Result<os::Store*> store() override { return &store_; }

    Result<std::string> rent(const protocol::AllocationRecord& allocation, remote::Renting /*how*/) override {
        TRY(put_manifest(allocation));
        return ask([&] -> Result<std::string> {
            if (!service_->refusal_.empty()) return fail(Fault::Refused, service_->refusal_);
            service_->add(allocation, mail().manifest(allocation.name));
            return "";
        });
    }

    Result<> give_back(const protocol::AllocationRecord& allocation) override {
        return ask([&] -> Result<> {
            service_->cancel(allocation.name);
            return {};
        });
    }

    Result<remote::Findings> poll(const remote::Poll& poll) override {
        return ask([&] -> Result<remote::Findings> {
            remote::Findings found;
            for (const auto& allocation : poll.own) add_all(found.jobs, service_->jobs_of(allocation));
            return found;
        });
    }

private:
    template <class Effect> auto ask(Effect effect) -> decltype(effect()) {
        return service_->world_->request(service_->world_->faults, effect);
    }

    Result<> add_links(const protocol::AllocationRecord& /*allocation*/, protocol::Manifest& manifest) override {
        manifest.link = {.url = "container", .expires = os::now() + std::chrono::days(7)};
        return {};
    }

    FakeService* service_;
    FakeStore store_;
};

class FakeService::Connection final : public remote::Connection {
public:
    Connection(FakeService& service, const remote::Owner& owner)
        : service_(&service), backend_(std::make_shared<Backend>(service, owner)) {}

    Result<remote::Catalog> catalog() override { return remote::Catalog{.partitions = {service_->partition()}}; }
    remote::SharedBackend backend(Service /*service*/) override { return backend_; }

private:
    FakeService* service_;
    remote::SharedBackend backend_;
};

remote::Opener FakeService::opener() {
    return [this](const auto&, const auto&, const auto& owner) { return std::make_shared<Connection>(*this, owner); };
}

Partition FakeService::partition() const {
    return {.name = "nodes",
            .nodes = std::vector<stint::Node>(terms_.nodes),
            .machine = {"size", terms_.cpus, 0, {terms_.cpus * 2048ULL}, false, Money::dollars(1)}};
}

void FakeService::add(const protocol::AllocationRecord& record, std::string manifest) {
    if (allocations_.contains(record.name)) return;
    auto& allocation = allocations_[record.name] = {.manifest = std::move(manifest),
                                                    .at_once = record.packing.shares_at_once,
                                                    .is_sweep = !record.job.folded.empty()};
    for (std::uint32_t index = 0; index < record.packing.shares; ++index) {
        allocation.workers.push_back({.name = allocation.is_sweep ? fmt("{}_{}", record.name, index) : record.name,
                                      .parent = allocation.is_sweep ? record.name : "",
                                      .compute = record.job.spec.partition});
        queue_.push_back({&allocation, index});
    }
}

void FakeService::cancel(const std::string& name) {
    const auto found = allocations_.find(name);
    if (found == allocations_.end()) return;
    auto* const allocation = &found->second;
    queue_.remove_if([&](const Slot& slot) { return slot.allocation == allocation; });
    nodes_.remove_if([&](const Node& node) { return node.slot.allocation == allocation; });
    for (auto& job : allocation->workers) {
        if (!is_final(job.phase)) job.phase = Phase::Cancelled;
    }
}

std::vector<ServiceJob> FakeService::jobs_of(const protocol::AllocationRecord& record) const {
    const auto found = allocations_.find(record.name);
    if (found == allocations_.end()) return {{.name = record.name, .phase = Phase::Missing}};
    const auto& workers = found->second.workers;
    if (!found->second.is_sweep) return workers;
    const bool is_over = std::ranges::all_of(workers, is_final, &ServiceJob::phase);
    std::vector<ServiceJob> jobs{
        {.name = record.name, .phase = is_over ? Phase::Completed : Phase::Running, .is_container = true}};
    for (const auto& [index, worker] : record.workers) jobs.push_back(workers[index]);
    return jobs;
}

bool FakeService::run(Node& node) {
    auto& job = node.slot.job();
    if (os::now() < node.ready) return true;
    if (!node.worker) {
        const auto stored = world_->blobs.find(node.slot.allocation->manifest);
        const auto manifest =
            stored == world_->blobs.end() ? std::nullopt : protocol::decode<protocol::Manifest>(stored->second);
        job.phase = manifest ? Phase::Running : Phase::Failed;
        if (!manifest) return false;
        job.started = os::now();
        node.runners = std::make_unique<ModelRunners>(*world_, node.slot.index, job.name);
        node.worker = std::make_unique<node::Worker>(*node.store, *node.runners, *manifest,
                                                     node::Worker::Host{node.slot.index, job.name, job.name});
    }
    if (node.runners->act() || os::tick() >= node.worker->next_turn()) node.worker->act();
    const auto& end = node.worker->end();
    if (!end) return true;
    job.phase = *end == 0 ? Phase::Completed : Phase::Failed;
    job.ended = os::now();
    return false;
}

void FakeService::act() {
    for (auto slot = queue_.begin(); slot != queue_.end() && nodes_.size() < terms_.nodes;) {
        if (slot->allocation->on_nodes == slot->allocation->at_once) {
            ++slot;
            continue;
        }
        ++slot->allocation->on_nodes;
        nodes_.emplace_back(*slot, os::now() + terms_.start_delay, std::make_unique<FakeStore>(*world_));
        slot = queue_.erase(slot);
    }
    std::size_t workers = 0;
    nodes_.remove_if([&](Node& node) {
        const bool goes_on = run(node);
        workers += node.worker ? 1 : 0;
        node.slot.allocation->on_nodes -= goes_on ? 0 : 1;
        return !goes_on;
    });
    most_workers_ = std::max(most_workers_, workers);
}

void FakeService::preempt_any() {
    if (nodes_.empty()) return;
    const auto node = std::next(nodes_.begin(), world_->below(nodes_.size()));
    node->slot.job().phase = Phase::Waiting;
    --node->slot.allocation->on_nodes;
    queue_.push_front(node->slot);
    nodes_.erase(node);
}

Requests FakeService::requests() const {
    Requests all;
    for (const auto& node : nodes_) {
        all.reads += node.store->requests().reads;
        all.writes += node.store->requests().writes;
        all.lists += node.store->requests().lists;
    }
    return all;
}

} // namespace stint::simulation
