#include "workload.hpp"

namespace stint::simulation {
namespace {

using namespace std::chrono_literals;

// As a chance for each step.
constexpr double once_in(Duration time) { return 1.0 * Simulation::step_length / time; }

class User {
public:
    User(Simulation& simulation, const Workload& workload)
        : simulation_(&simulation), world_(&simulation.world()), workload_(workload) {}

    // It keeps the nodes busy, with pauses about as long as a worker waits.
    void act() {
        if (os::now() < pause_until_) return;
        for (const auto job : std::exchange(held_, {})) simulation_->control(job, event::Release{});
        const auto waiting = jobs_ - std::min<std::uint64_t>(jobs_, world_->runs.size() + cancelled_tasks_);
        if (jobs_ < workload_.jobs &&
            (waiting < std::uint64_t{workload_.nodes} * workload_.cpus || world_->happens(once_in(5s))))
            submit();
        if (world_->happens(once_in(20s)) && !wishes_.empty()) disturb();
        if (world_->happens(once_in(10min))) pause_until_ = os::now() + Seconds(world_->below(300));
    }

    [[nodiscard]] bool is_done() const { return jobs_ >= workload_.jobs && held_.empty(); }

    void check(Findings& findings) {
        findings.jobs = jobs_;
        for (const auto& [id, wish] : wishes_) {
            bool may_be_cancelled = cancelled_.contains(id);
            for (const auto other : wish.after) may_be_cancelled = may_be_cancelled || cancelled_.contains(other);
            if (may_be_cancelled) cancelled_.insert(id);
            std::uint32_t tasks = 0;
            for (const auto& job : simulation_->find(id)) {
                tasks += job.job_count();
                if (job.state == State::Completed) check_completed(job, wish, findings);
                else if (job.state != State::Cancelled || !may_be_cancelled)
                    violate(job, fmt("is in state {}: {}", std::to_underlying(job.state), job.note));
            }
            if (tasks != std::max(1U, wish.tasks)) violate({.array_id = id}, "has lost or gained tasks");
        }
    }

private:
    JobId recent_job() {
        return std::prev(wishes_.end(), 1 + world_->below(std::min<std::size_t>(wishes_.size(), 30)))->first;
    }

    void submit() {
        Wish wish{.length = Seconds(world_->below(40)), .is_exclusive = world_->happens(0.02)};
        if (world_->happens(0.1)) wish.tasks = 2 + world_->below(workload_.largest_array - 1);
        if (world_->happens(0.9)) wish.cpus = wish.tasks != 0 ? 1 : 1 + world_->below(8);
        wish.is_exclusive = wish.is_exclusive && wish.tasks == 0;
        while (!wishes_.empty() && world_->happens(0.25)) wish.after.push_back(recent_job());
        // One that has long finished cannot be named.
        std::erase_if(wish.after, [this](JobId job) { return simulation_->queue().find({.id = job}).empty(); });
        wishes_[simulation_->submit(wish).value()] = wish;
        jobs_ += std::max(1U, wish.tasks);
    }

    void disturb() {
        const auto job = recent_job();
        if (world_->happens(0.7)) {
            simulation_->control(job, event::Hold{});
            held_.push_back(job);
            pause_until_ = os::now() + Seconds(world_->below(5));
        } else if (cancelled_.insert(job).second) {
            simulation_->control(job, event::Cancel{});
            cancelled_tasks_ += std::max(1U, wishes_[job].tasks);
        }
    }

    void check_completed(const Job& job, const Wish& wish, Findings& findings) {
        const auto& runs = world_->runs_of(job);
        ++findings.completed;
        findings.runs_cut_off += runs.cut_off;
        if (!runs.has_ended || runs.begun != runs.cut_off + 1) violate(job, "is completed, and did not run once");
        if (job.restarts < runs.cut_off) violate(job, "ran again unawares");
        for (const auto other : wish.after) {
            if (runs.first_began < end_of(other)) violate(job, "began before " + to_string(other) + " had ended");
        }
    }

    Instant end_of(JobId job) {
        auto [known, is_new] = ends_.try_emplace(job);
        for (TaskIndex task = 0; is_new && task < std::max(1U, wishes_[job].tasks); ++task) {
            const auto& runs = world_->runs[{job, task}];
            known->second = std::max(known->second, runs.has_ended ? runs.last_ended : Instant::max());
        }
        return known->second;
    }

    void violate(const Job& job, const std::string& what) {
        world_->violations.push_back(fmt("{}_{} {}", to_string(job.array_id), job.task.value_or(0), what));
    }

    Simulation* simulation_;
    World* world_;
    Workload workload_;
    std::map<JobId, Wish> wishes_;
    std::map<JobId, Instant> ends_;
    std::set<JobId> cancelled_;
    std::vector<JobId> held_;
    std::uint64_t jobs_ = 0;
    std::uint64_t cancelled_tasks_ = 0;
    Instant pause_until_;
};

} // namespace

Findings run_workload(const std::string& folder, const Workload& workload) {
    Simulation simulation(folder, workload.seed, {workload.nodes, workload.cpus}, "keep_warm = 30\n");
    auto& world = simulation.world();
    world.faults = {.failure = 0.15, .lost_reply = 0.06};
    User user(simulation, workload);
    Findings findings;
    const auto began = os::now();
    auto progress = std::pair(world.runs.size(), began);
    for (auto back_at = began; !user.is_done() || !simulation.is_at_rest();) {
        if (!simulation.has_controller() && os::now() >= back_at) simulation.start_controller();
        if (simulation.has_controller()) user.act();
        simulation.step();
        auto& service = simulation.service();
        if (world.happens(once_in(workload.node_life) * static_cast<double>(service.nodes_in_use())))
            service.preempt_any();
        if (simulation.has_controller() && world.happens(once_in(3min))) {
            simulation.kill_controller();
            ++findings.controller_kills;
            back_at = os::now() + Seconds(world.happens(0.2) ? world.below(300) : 0);
        }
        if (world.runs.size() != progress.first) progress = {world.runs.size(), os::now()};
        if (os::now() < progress.second + 2h || !simulation.has_controller()) continue;
        world.violations.push_back(fmt("no job has begun for two hours, with {} unfinished and {} nodes in use",
                                       simulation.unfinished(), simulation.service().nodes_in_use()));
        for (const auto& [name, bytes] : world.blobs) world.violations.push_back(name + " is left");
        break;
    }
    user.check(findings);
    findings.most_workers = simulation.service().most_workers();
    findings.allocations = simulation.service().allocations_made();
    findings.time = os::now() - began;
    findings.ends_lost = world.ends_lost;
    findings.violations = world.violations;
    return findings;
}

} // namespace stint::simulation
