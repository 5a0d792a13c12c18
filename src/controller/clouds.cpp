#include "controller/clouds.hpp"
#include "engines/azureml/connection.hpp"
#include "engines/batch/connection.hpp"
#include "engines/slurm/connection.hpp"

#include <algorithm>

namespace stint::controller {

RemoteEngine& Clouds::engine(protocol::Site site) {
    auto& engine = engines_[{site.workspace, site.identity}];
    constexpr std::array<engines::remote::Opener, 3> openers{engines::azureml::open, engines::batch::open,
                                                             engines::slurm::open};
    const auto open = openers.at(std::to_underlying(site.address.service));
    if (!engine) engine = std::make_unique<RemoteEngine>(threads_, std::move(site), base_, open);
    return *engine;
}

RemoteEngine* Clouds::engine_of(const CloudSpec& spec) const {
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

std::vector<RemoteEngine*> Clouds::engines() const {
    std::vector<RemoteEngine*> all;
    all.reserve(engines_.size());
    for (const auto& [key, engine] : engines_) all.push_back(engine.get());
    return all;
}

bool Clouds::has_work() const {
    return std::ranges::any_of(engines(),
                               [](const auto* engine) { return engine->flight_count() != 0 && engine->has_login(); });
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
