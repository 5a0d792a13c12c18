#include "node/cluster_view.hpp"

#include "core/lifecycle.hpp"
#include "os/requests.hpp"
#include "os/thread_pool.hpp"

#include <ranges>

namespace stint::node {
namespace {

using Known = ClusterView::Known;

// One for each task of which something is known, and one for all the rest.
std::vector<Job> jobs_in(const Known& offer) {
    std::map<TaskIndex, protocol::ShareJournal::Entry> entries;
    for (const auto& [share, journal] : offer.journals) {
        std::ranges::copy_if(journal.tasks, std::inserter(entries, entries.end()),
                             [](const auto& task) { return task.second.start || task.second.outcome; });
    }
    for (const auto task : offer.cancelled)
        entries.try_emplace(
            task, protocol::ShareJournal::Entry{.outcome = Outcome{.cause = StopCause::Cancelled, .ended = os::now()}});
    std::vector<Job> jobs;
    for (const auto& [task, entry] : entries) {
        auto job = protocol::task_of(offer.job, task);
        const auto start = entry.start.value_or(protocol::TaskStart{.time = entry.outcome.value_or(Outcome{}).ended});
        job = advance(job, event::Start{start.placement}, start.time).value_or(job);
        if (entry.outcome) job = advance(job, event::End{*entry.outcome}, os::now()).value_or(job);
        jobs.push_back(advance(job, event::Restart{}, os::now()).value_or(job)); // if it was requeued
    }
    const auto rest =
        protocol::tasks_of(offer.job).without(TaskSet::of(entries | std::views::keys | std::ranges::to<std::vector>()));
    if (rest.empty()) return jobs;
    auto& waiting = jobs.emplace_back(offer.job);
    if (!waiting.folded.empty()) {
        waiting.folded = rest;
        waiting.id = waiting.handover.id_of(rest.back());
    }
    waiting.reason = obstacle(waiting, os::now());
    if (waiting.reason == Reason::None) waiting.reason = Reason::Resources;
    return jobs;
}

// Those of its tasks that `ref` names.
TaskSet tasks_named(const Known& offer, const JobRef& ref) {
    const auto& job = offer.job;
    const auto all = protocol::tasks_of(job);
    if (ref.id == job.array_id) return ref.tasks.empty() || !job.array ? all : all.common(ref.tasks);
    if (job.folded.empty()) return ref.id == job.id ? all : TaskSet{};
    if (ref.id == job.handover.last_id) return TaskSet::of({all.back()});
    const auto place = std::to_underlying(ref.id) - std::to_underlying(job.handover.first_id);
    return place < all.size() - 1 ? all.slice(place, 1) : TaskSet{};
}

} // namespace

ClusterView::ClusterView(const Context& context)
    : context_(&context), queue_(*context.store, context.mail(), context.offer.key.queue) {
    add_submitted(context.offer, context.manifest.keep_warm.has_value());
}

void ClusterView::add_submitted(const protocol::Offer& offer, bool is_offered) {
    offers_[offer.key.name] = {
        .key = offer.key, .job = offer.job, .packing = offer.packing, .is_offered = is_offered, .is_kept = true};
}

void ClusterView::add_result(const protocol::ChildResult& result) {
    const auto& name = result.job.handover.name;
    auto& offer = offers_.try_emplace(name, Known{.key = {name}, .job = result.job, .is_offered = false}).first->second;
    offer.is_kept = true;
    if (!offer.ended.contains(result.journal.changes.share))
        offer.journals[result.journal.changes.share] = result.journal;
}

Result<> ClusterView::refresh() {
    queue_.expire();
    TRY(queue_.refresh());
    TRY(queue_.read(queue_.entries()));
    std::set<std::string> listed;
    std::vector<std::tuple<Known*, std::uint32_t, bool>> unread;
    for (const auto* entry : queue_.entries()) {
        if (!entry->offer) continue;
        auto& offer = offers_.try_emplace(entry->key.name, Known{entry->key, entry->offer->job, entry->offer->packing})
                          .first->second;
        listed.insert(entry->key.name);
        for (const auto share : entry->marks.claimed) {
            if (!offer.ended.contains(share)) unread.emplace_back(&offer, share, entry->marks.ended.contains(share));
        }
    }
    const auto& own = context_->offer.key;
    if (listed.insert(own.name).second) unread.emplace_back(&offers_.at(own.name), context_->assignment.share, false);
    std::vector<std::optional<protocol::ShareJournal>> journals(unread.size());
    TRY(os::request_each(unread.size(), [&](std::size_t at) -> Result<> {
        const auto& [offer, share, has_ended] = unread[at];
        journals[at] =
            TRY(read_mail<protocol::ShareJournal>(*context_->store, context_->mail().journal(offer->key.name, share)));
        return {};
    }));
    for (auto&& [wanted, journal] : std::views::zip(unread, journals)) {
        const auto& [offer, share, has_ended] = wanted;
        if (journal) offer->journals[share] = std::move(*journal);
        if (has_ended) offer->ended.insert(share);
    }
    for (auto& [name, offer] : offers_) offer.is_offered = offer.is_offered && listed.contains(name);
    // The controller offers a job anew when it has taken it back.
    std::map<JobId, Instant> newest;
    for (const auto& [name, offer] : offers_)
        newest[offer.job.id] = std::max(newest[offer.job.id], protocol::time_of_offer(name));
    std::erase_if(offers_, [&](const auto& entry) {
        const auto& [name, offer] = entry;
        return !listed.contains(name) &&
               (!offer.is_kept || (offer.journals.empty() && protocol::time_of_offer(name) < newest[offer.job.id]));
    });
    return {};
}

std::vector<Job> ClusterView::jobs() const {
    std::map<JobId, Job> by_id;
    for (const auto& [name, offer] : offers_) {
        for (auto& job : jobs_in(offer)) {
            const auto known = by_id.find(job.id);
            if (known == by_id.end() ||
                std::pair(known->second.restarts, known->second.started) < std::pair(job.restarts, job.started))
                by_id.insert_or_assign(job.id, std::move(job));
        }
    }
    return by_id | std::views::values | std::ranges::to<std::vector>();
}

std::optional<std::vector<protocol::Wait>> ClusterView::waits_of(Job& job) const {
    std::vector<protocol::Wait> waits;
    for (auto& term : job.spec.dependencies.terms) {
        if (!offers::can_judge(term) || (term.pairs_tasks() && job.array && job.array->throttle != 0))
            return std::nullopt;
        const bool is_singleton = term.kind == Dependency::Kind::Singleton;
        auto& wait = waits.emplace_back();
        std::uint64_t missing = is_singleton ? 0 : 1;
        const auto named = term.task.transform([](TaskIndex task) { return TaskSet::of({task}); }).value_or(TaskSet{});
        for (const auto& [name, offer] : offers_) {
            const auto tasks = is_singleton
                                   ? (offer.job.spec.name == job.spec.name ? protocol::tasks_of(offer.job) : TaskSet{})
                                   : tasks_named(offer, {term.job, named});
            if (tasks.empty()) continue;
            if (!offer.is_offered || offer.job.spec.copied_folder() != job.spec.copied_folder()) return std::nullopt;
            term.whole_array = !is_singleton && !term.task && offer.job.array && offer.job.array_id == term.job;
            // Part of an array may have ended, or be in an offer that only the controller knows.
            missing = term.whole_array ? offer.job.array.value_or(ArrayShape{}).count - tasks.size() : 0;
            wait.offers.push_back({offer.key, protocol::tasks_of(offer.job), offer.packing.tasks_per_share, tasks,
                                   job.spec.cloud.mover == DataMover::Sync});
        }
        if (missing != 0) return std::nullopt;
    }
    return waits;
}

Result<> ClusterView::cancel(const JobRef& ref) {
    for (auto& [name, offer] : offers_) {
        protocol::Orders orders{.is_from_node = true};
        for (const auto task : tasks_named(offer, ref).indices()) {
            offer.cancelled.insert(task);
            orders.directives[task] = {.time_limit = offer.job.spec.time_limit, .stop = StopCause::Cancelled};
        }
        if (orders.directives.empty() || !offer.is_offered) continue;
        const auto folder = context_->mail().offer(name);
        for (orders.number = 1; !TRY(os::claim(*context_->store, protocol::MailPaths::orders_in(folder, orders.number),
                                               protocol::encode(orders)));)
            ++orders.number;
    }
    return {};
}

} // namespace stint::node
