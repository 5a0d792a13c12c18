#include "simulation.hpp"

#include "os/files.hpp"
#include "protocol/spooled.hpp"

#include <fstream>

namespace stint::simulation {

Simulation::Controller::Controller(const protocol::Home& home, FakeService& service)
    : config(home.config()), local(home),
      jobs(ledger::Ledger::open(home.file("ledger.db")).value(), [](const JobSpec&) { return true; }),
      spool(protocol::spool_folder(home)), engines(home, {&local, &jobs, &spool, &config, service.opener(), 0}),
      dispatcher(jobs, engines, spool, config), target{.cluster = "cloud", .workspace = "cloud"} {
    config.refresh();
    config.health().value();
    dispatcher.resume().value();
    target.engine = &engines.remote({.workspace = "cloud",
                                     .identity = "me",
                                     .cluster = "cloud",
                                     .sign_in = "any",
                                     .partitions = {service.partition()}});
}

Simulation::Simulation(const std::string& folder, std::uint64_t seed, FakeService::Terms terms,
                       std::string_view settings)
    : world_(seed), service_(world_, terms),
      home_(protocol::Home::at(folder, folder + "/config.toml", folder).value()) {
    std::ofstream(home_.config()) << "[clusters.cloud]\nsubscription = 's'\nresource_group = 'g'\nworkspace = 'w'\n"
                                     "requeue_delay = 0\n"
                                  << settings;
    // It is in every worker's name, from which that worker's chance is seeded.
    (void)ledger::Ledger::open(home_.file("ledger.db")).value();
    ledger::Database::open(home_.file("ledger.db"))
        .value()
        .run("UPDATE own_word SET word = ?", {fmt("{:08x}", seed)})
        .value();
    start_controller();
}

void Simulation::start_controller() { controller_ = std::make_unique<Controller>(home_, service_); }

Result<JobId> Simulation::submit(const Wish& wish) {
    protocol::Submit request;
    request.token = std::to_string(++submissions_);
    request.script = "#!/bin/sh\n";
    request.names_time_limit = true;
    auto& spec = request.spec;
    spec.name = std::to_string(wish.length.count());
    spec.resources.cpus_per_task = wish.cpus;
    spec.resources.exclusive = wish.is_exclusive;
    spec.time_limit = wish.length + std::chrono::hours(1);
    spec.work_dir = home_.state();
    spec.streams.output = "/dev/null";
    spec.cloud.mover = DataMover::None;
    if (wish.tasks != 0) request.tasks = {{{0, wish.tasks - 1}}};
    for (const auto job : wish.after) spec.dependencies.terms.push_back({Dependency::Kind::Succeeded, job});
    spec.dependencies.cancel_if_impossible = true;
    std::vector<protocol::Notice> notices;
    return TRY(controller_->dispatcher.submit(request, controller_->target, os::now(), notices)).id;
}

void Simulation::control(JobId job, const Event& event) {
    controller_->dispatcher.control({{{.id = job}}, event}, controller_->target, os::now());
}

void Simulation::step() {
    if (controller_) {
        controller_->engines.threads().take_results();
        controller_->dispatcher.take_reports(os::now());
        controller_->dispatcher.schedule(os::now());
        controller_->dispatcher.commit().value();
    }
    service_.act();
    world_.pass(step_length);
}

void Simulation::run_for(Duration time) {
    for (const auto end = os::now() + time; os::now() < end;) step();
}

bool Simulation::run_until(const std::function<bool()>& condition, Duration longest) {
    for (const auto end = os::now() + longest; os::now() < end;) {
        step();
        if (condition()) return true;
    }
    return false;
}

std::size_t Simulation::unfinished() const {
    std::size_t count = 0;
    queue().visit([&](const Job&) { ++count; });
    return count;
}

bool Simulation::is_at_rest() const {
    return controller_ && !engine().has_work() && service_.is_idle() && world_.blobs.empty() && unfinished() == 0;
}

} // namespace stint::simulation
