#include "node/newsroom.hpp"

#include <algorithm>

namespace stint::node {
namespace {

constexpr std::size_t news_bytes = 16U << 20U;
// Output waits this long for the files that were written before it, so "saved" in a log usually means stored.
constexpr auto files_patience = Seconds(1);

} // namespace

void Newsroom::add_step(TaskIndex member, Step step) {
    steps_changed_ = steps_changed_ || step.ended || step.usage.empty(); // it is not just measured again
    members_[member].steps[step.id] = std::move(step);
}

void Newsroom::add_profile(TaskIndex member, Profile profile) {
    auto& latest = members_[member].profiles[profile.host];
    latest = std::move(profile);
}

void Newsroom::add_warnings(TaskIndex member, const Words& warnings) {
    if (!warnings.empty()) std::ranges::copy(warnings, std::back_inserter(members_[member].warnings));
}

void Newsroom::follow(const Job& job) {
    auto& member = members_[job.task.value_or(0)];
    const auto output = station_->stand_in(job, &Streams::output);
    const auto error = station_->stand_in(job, &Streams::error);
    if (output) member.output.emplace(*output);
    if (error && error != output) member.error.emplace(*error);
    member.reruns = job.restarts - station_->manifest().job.restarts;
}

bool Newsroom::gather(bool thorough) {
    auto room = news_bytes;
    for (auto& [index, member] : members_) {
        protocol::MemberNews item{.member = index, .reruns = member.reruns};
        if (member.output) item.output = member.output->next(room, thorough);
        if (member.error) item.error = member.error->next(room, thorough);
        if (room != 0) item.warnings = std::exchange(member.warnings, {});
        for (auto& [id, step] : std::exchange(member.steps, {})) item.steps.push_back(std::move(step));
        for (auto& [host, profile] : std::exchange(member.profiles, {})) item.profiles.push_back(std::move(profile));
        if (!item.output.is_empty() || !item.error.is_empty() || !item.steps.empty() || !item.profiles.empty() ||
            !item.warnings.empty())
            draft_.members.push_back(std::move(item));
    }
    return room == 0;
}

void Newsroom::post(bool urgent) {
    draft_.changes = std::exchange(changes_, {});
    draft_waits_until_.reset();
    box_->post(std::exchange(draft_, {}), std::exchange(steps_changed_, false) || urgent);
}

bool Newsroom::publish_urgent(bool last, bool leaving) {
    const bool some_end =
        last || std::ranges::any_of(urgent_, [](const auto& item) { return item.outcome.has_value(); });
    if (gather(some_end) && some_end) {
        post(true);
        return false;
    }
    for (auto& item : std::exchange(urgent_, {})) {
        if (const auto ended = item.outcome ? members_.extract(item.member) : decltype(members_)::node_type()) {
            const auto& member = ended.mapped();
            item.output.is_removed = member.output && member.output->was_removed();
            item.error.is_removed = member.error && member.error->was_removed();
            item.reruns = member.reruns;
        }
        draft_.members.push_back(std::move(item));
    }
    draft_.leaving = leaving;
    post(true);
    return true;
}

bool Newsroom::publish(bool last, bool leaving) {
    if (last || has_urgent_news()) return publish_urgent(last, leaving);
    const auto now = os::tick();
    if (!draft_waits_until_) {
        if (now < next_gathering_) return true;
        next_gathering_ = now + std::min<Duration>(station_->venue().poll_period(), Seconds(1));
        if (!steps_changed_ && !box_->has_room()) return true;
        if (gather(false)) next_gathering_ = now;
        if (!draft_.members.empty() && files_->save_early()) draft_waits_until_ = now + files_patience;
    }
    if (draft_waits_until_ > now && files_->is_saving()) return true;
    if (!draft_.members.empty() || !changes_.empty()) post(false);
    return true;
}

void Newsroom::watch(os::Poller& poller) const {
    if (box_->outgoing().is_idle()) poller.wake_at(draft_waits_until_.value_or(next_gathering_));
}

} // namespace stint::node
