#include "usage/sync.hpp"

#include "azure/computes.hpp"
#include "azure/json.hpp"
#include "os/host.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <malloc.h>
#include <ranges>
#include <thread>

namespace stint::usage {
namespace {

// More would be throttled sooner, and each holds a page of some megabytes.
constexpr std::size_t most_readers = 12;
// When so many requests in a row have failed, after their own retries, the rest would too.
constexpr std::size_t most_failures = 2 * most_readers;
// A run may be listed some time after it was created, and after others that were created later.
constexpr auto listing_lag = std::chrono::minutes(10);
constexpr std::size_t names_at_once = 100;
constexpr int page_room = 8 << 20;

std::string about_experiments(const Words& names, std::string_view what) {
    return fmt("the experiment{} {}: {}", names.size() == 1 ? "" : "s", join(names, ", "), what);
}

// What it used is counted up to when it was last seen.
PastRun as_deleted(PastRun run) {
    run.phase = azure::Phase::Missing;
    run.status = "Deleted";
    return run;
}

class Sync {
public:
    Sync(azure::Workspace& workspace, Store& store, const SyncOptions& options)
        : workspace_(&workspace), history_(workspace), store_(&store), options_(&options) {}

    Result<Words> run() {
        TRY(store_->begin_sync(TRY(history_.experiments()), began_));
        for (auto& experiment : TRY(store_->experiments())) {
            if (options_->reads_all) experiment.known_until.reset();
            if (experiment.is_deleted) TRY(close_deleted(std::move(experiment)));
            else waiting_.push_back({std::move(experiment)});
        }
        progress_.experiments = waiting_.size();
        options_->on_progress(progress_);
        {
            std::vector<std::jthread> readers(std::min(most_readers, progress_.experiments));
            for (auto& reader : readers) reader = std::jthread([this] { work(); });
        }
        TRY(store_health_);
        for (const auto& task : waiting_) unread_[last_failure_].push_back(task.stored.experiment.name);
        Words problems;
        for (auto& [why, names] : unread_) {
            std::ranges::sort(names);
            problems.push_back(about_experiments(names, why));
        }
        return problems;
    }

private:
    struct Task {
        StoredExperiment stored;
        bool has_failed = false; // since it last got anywhere
    };

    void work() {
        std::unique_lock lock(mutex_);
        while (!waiting_.empty() && store_health_ && failures_ < most_failures) {
            auto task = std::move(waiting_.front());
            waiting_.pop_front();
            const auto before = task.stored.known_until;
            lock.unlock();
            const auto done = os::guarded([&] { return read(task.stored); });
            lock.lock();
            if (task.stored.known_until > before) task.has_failed = false;
            if (!done) note_failure(std::move(task), done.error());
        }
    }

    void note_failure(Task task, const Error& error) {
        const bool may_pass = error.fault == Fault::Unreachable || error.fault == Fault::NeedsLogin;
        if (may_pass) {
            ++failures_;
            last_failure_ = error.what;
        }
        if (may_pass && !std::exchange(task.has_failed, true)) waiting_.push_back(std::move(task));
        else unread_[error.what].push_back(task.stored.experiment.name);
    }

    // The unfinished go first: a sweep that is seen to have ended then has all its trials.
    Result<> read(StoredExperiment& stored) {
        auto refreshed = read_unfinished(stored);
        if (!refreshed && refreshed.error().fault == Fault::Unreachable) return refreshed;
        TRY(read_new(stored));
        TRY(refreshed);
        stored.is_due = false;
        return save(stored, {});
    }

    Result<> read_unfinished(const StoredExperiment& stored) {
        std::unique_lock lock(mutex_);
        auto unfinished = TRY(store_->unfinished_runs(stored));
        lock.unlock();
        std::erase_if(unfinished,
                      [&](const PastRun& run) { return stored.known_until && run.created >= stored.known_until; });
        for (const auto batch : unfinished | std::views::chunk(names_at_once)) {
            Words names;
            for (const auto& run : batch) names.push_back(run.name);
            auto runs = TRY(history_.runs_named(stored.experiment, names));
            for (const auto& run : batch) {
                if (std::ranges::contains(runs, run.name, &PastRun::name)) continue;
                if (TRY(workspace_->run(run.name)).phase != azure::Phase::Missing)
                    return fail(Fault::Refused, fmt("Azure did not give the run {}", run.name));
                runs.push_back(as_deleted(run));
            }
            TRY(save(stored, runs));
        }
        return {};
    }

