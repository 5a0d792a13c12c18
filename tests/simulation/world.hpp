// What the parties of a simulation share: the clock, chance, the blobs, and the truth about what ran.
#pragma once

#include "core/job.hpp"
#include "os/host.hpp"
#include "os/store.hpp"

#include <map>
#include <random>

namespace stint::simulation {

// Each is the chance for one request.
struct Faults {
    double failure = 0;
    double lost_reply = 0; // it takes effect, and seems to fail
};

struct Requests {
    std::uint64_t reads = 0;
    std::uint64_t writes = 0;
    std::uint64_t lists = 0;

    bool operator==(const Requests&) const = default;
};

// A job, or a task of an array, as the nodes saw it.
struct Runs {
    std::uint32_t begun = 0;
    std::uint32_t cut_off = 0; // by the loss of a node, before the end was in the store
    bool has_ended = false;
    std::string unreported_in; // the offer whose journal has its end, while no report does
    Instant first_began;
    Instant last_ended;
};

class World {
public:
    explicit World(std::uint64_t seed);
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World() { os::SimulatedClock::in_use() = nullptr; }

    void pass(Duration time) { clock_.now += time; }
    bool happens(double chance) { return std::bernoulli_distribution(chance)(chance_); }
    std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(chance_() % limit); }

    // Does `effect`, as a request with these faults would.
    template <class Effect> auto request(const Faults& chances, Effect effect) -> decltype(effect()) {
        if (happens(chances.failure)) return fail(Fault::Unreachable, "the request failed");
        auto result = effect();
        if (happens(chances.lost_reply)) return fail(Fault::Unreachable, "the reply was lost");
        return result;
    }

    Runs& runs_of(const Job& job) { return runs[{job.array_id, job.task.value_or(0)}]; }

    Faults faults;
    std::map<std::string, std::string> blobs;
    std::map<std::pair<JobId, TaskIndex>, Runs> runs;
    std::uint64_t ends_lost = 0; // with their node, between the journal and the report
    Words violations;

private:
    os::SimulatedClock clock_;
    std::mt19937_64 chance_;
};

// One party's way to the blobs.
class FakeStore final : public os::Store {
public:
    // It has the world's faults, unless it `is_reliable`.
    explicit FakeStore(World& world, bool is_reliable = false) : world_(&world), is_reliable_(is_reliable) {}

    Result<> put(const std::string& name, std::string_view bytes) override;
    Result<bool> put_new(const std::string& name, std::string_view bytes) override;
    Result<std::string> get(const std::string& name) override;
    Result<std::vector<os::Stored>> list(const std::string& prefix) override;
    Result<> remove(const std::string& name) override;

    [[nodiscard]] const Requests& requests() const { return requests_; }

private:
    [[nodiscard]] Faults faults() const { return is_reliable_ ? Faults{} : world_->faults; }

    World* world_;
    bool is_reliable_;
    Requests requests_;
};

} // namespace stint::simulation
