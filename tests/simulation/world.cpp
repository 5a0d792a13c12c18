#include "world.hpp"

namespace stint::simulation {

World::World(std::uint64_t seed) : clock_{Instant(Seconds(1'896'091'200))}, chance_(seed) {
    os::SimulatedClock::in_use() = &clock_;
}

Result<> FakeStore::put(const std::string& name, std::string_view bytes) {
    ++requests_.writes;
    return world_->request(faults(), [&] -> Result<> {
        world_->blobs[name] = bytes;
        return {};
    });
}

Result<bool> FakeStore::put_new(const std::string& name, std::string_view bytes) {
    ++requests_.writes;
    return world_->request(faults(), [&] -> Result<bool> { return world_->blobs.try_emplace(name, bytes).second; });
}

Result<std::string> FakeStore::get(const std::string& name) {
    ++requests_.reads;
    return world_->request(faults(), [&] -> Result<std::string> {
        const auto found = world_->blobs.find(name);
        if (found == world_->blobs.end()) return fail(Fault::Missing, "there is no such blob");
        return found->second;
    });
}

Result<std::vector<os::Stored>> FakeStore::list(const std::string& prefix) {
    ++requests_.lists;
    return world_->request(faults(), [&] -> Result<std::vector<os::Stored>> {
        std::vector<os::Stored> all;
        const auto& blobs = world_->blobs;
        for (auto blob = blobs.lower_bound(prefix); blob != blobs.end() && blob->first.starts_with(prefix); ++blob)
            all.push_back({blob->first, {blob->second.size()}});
        return all;
    });
}

Result<> FakeStore::remove(const std::string& name) {
    return world_->request(faults(), [&] -> Result<> {
        world_->blobs.erase(name);
        return {};
    });
}

} // namespace stint::simulation