    // While runs come in order, each page moves the mark from which an interrupted sync goes on.
    Result<> read_new(StoredExperiment& stored) {
        const auto since = stored.known_until;
        const auto settled = [&](Instant time) {
            return std::max(since,
                            std::optional<Instant>(std::chrono::floor<Seconds>(std::min(time, began_ - listing_lag))));
        };
        std::optional<Instant> newest;
        bool is_in_order = true;
        TRY(history_.visit_runs(stored.experiment, since, [&](std::vector<PastRun>& runs) {
            for (const auto& run : runs) {
                is_in_order = is_in_order && run.created >= newest;
                newest = std::max(newest, run.created);
            }
            stored.known_until = is_in_order && newest ? settled(*newest) : since;
            std::ranges::sort(runs, {}, &PastRun::name); // as the store keeps them
            return save(stored, runs);
        }));
        // Azure's own times set the mark, so a clock that is ahead of Azure's loses nothing.
        if (newest) stored.known_until = settled(*newest + Seconds(1));
        return {};
    }

    Result<> close_deleted(StoredExperiment stored) {
        auto runs = TRY(store_->unfinished_runs(stored));
        if (runs.empty() && !stored.is_due) return {};
        std::ranges::transform(runs, runs.begin(), as_deleted);
        stored.is_due = false;
        return store_->save(stored, runs);
    }

    Result<> save(const StoredExperiment& stored, std::span<const PastRun> runs) {
        const std::scoped_lock lock(mutex_);
        if (store_health_) store_health_ = store_->save(stored, runs);
        failures_ = 0;
        progress_.runs_read += runs.size();
        if (!stored.is_due) ++progress_.experiments_read;
        options_->on_progress(progress_);
        return store_health_;
    }

    azure::Workspace* workspace_;
    azure::History history_;
    Store* store_;
    const SyncOptions* options_;
    Instant began_ = os::now();

    std::mutex mutex_; // for the store, and for what follows
    std::deque<Task> waiting_;
    std::map<std::string, Words> unread_; // by the reason
    std::size_t failures_ = 0;
    std::string last_failure_;
    Result<> store_health_;
    Progress progress_;
};

// Without the prices, the sizes are still worth keeping.
Words update_catalog(azure::Workspace& workspace, Catalog& catalog) {
    catalog.region = workspace.location();
    const auto computes = azure::Computes(workspace).list();
    if (!computes) return {"the computes: " + computes.error().what};
    const auto sizes = workspace.sizes(workspace.location());
    catalog.update(*computes, sizes ? **sizes : azure::Json(), os::now());
    if (!sizes) return {"the list prices: " + sizes.error().what};
    if ((*sizes)->is_null() && catalog.sizes.empty()) return {"the list prices: Azure refused to list its VM sizes"};
    return {};
}

} // namespace

Result<Words> sync(azure::Workspace& workspace, Store& store, const SyncOptions& options) {
    // Or else the kernel takes back, and clears again, the memory of every page of runs.
    mallopt(M_MMAP_THRESHOLD, page_room);
    mallopt(M_TRIM_THRESHOLD, 2 * page_room);
    auto catalog = TRY(store.catalog());
    auto updated = std::async(std::launch::async, [&] { return update_catalog(workspace, catalog); });
    auto problems = Sync(workspace, store, options).run();
    const auto more = updated.get();
    TRY(store.save_catalog(catalog));
    if (problems && options.needs_prices) problems->insert(problems->end(), more.begin(), more.end());
    return problems;
}

Result<Words> unread_experiments(Store& store) {
    Words names;
    for (const auto& stored : TRY(store.experiments())) {
        if (stored.is_due) names.push_back(stored.experiment.name);
    }
    if (names.empty()) return names;
    return Words{about_experiments(names, "the last sync did not get to the end")};
}

} // namespace stint::usage
