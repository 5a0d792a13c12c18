#include "node/children.hpp"

#include "node/queue_view.hpp"
#include "os/files.hpp"
#include "os/requests.hpp"
#include "os/thread_pool.hpp"

namespace stint::node {
namespace {

// Larger output is only at home.
constexpr std::size_t stream_bytes = 1U << 20U;

using Results = std::vector<protocol::ChildResult>;

Result<Results> read_results(const Context& context, std::set<std::string>& read) {
    auto listed = TRY(context.store->list(context.mail().children(context.offer.key.name, context.assignment.share)));
    std::erase_if(listed, [&](const os::Stored& blob) { return read.contains(blob.name); });
    std::ranges::sort(listed, {}, &os::Stored::name);
    Results results(listed.size());
    TRY(os::request_each(listed.size(), [&](std::size_t at) -> Result<> {
        results[at] = protocol::decode<protocol::ChildResult>(TRY(context.store->get(listed[at].name)))
                          .value_or(protocol::ChildResult{});
        return {};
    }));
    for (auto& blob : listed) read.insert(std::move(blob.name));
    std::erase_if(results, [](const auto& result) { return !result.job.is_sent(); });
    return results;
}

} // namespace

protocol::ChildResult result_for_parent(const Job& job, protocol::ShareJournal journal, const Environment& streams) {
    protocol::ChildResult result{job, std::move(journal)};
    for (const auto& [path, stand_in] : streams) {
        if (auto text = os::read_start(stand_in, stream_bytes); text && text->size() <= stream_bytes)
            result.streams[path] = std::move(*text);
    }
    return result;
}

void Children::expect() {
    if (!std::exchange(is_expecting_, true)) next_look_ = os::tick();
}

void Children::take(const protocol::ChildResult& result) {
    const auto& spec = context_->offer.job.spec;
    if (spec.cloud.mover != DataMover::Sync || !files_->has_files()) return listener_(result);
    for (const auto& [path, text] : result.streams) {
        const auto file = fmt("{}/child.{}", context_->state_folder(), streams_++);
        if (os::write_file(file, text, 0644)) context_->work_dir->show_stream(path, file);
    }
    files_->take_results(result.journal.changes, [this, result] { listener_(result); });
}

void Children::look(std::function<void()> done) {
    if (!is_expecting_) return done();
    queue_.add([context = context_, read = read_] { return read_results(*context, *read); },
               [this, done = std::move(done)](const Results& results) {
                   next_look_ = os::tick() + context_->poll_period();
                   for (const auto& result : is_expecting_ ? results : Results{}) take(result);
                   files_->after_all(done);
               });
}

// A workflow may watch for files, and never ask about its jobs.
void Children::act() {
    queue_.act();
    if (files_->has_files() && queue_.is_idle() && os::tick() >= next_look_) look([] {});
}

void Children::watch(os::Poller& poller) const {
    queue_.watch(poller);
    if (is_expecting_ && files_->has_files() && queue_.is_idle()) poller.wake_at(next_look_);
}

} // namespace stint::node
