#pragma once

#include "os/poller.hpp"

#include <memory>

namespace stint::os {

// Calls `work`, which gives a Result. An exception, which on a thread would end the process, becomes its error.
template <class Work> std::invoke_result_t<Work&> guarded(Work&& work) {
    try {
        return std::forward<Work>(work)();
    } catch (const std::exception& error) {
        return fail(Fault::System, std::string("unexpected failure: ") + error.what());
    }
}

// Threads for whatever waits for the network or for a disk, so that an event loop never does.
class ThreadPool {
public:
    // With no threads the work is done on the spot, which suits a process that forks.
    explicit ThreadPool(std::size_t most_threads);
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    // Does not wait: work under way is dropped, as it is when the process is killed.
    ~ThreadPool();

    // `work` runs on a thread and must own all that it uses. `done` gets its Result on the loop's thread.
    template <class Work, class Done> void run(Work work, Done done) {
        submit([work = std::move(work), done = std::move(done)]() mutable -> Sequel {
            return [result = guarded(work), done = std::move(done)]() mutable { done(std::move(result)); };
        });
    }
    // Calls the `done` of all work that has ended. True if there was any.
    bool take_results();
    void watch(Poller& poller);

private:
    using Sequel = std::move_only_function<void()>;
    using Task = std::move_only_function<Sequel()>;
    struct Shared;

    void submit(Task task);

    std::size_t most_threads_;
    std::shared_ptr<Shared> shared_;
};

// Calls `work` with each number below `count`, `width` at a time. Gives the first error.
Result<> in_parallel(std::size_t count, const std::function<Result<>(std::size_t)>& work, std::size_t width = 8);

} // namespace stint::os
