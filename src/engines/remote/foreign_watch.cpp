#include "engines/remote/foreign_watch.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

// Clocks differ, and a run reaches history a little after it is created.
constexpr auto history_overlap = std::chrono::minutes(10);

State state_of(Phase phase) {
    switch (phase) {
    case Phase::Waiting: return State::Pending;
    case Phase::Running: return State::Running;
    case Phase::Completed: return State::Completed;
    case Phase::Failed: return State::Failed;
    default: return State::Cancelled;
    }
}

// A name from elsewhere must not be able to steer a terminal, or break a listing's lines.
std::string printable(std::string text) {
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == '\x7F'; }, '?');
    return text;
}

ForeignReport foreign_report(const protocol::Site& site, const ServiceJob& run) {
    const auto partition = std::ranges::find(site.partitions, run.compute, &Partition::name);
    const auto cpus = partition == site.partitions.end() ? 1 : partition->machine.cpus;
    return {{.spec = {.name = printable(run.title.empty() ? run.name : run.title),
                      .cluster = site.cluster,
                      .partition = printable(run.compute),
                      .resources = {.nodes = run.nodes, .cpus_per_task = cpus, .exclusive = true},
                      .requeue = Requeue::Never,
                      .cloud = {.workspace = site.workspace,
                                .identity = site.identity,
                                .foreign_user = printable(run.user.empty() ? "unknown" : run.user),
                                .service = site.address.service}},
             .submitted = run.created.value_or(os::now()),
             .handover = {.name = run.name}},
            {state_of(run.phase), run.started, run.ended, printable(run.remark)},
            run.phase == Phase::Missing};
}

} // namespace

void ForeignWatch::follow(const std::string& name, bool cancel) {
    auto& followed = followed_[name];
    followed = {cancel, cancel && followed.asked};
}

bool ForeignWatch::knows(os::Tick statuses, std::optional<Instant> history_from) {
    const bool lacks_history =
        history_from && (history_from < site_->history_from.value_or(Instant::max()) || polled_history_ < statuses);
    if (lacks_history) history_wanted_ = std::min(history_wanted_.value_or(Instant::max()), *history_from);
    return !lacks_history && polled_all_ >= statuses;
}

void ForeignWatch::take(std::vector<ServiceJob> jobs) {
    std::erase_if(jobs, [&](const ServiceJob& run) {
        const bool is_too_old = is_final(run.phase) && run.ended < site_->history_from && !followed_.contains(run.name);
        return is_too_old || run.is_container || run.name.starts_with(own_prefix_) ||
               run.parent.starts_with(own_prefix_);
    });
    std::ranges::stable_sort(jobs, {}, &ServiceJob::created);
    for (const auto& run : jobs) reports_.push_back(foreign_report(*site_, run));
}

void ForeignWatch::poll(Driver& driver, const SharedBackend& backend, bool all) {
    Poll poll;
    if (all) {
        for (const auto& partition : site_->partitions) {
            if (traits_of(partition.service).has_workspace) poll.computes.push_back(partition.name);
        }
        for (const auto& [name, followed] : followed_) poll.others.push_back(name);
    }
    const auto from = all ? std::exchange(history_wanted_, std::nullopt) : std::nullopt;
    if (from)
        poll.since = from >= site_->history_from.value_or(Instant::max())
                         ? site_->history_to - history_overlap
                         : *from - traits_of(site_->address.service).longest_job.value_or(Seconds{});
    driver.poll(backend, std::move(poll),
                [this, all, from, began = os::tick(), date = os::now()](std::vector<ServiceJob> jobs) {
                    if (all) polled_all_ = began;
                    if (from) {
                        site_->history_from = std::min(site_->history_from.value_or(*from), *from);
                        site_->history_to = date;
                        polled_history_ = began;
                        on_change_();
                    }
                    take(std::move(jobs));
                });
}

void ForeignWatch::cancel_wanted(const SharedBackend& backend, const std::function<void()>& on_answer) {
    for (auto& [name, followed] : followed_) {
        if (!followed.cancel || std::exchange(followed.asked, true)) continue;
        threads_->run([backend, name] { return backend->give_back({.name = name}); },
                      [this, name, on_answer](const Result<>& cancelled) {
                          if (!cancelled)
                              reports_.push_back({.job = {.spec = {.cloud = {.workspace = site_->workspace}},
                                                          .handover = {.name = name}},
                                                  .refusal = cancelled.error()});
                          on_answer();
                      });
    }
}

} // namespace stint::engines::remote
