#include "engines/remote/lane.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

using std::chrono::milliseconds;

// With the surveys' own cost, these keep a thousand live jobs under five requests a second.
constexpr Duration news_cost_per_flight = milliseconds(2);
// Each piece of output is read, then removed. Fifty jobs that print can be heard once a second.
constexpr Duration output_cost = milliseconds(20);
constexpr int output_burst = 100;
constexpr auto printing_span = std::chrono::minutes(1);
constexpr auto pruning_period = std::chrono::days(1);
constexpr auto pruning_retry = std::chrono::minutes(10);

} // namespace

// Often just after something has happened, since more usually follows.
std::optional<Duration> Lane::news_period(Interest interest) const {
    if (flights_.size() == 0) return std::nullopt;
    const auto quiet = std::chrono::floor<Duration>(os::tick() - flights_.last_activity());
    const Seconds longest(os::tick() < flights_.last_output() + printing_span ? 1 : interest.is_followed ? 2 : 3);
    const auto by_activity = std::clamp<Duration>(quiet / 8, milliseconds(100), longest);
    return std::max<Duration>(by_activity, std::min<Duration>(news_cost_per_flight * flights_.size(), Seconds(5)));
}

std::optional<Duration> Lane::status_period(Interest interest) const {
    if (flights_.size() == 0 && !interest.lists_others) return std::nullopt;
    const auto quiet = std::chrono::floor<Duration>(os::tick() - flights_.last_activity());
    const auto by_activity =
        std::clamp<Duration>(quiet / 4, Seconds(flights_.size() == 0 ? 5 : 2), Seconds(interest.is_followed ? 5 : 30));
    return std::max(by_activity, survey_cost_);
}

void Lane::read_news(const std::shared_ptr<Carrier>& carrier) {
    const auto asked = os::tick();
    output_clock_ = std::max(output_clock_, asked - (output_cost * output_burst));
    const auto budget = static_cast<std::size_t>(std::max<std::int64_t>(0, (asked - output_clock_) / output_cost));
    threads_->run([carrier, cursors = flights_.cursors(), budget] { return gather_news(*carrier, cursors, budget); },
                  [this, asked](Result<Post> post) {
                      news_.end(logged(post));
                      if (!post) return;
                      const auto output =
                          std::ranges::count_if(post->letters, [](const auto& letter) { return !letter.name.urgent; });
                      output_clock_ = std::min(os::tick(), output_clock_ + (output_cost * output));
                      flights_.take(std::move(*post), asked);
                  });
}

void Lane::survey(const std::shared_ptr<Carrier>& carrier, Survey survey, Sequel sequel) {
    flights_.add_to(survey);
    threads_->run([carrier, survey = std::move(survey)] { return carrier->survey(survey); },
                  [this, sequel = std::move(sequel), began = os::tick()](Result<Findings> found) {
                      statuses_.end(logged(found));
                      if (!found) return;
                      survey_cost_ = found->cost;
                      flights_.take(*found, began);
                      if (sequel) sequel(std::move(found->sightings));
                  });
}

bool Lane::act(const std::shared_ptr<Carrier>& carrier, Interest interest) {
    flights_.act(carrier, news_, statuses_);
    if (news_.begin(news_period(interest))) read_news(carrier);
    return statuses_.begin(status_period(interest));
}

void Lane::prune(const std::shared_ptr<Carrier>& carrier, const std::function<Words()>& listings) {
    if (os::tick() < next_pruning_) return;
    next_pruning_ = os::tick() + pruning_period;
    if (!carrier->mailbox().index->exists()) return;
    projects::InUse in_use;
    flights_.add_to(in_use);
    for (auto& name : listings()) in_use.listings.insert(std::move(name));
    threads_->run(
        [carrier, in_use = std::move(in_use)] -> Result<> {
            return TRY(projects::is_in_use(*carrier->mailbox().index, carrier->files_key()))
                       ? projects::prune(*TRY(carrier->files()), in_use, os::now())
                       : Result<>();
        },
        [this](const Result<>& pruned) {
            if (!logged(pruned)) next_pruning_ = os::tick() + pruning_retry;
        });
}

void Lane::watch(os::Poller& poller, Interest interest) const {
    poller.wake_at(flights_.next_retry());
    poller.wake_at(news_.due(news_period(interest)));
    poller.wake_at(statuses_.due(status_period(interest)));
}

void Lane::forget_failures() {
    news_.forget_failure();
    statuses_.forget_failure();
    flights_.forget_failures();
}

} // namespace stint::engines::remote
