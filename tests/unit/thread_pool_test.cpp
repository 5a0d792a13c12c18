#include "os/thread_pool.hpp"

#include <gtest/gtest.h>

namespace stint::os {
namespace {

Result<> throwing() { throw std::out_of_range("past the end"); }

TEST(ThreadPool, AnExceptionBecomesTheWorksError) {
    ThreadPool pool(1);
    std::optional<Result<>> got;
    pool.run(throwing, [&](Result<> result) { got = std::move(result); });
    while (!got) {
        Poller poller;
        pool.watch(poller);
        poller.wait();
    }
    EXPECT_EQ(got->error().what, "unexpected failure: past the end");
}

TEST(InParallel, AnExceptionBecomesItsError) {
    EXPECT_EQ(in_parallel(20, [](std::size_t) { return throwing(); }).error().what, "unexpected failure: past the end");
}

} // namespace
} // namespace stint::os
