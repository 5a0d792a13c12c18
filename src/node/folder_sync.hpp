#pragma once

#include "node/context.hpp"
#include "node/retry_queue.hpp"
#include "protocol/node_messages.hpp"

#include <set>

namespace stint::node {

// Decides when a node's files go to the store and come from it. No call waits, and each takes effect after those
// before it. With no working directory to look after, every `done` is called at once.
class FolderSync {
public:
    using Saved = WorkDir::Saved;
    using OnSaved = std::function<void(const Saved&)>;

    // `on_saved` is told after every save, before that one's own `done`.
    FolderSync(const Context& context, os::ThreadPool& threads, OnSaved on_saved)
        : context_(&context), dir_(context.work_dir.get()), queue_(threads), on_saved_(std::move(on_saved)) {}

    // From now on it saves now and then, and takes in files that have appeared at home.
    void begin() { next_save_ = next_addition_ = os::tick() + context_->poll_period(); }
    // Saves ahead of time, if that costs little. True if such a save is under way.
    bool save_early();
    [[nodiscard]] bool is_saving() const { return is_saving_; }

    void save(WorkDir::Moment moment, OnSaved done);
    void share(std::function<void(const std::string& listing)> done);
    void merge(const std::string& node, const std::string& changes, std::function<void(std::uint64_t serial)> done);
    void follow(const protocol::SharedFolder& folder, std::function<void()> done);
    void take_results(const SavedChanges& changes, std::function<void()> done);
    void after_all(std::function<void()> done);

    [[nodiscard]] bool has_files() const { return dir_ != nullptr; }
    [[nodiscard]] const RetryQueue& queue() const { return queue_; }
    void act();
    void watch(os::Poller& poller) const;

private:
    void save_by_the_way();
    // For work that the job can do without, if it fails for good.
    template <class Value>
    void try_once(std::string what, std::function<Result<Value>()> work, std::function<void(Value)> done);

    const Context* context_;
    WorkDir* dir_;
    RetryQueue queue_;
    OnSaved on_saved_;
    std::optional<os::Tick> next_save_;
    std::optional<os::Tick> next_addition_;
    os::Tick rested_; // from the last save
    bool is_saving_ = false;
    std::string changes_;
    std::set<std::string> said_;
};

} // namespace stint::node
