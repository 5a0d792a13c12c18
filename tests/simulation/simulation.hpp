// The real dispatcher, ledger, remote engine and workers, around a fake service, store and clock.
#pragma once

#include "controller/dispatcher.hpp"
#include "engines/local/local_engine.hpp"
#include "fake_service.hpp"

namespace stint::simulation {

struct Wish {
    Seconds length{1};
    std::optional<std::uint32_t> cpus; // otherwise it has a whole node
    std::uint32_t tasks = 0;           // of an array
    std::vector<JobId> after;          // they must succeed
    bool is_exclusive = false;
};

class Simulation {
public:
    // Each request of the controller is answered one step later.
    static constexpr Duration step_length = std::chrono::milliseconds(100);

    // `settings` continue the cluster's table in the config.
    Simulation(const std::string& folder, std::uint64_t seed, FakeService::Terms terms, std::string_view settings = "");

    [[nodiscard]] World& world() { return world_; }
    [[nodiscard]] FakeService& service() { return service_; }

    void start_controller();
    // As a kill does: what it had asked of others is done, and it never hears of that.
    void kill_controller() { controller_.reset(); }
    [[nodiscard]] bool has_controller() const { return controller_ != nullptr; }

    // These need the controller, and are on record after the next step.
    Result<JobId> submit(const Wish& wish);
    void control(JobId job, const Event& event);
    std::vector<Job> find(JobId job) { return controller_->jobs.ledger().find({.id = job}).value(); }
    [[nodiscard]] const controller::Queue& queue() const { return controller_->jobs.queue(); }
    [[nodiscard]] std::size_t unfinished() const;
    [[nodiscard]] controller::RemoteEngine& engine() const { return *controller_->target.engine; }

    void step();
    void run_for(Duration time);
    // False if it has not come about in that time.
    bool run_until(const std::function<bool()>& condition, Duration longest = std::chrono::hours(1));
    // No job, worker or allocation is left, nor anything of theirs in the store.
    [[nodiscard]] bool is_at_rest() const;

private:
    struct Controller {
        Controller(const protocol::Home& home, FakeService& service);

        controller::ConfigFile config;
        engines::local::LocalEngine local;
        controller::JobTable jobs;
        controller::Spool spool;
        controller::Engines engines;
        controller::Dispatcher dispatcher;
        controller::Target target;
    };

    World world_;
    FakeService service_;
    protocol::Home home_;
    std::unique_ptr<Controller> controller_;
    std::uint64_t submissions_ = 0;
};

} // namespace stint::simulation
