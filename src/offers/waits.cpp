#include "offers/waits.hpp"

#include <algorithm>
#include <set>

namespace stint::offers {
namespace {

using protocol::AwaitedOffer;
using Verdict = Dependency::Verdict;

// The last comes first, since it is the likeliest not to have ended.
std::vector<std::uint32_t> shares_with(const AwaitedOffer& offer, const TaskSet& tasks) {
    std::vector<std::uint32_t> shares;
    if (tasks.size() == offer.tasks.size()) {
        for (auto share = (tasks.size() + offer.tasks_per_share - 1) / offer.tasks_per_share; share > 0; --share)
            shares.push_back(share - 1);
        return shares;
    }
    for (const auto task : tasks.indices()) shares.push_back(offer.tasks.position(task) / offer.tasks_per_share);
    shares.erase(std::ranges::unique(shares).begin(), shares.end());
    std::ranges::reverse(shares);
    return shares;
}

// Absent if it will run again.
std::optional<bool> has_succeeded(const protocol::ShareJournal& journal, TaskIndex task) {
    const auto found = journal.tasks.find(task);
    const auto outcome = found == journal.tasks.end() ? std::nullopt : found->second.outcome;
    if (!outcome || outcome->cause == StopCause::Requeue || outcome->cause == StopCause::NodeFailure)
        return std::nullopt;
    return !outcome->cause && outcome->exit.ok();
}

class Evaluation {
public:
    explicit Evaluation(Progress& progress) : progress_(&progress) {}

    // `task` is given where each task waits for its counterpart.
    Result<Verdict> of_term(const Dependency& term, const protocol::Wait& wait, std::optional<TaskIndex> task) {
        using enum Dependency::Kind;
        const auto awaited = [&](const AwaitedOffer& offer) {
            return task ? offer.awaited.common(TaskSet::of({*task})) : offer.awaited;
        };
        for (const auto& offer : wait.offers) {
            for (const auto share : shares_with(offer, awaited(offer))) {
                if (!TRY(term.kind == Started ? progress_->is_claimed(offer.key, share)
                                              : progress_->has_ended(offer.key, share)))
                    return Verdict::Waiting;
            }
        }
        if (term.kind == Started) return Verdict::Met;
        bool has_failure = wait.has_failure && !task;
        for (const auto& offer : wait.offers) {
            const auto tasks = awaited(offer);
            for (const auto share : shares_with(offer, tasks)) {
                const auto* const journal = TRY(progress_->end_of(offer.key, share));
                if (offer.shares_folder) journals_.insert(journal);
                const auto own = offer.tasks.slice(share * offer.tasks_per_share, offer.tasks_per_share);
                for (const auto one : own.common(tasks).indices()) {
                    const auto succeeded = has_succeeded(*journal, one);
                    if (!succeeded) return Verdict::Waiting;
                    has_failure = has_failure || !*succeeded;
                }
            }
        }
        if (term.kind == Ended || term.kind == Singleton) return Verdict::Met;
        return has_failure == (term.kind == Failed) ? Verdict::Met : Verdict::Impossible;
    }

    // Each list follows those that it builds on.
    void add_files(Inherited& inherited) const {
        std::vector journals(journals_.begin(), journals_.end());
        std::ranges::sort(journals, {},
                          [](const auto* one) { return std::tie(one->changes.offer, one->changes.share); });
        const auto add = [&](const SavedChanges& changes) { add_changes(inherited.changes, changes); };
        for (const auto* journal : journals) {
            if (journal->folder.listed > inherited.folder.listed) inherited.folder = journal->folder;
            std::ranges::for_each(journal->inherited, add);
            add(journal->changes);
        }
    }

private:
    Progress* progress_;
    std::set<const protocol::ShareJournal*> journals_;
};

} // namespace

void add_changes(std::vector<SavedChanges>& all, const SavedChanges& changes) {
    const auto known = std::ranges::find_if(
        all, [&](const auto& one) { return one.share == changes.share && one.offer == changes.offer; });
    if (changes.list.empty() || (known != all.end() && known->serial >= changes.serial)) return;
    if (known != all.end()) all.erase(known);
    all.push_back(changes);
}

bool can_judge(const Dependency& term) {
    using enum Dependency::Kind;
    return std::ranges::contains(std::array{Started, Ended, Succeeded, Failed, SameTaskSucceeded, Singleton},
                                 term.kind) &&
           term.delay == Seconds{} && !term.exit_code && !term.count && !term.reversed;
}

Result<std::optional<Inherited>> judge(const protocol::Offer& offer, std::uint32_t share, Progress& progress) {
    const auto& packing = offer.packing;
    // This keeps an array's limit.
    if (share >= packing.shares_at_once && !TRY(progress.has_ended(offer.key, share - packing.shares_at_once)))
        return std::nullopt;
    Evaluation evaluation(progress);
    auto dependencies = offer.job.spec.dependencies;
    std::vector<std::size_t> paired;
    for (std::size_t at = 0; at < std::min(dependencies.terms.size(), offer.waits.size()); ++at) {
        auto& term = dependencies.terms[at];
        if (term.verdict != Verdict::Waiting) continue;
        if (term.pairs_tasks() && term.whole_array && offer.job.array) paired.push_back(at);
        else term.verdict = TRY(evaluation.of_term(term, offer.waits[at], std::nullopt));
    }
    const auto tasks = protocol::tasks_of_share(offer.job, packing, share);
    std::vector<TaskIndex> skipped;
    for (const auto task : paired.empty() ? std::vector{tasks.front()} : tasks.indices()) {
        for (const auto at : paired)
            dependencies.terms[at].verdict = TRY(evaluation.of_term(dependencies.terms[at], offer.waits[at], task));
        const auto verdict = dependencies.verdict();
        if (verdict == Verdict::Waiting || (verdict == Verdict::Impossible && paired.empty())) return std::nullopt;
        if (verdict == Verdict::Impossible) skipped.push_back(task);
    }
    if (skipped.size() == tasks.size()) return std::nullopt;
    Inherited inherited{.skipped = TaskSet::of(std::move(skipped))};
    evaluation.add_files(inherited);
    return inherited;
}

} // namespace stint::offers
