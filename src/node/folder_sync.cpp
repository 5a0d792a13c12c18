#include "node/folder_sync.hpp"

#include <algorithm>

namespace stint::node {
namespace {

// A look that finds nothing is followed by a rest this many times as long, so a large folder costs the job little CPU.
constexpr int rest_factor = 10;

bool may_pass(const Error& error) { return error.fault != Fault::System && error.fault != Fault::Missing; }

} // namespace

template <class Value>
void FolderSync::try_once(std::string what, std::function<Result<Value>()> work, std::function<void(Value)> done) {
    if (dir_ == nullptr) return done({});
    queue_.add(
        [work = std::move(work)] -> Result<Result<Value>> {
            auto result = work();
            if (!result && may_pass(result.error())) return std::unexpected(result.error());
            return Result<Result<Value>>(std::in_place, std::move(result));
        },
        [this, what = std::move(what), done = std::move(done)](const Result<Value>& result) {
            if (!result && said_.insert(what).second) on_saved_({changes_, {fmt("{}: {}", what, result.error().what)}});
            done(result.value_or(Value{}));
        });
}

void FolderSync::save(WorkDir::Moment moment, OnSaved done) {
    if (dir_ == nullptr) return done({});
    if (moment == WorkDir::Moment::Last) next_save_ = next_addition_ = std::nullopt;
    queue_.add([dir = dir_, moment] { return dir->save(moment); },
               [this, done = std::move(done)](const Saved& saved) {
                   changes_ = saved.changes;
                   on_saved_(saved);
                   done(saved);
               });
}

void FolderSync::save_by_the_way() {
    is_saving_ = true;
    save(WorkDir::Moment::Running, [this, began = os::tick(), before = changes_](const Saved& saved) {
        is_saving_ = false;
        const auto now = os::tick();
        rested_ = now + std::min<os::Tick::duration>((now - began) * (saved.changes == before ? rest_factor : 1),
                                                     Seconds(60));
        if (next_save_) next_save_ = std::max(rested_, now + (context_->poll_period() * 2));
    });
}

bool FolderSync::save_early() {
    if (dir_ != nullptr && next_save_ && queue_.is_idle() && os::tick() >= rested_) save_by_the_way();
    return is_saving_;
}

void FolderSync::share(std::function<void(const std::string&)> done) {
    save(WorkDir::Moment::Running, [](const Saved&) {});
    try_once<std::string>(
        "the other nodes do not get this one's files", [dir = dir_] { return dir->share(); }, std::move(done));
}

void FolderSync::merge(const std::string& node, const std::string& changes, std::function<void(std::uint64_t)> done) {
    try_once<std::uint64_t>(
        fmt("the files of {} are lost", node), [dir = dir_, node, changes] { return dir->merge(node, changes); },
        std::move(done));
}

void FolderSync::follow(const protocol::SharedFolder& folder, std::function<void()> done) {
    try_once<bool>(
        "a node does not get the first node's files",
        [dir = dir_, folder] { return dir->follow(folder.listing, folder.merged).transform([] { return true; }); },
        [done = std::move(done)](bool) { done(); });
}

void FolderSync::take_results(const SavedChanges& changes, std::function<void()> done) {
    try_once<bool>(
        "the results of a job that this one submitted do not reach it",
        [dir = dir_, changes] { return dir->take_results(changes).transform([] { return true; }); },
        [done = std::move(done)](bool) { done(); });
}

void FolderSync::after_all(std::function<void()> done) {
    try_once<bool>("", [] { return true; }, [done = std::move(done)](bool) { done(); });
}

void FolderSync::act() {
    queue_.act();
    const auto is_due = [&](std::optional<os::Tick> time) {
        return dir_ != nullptr && queue_.is_idle() && time && *time <= os::tick();
    };
    // Whichever has waited longer, so that neither keeps the other out.
    if (is_due(next_save_) && next_save_ <= next_addition_) save_by_the_way();
    if (!is_due(next_addition_)) return;
    try_once<bool>(
        "new files do not reach the job",
        [dir = dir_] { return dir->take_additions(true).transform([] { return true; }); },
        [this](bool) {
            if (next_addition_) next_addition_ = os::tick() + context_->poll_period();
        });
}

void FolderSync::watch(os::Poller& poller) const {
    queue_.watch(poller);
    if (dir_ == nullptr || !queue_.is_idle()) return;
    poller.wake_at(next_save_);
    poller.wake_at(next_addition_);
}

} // namespace stint::node
