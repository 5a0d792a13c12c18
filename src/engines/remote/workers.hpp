#pragma once

#include "os/poller.hpp"

#include <memory>

namespace stint::engines::remote {

// Threads for whatever waits for the network, so that the controller's loop never does.
class Workers {
public:
    Workers();
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    // Does not wait: work under way is dropped, as it is when the controller is killed.
    ~Workers();

    // `work` runs on a thread and must own all that it uses. `done` gets its result on the loop's thread.
    template <class Work, class Done> void run(Work work, Done done) {
        submit([work = std::move(work), done = std::move(done)]() mutable -> Sequel {
            return [result = work(), done = std::move(done)]() mutable { done(std::move(result)); };
        });
    }
    void watch(os::Poller& poller);

private:
    using Sequel = std::move_only_function<void()>;
    using Task = std::move_only_function<Sequel()>;
    struct Shared;

    void submit(Task task);

    std::shared_ptr<Shared> shared_;
};

// Calls `work` with each number below `count`, several at a time. Gives the first error.
Result<> in_parallel(std::size_t count, const std::function<Result<>(std::size_t)>& work);

} // namespace stint::engines::remote
