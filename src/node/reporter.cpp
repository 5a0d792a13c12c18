#include "node/reporter.hpp"

#include <algorithm>

namespace stint::node {
namespace {

constexpr std::size_t report_bytes = 16U << 20U;
// Output waits this long for the files that were written before it, so "saved" in a log usually means stored.
constexpr auto files_patience = Seconds(1);

} // namespace

void Reporter::add_step(TaskIndex index, Step step) {
    steps_changed_ = steps_changed_ || step.ended || step.usage.empty(); // it is not just measured again
    tasks_[index].steps[step.id] = std::move(step);
}

void Reporter::add_profile(TaskIndex index, Profile profile) {
    auto& latest = tasks_[index].profiles[profile.host];
    latest = std::move(profile);
}

void Reporter::add_warnings(TaskIndex index, const Words& warnings) {
    if (!warnings.empty()) std::ranges::copy(warnings, std::back_inserter(tasks_[index].warnings));
}

void Reporter::add_changes(protocol::ChangeList list) {
    // Jobs may be waiting for one that is built on, and it must not give way to a later one.
    if (changes_ && changes_->is_built_on && changes_->name != list.name) post(true);
    if (changes_) add_all(list.after, changes_->after);
    list.is_built_on = list.is_built_on || (changes_ && changes_->is_built_on);
    changes_ = std::move(list);
}

void Reporter::follow(const Job& job) {
    auto& task = tasks_[job.task.value_or(0)];
    const auto output = setup_->stand_in(job, &Streams::output);
    const auto error = setup_->stand_in(job, &Streams::error);
    if (output) task.output.emplace(*output);
    if (error && error != output) task.error.emplace(*error);
    task.reruns = job.restarts - setup_->offer().job.restarts;
}

bool Reporter::gather(bool thorough) {
    auto room = report_bytes;
    for (auto& [index, task] : tasks_) {
        protocol::TaskReport item{.task = index, .reruns = task.reruns};
        if (task.output) item.output = task.output->next(room, thorough);
        if (task.error) item.error = task.error->next(room, thorough);
        if (room != 0) item.warnings = std::exchange(task.warnings, {});
        for (auto& [id, step] : std::exchange(task.steps, {})) item.steps.push_back(std::move(step));
        for (auto& [host, profile] : std::exchange(task.profiles, {})) item.profiles.push_back(std::move(profile));
        if (!item.output.is_empty() || !item.error.is_empty() || !item.steps.empty() || !item.profiles.empty() ||
            !item.warnings.empty())
            draft_.tasks.push_back(std::move(item));
    }
    return room == 0;
}

void Reporter::post(bool urgent) {
    draft_.changes = std::exchange(changes_, {});
    draft_waits_until_.reset();
    link_->post(std::exchange(draft_, {}), std::exchange(steps_changed_, false) || urgent);
}

bool Reporter::publish_last_output() {
    if (std::ranges::none_of(urgent_, [](const auto& item) { return item.outcome.has_value(); })) return true;
    const bool is_full = gather(true);
    const auto has_text = [](const protocol::TaskReport& item) {
        return !item.output.is_empty() || !item.error.is_empty() || !item.warnings.empty();
    };
    // With no list of changes, which must not be heard of before the journal has it.
    if (std::ranges::any_of(draft_.tasks, has_text)) link_->post(std::exchange(draft_, {}), true);
    return !is_full;
}

bool Reporter::publish_urgent(bool last, bool is_final) {
    const bool some_end =
        last || std::ranges::any_of(urgent_, [](const auto& item) { return item.outcome.has_value(); });
    if (gather(some_end) && some_end) {
        post(true);
        return false;
    }
    for (auto& item : std::exchange(urgent_, {})) {
        if (const auto ended = item.outcome ? tasks_.extract(item.task) : decltype(tasks_)::node_type()) {
            const auto& task = ended.mapped();
            item.output.is_removed = task.output && task.output->was_removed();
            item.error.is_removed = task.error && task.error->was_removed();
            item.reruns = task.reruns;
        }
        draft_.tasks.push_back(std::move(item));
    }
    draft_.is_last = is_final;
    post(true);
    return true;
}

bool Reporter::publish(bool last, bool is_final) {
    if (last || has_urgent_reports() || (changes_ && changes_->is_built_on)) return publish_urgent(last, is_final);
    const auto now = os::tick();
    if (!draft_waits_until_) {
        if (now < next_gathering_) return true;
        next_gathering_ = now + std::min<Duration>(setup_->context().poll_period(), Seconds(1));
        if (!steps_changed_ && !link_->has_room()) return true;
        if (gather(false)) next_gathering_ = now;
        if (!draft_.tasks.empty() && files_->save_early()) draft_waits_until_ = now + files_patience;
    }
    if (draft_waits_until_ > now && files_->is_saving()) return true;
    if (!draft_.tasks.empty() || changes_) post(false);
    return true;
}

void Reporter::watch(os::Poller& poller) const {
    if (link_->outgoing().is_idle()) poller.wake_at(draft_waits_until_.value_or(next_gathering_));
}

} // namespace stint::node
