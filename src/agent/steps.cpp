#include "agent/steps.hpp"

#include "agent/step_share.hpp"

#include <algorithm>
#include <csignal>

namespace stint::agent {
namespace {

// The other ranks of a failed program may be too stuck to heed SIGTERM.
constexpr Duration abort_grace = Seconds(5);

} // namespace

Steps::Steps(const protocol::Launch& launch, std::optional<JobMeter>& meter, Recorder record, Listener tell)
    : launch_(&launch), meter_(&meter), record_(std::move(record)), tell_(std::move(tell)) {
    for (const auto& placement : launch.logical_nodes) logical_.emplace_back(launch).job.placement = placement;
}

std::uint32_t Steps::node_of(const protocol::StartStep& request) const {
    if (logical_.empty() || !request.part) return 0;
    const auto& hosts = launch_->job.placement.hosts;
    return static_cast<std::uint32_t>(std::ranges::find(hosts, request.part->hosts[request.part->index]) -
                                      hosts.begin());
}

Result<std::optional<PartId>> Steps::reserve(const protocol::StartStep& request, Duration now) {
    const auto node = node_of(request);
    const auto& launch = logical_.empty() ? *launch_ : logical_.at(node);
    Share taken;
    for (const auto& part : parts_) {
        const auto& step = *part.step;
        if (step.request().overlap || part.id.node != node) continue;
        std::ranges::copy(step.share().cpus, std::back_inserter(taken.cpus));
        if (step.request().resources.gpus != 0) std::ranges::copy(step.share().gpus, std::back_inserter(taken.gpus));
    }
    auto share = TRY(share_for(launch.job, request, taken));
    if (!share) return std::nullopt;
    share->bound = TRY(bind_tasks(launch, request, share->cpus));
    const PartId id{request.part ? request.part->id : numbers_.next(request), node};
    Step record{.id = id.step,
                .name = request.name,
                .tasks = request.resources.task_count(),
                .cpus = static_cast<std::uint32_t>(share->cpus.size()),
                .started = os::now()};
    const StepId meter_id{next_meter_id_++};
    if (request.is_recorded) record_(node, record);
    if (auto& meter = *meter_) meter->begin_step(meter_id, share->cpus.size(), share->gpus.size());
    const auto from_now = [&](std::optional<Duration> delay) {
        return delay.transform(std::bind_front(std::plus(), now));
    };
    parts_.push_back({id,
                      meter_id,
                      std::make_unique<RunningStep>(launch, std::move(record), request, std::move(*share),
                                                    std::bind_front(tell_, id)),
                      from_now(request.time_limit),
                      from_now(warning_time(request.time_limit, request.warning)),
                      {}});
    return id;
}

std::vector<RunningStep*> Steps::find(PartId id) {
    std::vector<RunningStep*> found;
    for (const auto& part : parts_) {
        if (id.covers(part.id)) found.push_back(part.step.get());
    }
    return found;
}

std::vector<RunningStep*> Steps::all() {
    std::vector<RunningStep*> found(parts_.size());
    std::ranges::transform(parts_, found.begin(), [](const Part& part) { return part.step.get(); });
    return found;
}

void Steps::terminate(Part& part, Duration kill_at) {
    part.step->signal_all(SIGTERM);
    part.step->signal_all(SIGCONT);
    part.kill_at = kill_at;
    part.limit_at = part.warn_at = std::nullopt;
}

void Steps::stop(PartId id, StopCause cause, Duration now) {
    for (auto& part : parts_) {
        if (!id.covers(part.id) || part.kill_at) continue;
        part.step->announce_stop(cause, false);
        terminate(part, now + launch_->kill_wait);
    }
}

void Steps::watch(os::Poller& poller, const std::function<bool(PartId)>& is_congested) {
    for (const auto& part : parts_) part.step->watch(poller, !is_congested(part.id));
}

std::optional<Duration> Steps::next_deadline() const {
    std::optional<Duration> first;
    for (const auto& part : parts_) {
        for (const auto time : {part.limit_at, part.warn_at, part.kill_at}) {
            if (time) first = std::min(first.value_or(*time), *time);
        }
    }
    return first;
}

void Steps::advance_part(Part& part, Duration now, bool is_job_ending) {
    auto& step = *part.step;
    const auto& request = step.request();
    step.advance();
    if (part.warn_at && now >= *part.warn_at && request.warning) {
        part.warn_at.reset();
        step.signal_all(request.warning->signal);
    }
    if (!is_job_ending) {
        if (step.is_aborted() && !part.kill_at)
            terminate(part, now + std::min<Duration>(abort_grace, launch_->kill_wait));
        if (part.limit_at && now >= *part.limit_at) stop(part.id, StopCause::TimeLimit, now);
        if (request.kill_on_bad_exit && !step.record().exit.ok() && !step.tasks_have_ended())
            stop(part.id, StopCause::Cancelled, now);
    }
    if (step.tasks_have_ended() ? !is_job_ending : part.kill_at && now >= *part.kill_at) step.signal_all(SIGKILL);
}

void Steps::advance(Duration now, bool is_job_ending) {
    for (auto part = parts_.begin(); part != parts_.end();) {
        advance_part(*part, now, is_job_ending);
        if (!part->step->tasks_have_ended()) {
            ++part;
            continue;
        }
        auto record = part->step->finish();
        if (auto& meter = *meter_) record.energy = meter->end_step(part->meter_id);
        if (part->step->request().is_recorded) {
            worst_ = worse(worst_, record.exit);
            record_(part->id.node.value_or(0), record);
        }
        part = parts_.erase(part);
    }
}

void Steps::measure(const std::vector<os::Process>& processes, protocol::Measurements& measurements) {
    std::map<StepId, std::pair<std::map<std::uint32_t, Step>, std::vector<std::int32_t>>> by_step;
    for (const auto& part : parts_) {
        if (!part.step->request().is_recorded) continue;
        auto& [by_node, pids] = by_step[part.id.step];
        auto& measured = by_node[part.id.node.value_or(0)] = part.step->measure(processes, pids);
        if (const auto& meter = *meter_) measured.energy = meter->energy_of(part.meter_id);
    }
    for (auto& [id, found] : by_step) {
        auto& [by_node, pids] = found;
        measurements.steps.push_back(logical_.empty() ? by_node[0] : merge(by_node, launch_->job.placement.hosts));
        measurements.pids.push_back(std::move(pids));
    }
}

} // namespace stint::agent
