#include "controller/clouds.hpp"

#include <algorithm>

namespace stint::controller {

AzureMlEngine& Clouds::engine(protocol::Site site) {
    auto& engine = engines_[{site.workspace, site.identity}];
    if (!engine) engine = std::make_unique<AzureMlEngine>(workers_, std::move(site), ledger_, load_);
    return *engine;
}

AzureMlEngine* Clouds::engine_of(const CloudSpec& spec) const {
    const auto found = engines_.find({spec.workspace, spec.identity});
    return found == engines_.end() ? nullptr : found->second.get();
}

const protocol::Site* Clouds::site(const std::string& workspace) const {
    for (const auto& [key, engine] : engines_) {
        if (key.first == workspace && !engine->site().partitions.empty()) return &engine->site();
    }
    return nullptr;
}

const Partition* Clouds::partition_of(const JobSpec& spec) const {
    const auto* engine = engine_of(spec.cloud);
    if (engine == nullptr) return nullptr;
    const auto& partitions = engine->site().partitions;
    const auto found = std::ranges::find(partitions, spec.partition, &Partition::name);
    return found == partitions.end() ? nullptr : &*found;
}

std::vector<AzureMlEngine*> Clouds::engines() const {
    std::vector<AzureMlEngine*> all;
    all.reserve(engines_.size());
    for (const auto& [key, engine] : engines_) all.push_back(engine.get());
    return all;
}

bool Clouds::has_work() const {
    return std::ranges::any_of(engines(),
                               [](const auto* engine) { return engine->flights().size() != 0 && engine->has_login(); });
}

std::vector<Partition> partitions_of(const protocol::Site& site, const ClusterConfig& settings) {
    auto partitions = site.partitions;
    // The smallest cluster, so that a job which names none costs least.
    const auto usual = std::ranges::min_element(partitions, {}, [&](const Partition& partition) {
        return std::tuple(partition.name != settings.default_partition,
                          partition.is_instance || partition.nodes.empty(), partition.machine.gpus,
                          partition.machine.cpus, partition.name);
    });
    if (usual != partitions.end()) usual->is_default = true;
    for (auto& partition : partitions) partition.default_time = settings.default_time;
    return partitions;
}

} // namespace stint::controller
