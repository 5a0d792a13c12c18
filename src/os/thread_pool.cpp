#include "os/thread_pool.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <sys/eventfd.h>
#include <thread>

namespace stint::os {

namespace {

// False at the user's limit of processes. The work is then left to the threads that there are.
bool try_thread(const std::function<void()>& start) {
    try {
        start();
        return true;
    } catch (const std::system_error&) {
        return false;
    }
}

} // namespace

struct ThreadPool::Shared {
    Fd bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    std::mutex mutex;
    std::condition_variable has_work;
    std::deque<Task> tasks;
    std::vector<Sequel> sequels;
    std::size_t threads = 0;
    std::size_t idle = 0;
    bool closed = false;

    void serve() {
        for (std::unique_lock lock(mutex);;) {
            ++idle;
            has_work.wait(lock, [this] { return closed || !tasks.empty(); });
            --idle;
            if (closed) return;
            auto task = std::move(tasks.front());
            tasks.pop_front();
            lock.unlock();
            auto sequel = task();
            lock.lock();
            sequels.push_back(std::move(sequel));
            eventfd_write(bell.get(), 1);
        }
    }
};

ThreadPool::ThreadPool(std::size_t most_threads) : most_threads_(most_threads), shared_(std::make_shared<Shared>()) {}

ThreadPool::~ThreadPool() {
    const std::scoped_lock lock(shared_->mutex);
    shared_->closed = true;
    shared_->has_work.notify_all();
}

void ThreadPool::submit(Task task) {
    std::unique_lock lock(shared_->mutex);
    if (shared_->tasks.size() >= shared_->idle && shared_->threads < most_threads_ &&
        try_thread([this] { std::thread(&Shared::serve, shared_).detach(); }))
        ++shared_->threads;
    if (shared_->threads > 0) {
        shared_->tasks.push_back(std::move(task));
        return shared_->has_work.notify_one();
    }
    lock.unlock();
    auto sequel = task();
    shared_->sequels.push_back(std::move(sequel));
    eventfd_write(shared_->bell.get(), 1);
}

bool ThreadPool::take_results() {
    eventfd_t rings = 0;
    eventfd_read(shared_->bell.get(), &rings);
    std::unique_lock lock(shared_->mutex);
    auto sequels = std::exchange(shared_->sequels, {});
    lock.unlock();
    for (auto& sequel : sequels) sequel();
    return !sequels.empty();
}

void ThreadPool::watch(Poller& poller) {
    poller.on_readable(shared_->bell.get(), [this] { take_results(); });
}

Result<> in_parallel(std::size_t count, const std::function<Result<>(std::size_t)>& work, std::size_t width) {
    std::mutex mutex;
    std::size_t next = 0;
    Result<> result;
    const auto serve = [&] {
        for (std::unique_lock lock(mutex); result && next < count;) {
            const auto index = next++;
            lock.unlock();
            auto done = guarded([&] { return work(index); });
            lock.lock();
            if (result) result = std::move(done);
        }
    };
    {
        std::vector<std::jthread> helpers;
        while (helpers.size() + 1 < std::min(count, width) && SimulatedClock::in_use() == nullptr &&
               try_thread([&] { helpers.emplace_back(serve); })) {}
        serve();
    }
    return result;
}

} // namespace stint::os
