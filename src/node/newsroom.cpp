#include "node/newsroom.hpp"

#include <algorithm>

namespace stint::node {
namespace {

constexpr std::size_t news_bytes = 16U << 20U;

} // namespace

Newsroom::Newsroom(const Station& station, PostBox& box) : station_(&station), box_(&box) {
    if (!station.shares_work_dir()) outputs_.emplace(station.folder());
}

void Newsroom::add_step(TaskIndex member, Step step) {
    steps_changed_ = steps_changed_ || step.ended || step.usage.empty(); // it is not just measured again
    steps_[member][step.id] = std::move(step);
}

void Newsroom::add_profile(TaskIndex member, Profile profile) {
    auto& latest = profiles_[member][profile.host];
    latest = std::move(profile);
}

void Newsroom::follow(const Job& job) {
    auto& tails = streams_[job.task.value_or(0)];
    const auto output = station_->stand_in(job, &Streams::output);
    const auto error = station_->stand_in(job, &Streams::error);
    if (output) tails.output.emplace(*output);
    if (error && error != output) tails.error.emplace(*error);
}

bool Newsroom::gather(protocol::News& news, bool thorough) {
    auto room = news_bytes;
    for (auto& [member, tails] : streams_) {
        protocol::MemberNews item{.member = member};
        if (tails.output) item.output = tails.output->next(room, thorough).value_or(protocol::FilePiece{});
        if (tails.error) item.error = tails.error->next(room, thorough).value_or(protocol::FilePiece{});
        for (auto& [id, step] : std::exchange(steps_[member], {})) item.steps.push_back(std::move(step));
        for (auto& [host, profile] : std::exchange(profiles_[member], {})) item.profiles.push_back(std::move(profile));
        if (!item.output.bytes.empty() || !item.error.bytes.empty() || !item.steps.empty() || !item.profiles.empty())
            news.members.push_back(std::move(item));
    }
    if (outputs_) news.files = outputs_->next(room, thorough);
    for (auto& piece : std::exchange(files_, {})) news.files.push_back(std::move(piece));
    return room == 0;
}

Result<> Newsroom::publish(bool last, bool leaving) {
    const bool urgent = last || has_urgent_news();
    if (!urgent && os::tick() < next_gathering_) return {};
    const auto age = std::chrono::floor<Duration>(os::tick() - began_);
    next_gathering_ = os::tick() + std::clamp<Duration>(age / 30, station_->venue().shortest_poll, Seconds(10));
    if (!urgent && !steps_changed_ && !box_->has_room()) return {};

    protocol::News news;
    const bool some_end =
        last || std::ranges::any_of(urgent_, [](const auto& item) { return item.outcome.has_value(); });
    while (gather(news, some_end) && some_end) TRY(box_->post(std::exchange(news, {}), true));
    for (auto& item : std::exchange(urgent_, {})) {
        if (item.outcome) {
            streams_.erase(item.member);
            steps_.erase(item.member);
            profiles_.erase(item.member);
        }
        news.members.push_back(std::move(item));
    }
    news.leaving = leaving;
    if (!urgent && news.members.empty() && news.files.empty()) return {};
    return box_->post(std::move(news), std::exchange(steps_changed_, false) || urgent);
}

} // namespace stint::node
