#include "core/notification.hpp"

#include <algorithm>
#include <array>

namespace stint {
namespace {

struct OccasionName {
    Occasion occasion;
    std::string_view name;
    bool is_in_all = false;
    int percent = 0; // of the time limit
};

constexpr auto occasion_names = std::to_array<OccasionName>({
    {Occasion::Begin, "BEGIN", true},
    {Occasion::End, "END", true},
    {Occasion::Fail, "FAIL", true},
    {Occasion::Requeue, "REQUEUE", true},
    {Occasion::InvalidDependency, "INVALID_DEPEND", true},
    {Occasion::TimeLimit, "TIME_LIMIT"},
    {Occasion::TimeLimit50, "TIME_LIMIT_50", false, 50},
    {Occasion::TimeLimit80, "TIME_LIMIT_80", false, 80},
    {Occasion::TimeLimit90, "TIME_LIMIT_90", false, 90},
});

} // namespace

std::string_view name_of(Occasion occasion) {
    const auto* const found = std::ranges::find(occasion_names, occasion, &OccasionName::occasion);
    return found != occasion_names.end() ? found->name : "";
}

std::string Notification::key() const {
    return fmt("{}.{}.{}", to_string(job), is_of_array ? "array" : std::to_string(restarts), name_of(occasion));
}

Subscription::Subscription(std::string_view events) {
    const auto words = split_list(uppercase(events));
    if (std::ranges::contains(words, "NONE")) return;
    is_by_task_ = std::ranges::contains(words, "ARRAY_TASKS");
    for (const auto& known : occasion_names) {
        if (std::ranges::contains(words, known.name) || (known.is_in_all && std::ranges::contains(words, "ALL")))
            occasions_.insert(known.occasion);
    }
}

std::optional<Occasion> Subscription::for_end(State state) const {
    if (state == State::TimedOut && has(Occasion::TimeLimit)) return Occasion::TimeLimit;
    if (has_failed(state) && has(Occasion::Fail)) return Occasion::Fail;
    return has(Occasion::End) ? std::optional(Occasion::End) : std::nullopt;
}

std::vector<Occasion> Subscription::for_time_used(const Job& job, Instant now) const {
    std::vector<Occasion> reached;
    const auto& limit = job.spec.time_limit;
    for (const auto& known : occasion_names) {
        if (known.percent != 0 && has(known.occasion) && limit && job.run_time(now) * 100 >= *limit * known.percent)
            reached.push_back(known.occasion);
    }
    return reached;
}

bool Subscription::follows_time() const {
    return std::ranges::any_of(occasion_names,
                               [this](const auto& known) { return known.percent != 0 && has(known.occasion); });
}

} // namespace stint
