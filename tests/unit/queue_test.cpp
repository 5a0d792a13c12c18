#include "controller/queue.hpp"
#include "support.hpp"

namespace stint::controller {
namespace {

TEST(Queue, KeepsALongQueueWholeWhilePacked) {
    constexpr std::uint32_t count = 3000;
    const auto job_numbered = [](std::uint32_t number) {
        return Job{.id = JobId{number},
                   .array_id = JobId{number},
                   .spec = {.name = fmt("a job with a long name, {}", number)}};
    };
    Queue queue;
    for (std::uint32_t number = 1; number <= count; ++number) queue.put(job_numbered(number));
    queue.pack();

    std::size_t packed = 0;
    queue.visit([](const Job&) {}, [&](JobId, std::string_view, Reason) { ++packed; });
    EXPECT_GT(packed, count / 2);
    std::uint32_t seen = 0;
    queue.visit([&](const Job& job) { EXPECT_EQ(job.spec.name, job_numbered(++seen).spec.name); });
    EXPECT_EQ(seen, count);

    auto last = job_numbered(count);
    EXPECT_EQ(queue.first_named(last.spec.name), last.id);
    last.state = State::Cancelled;
    queue.put(last);
    queue.pack();
    EXPECT_EQ(queue.find(last.id), nullptr);
    EXPECT_FALSE(queue.first_named(last.spec.name));
    EXPECT_EQ(queue.ready({}).size(), count - 1);
}

} // namespace
} // namespace stint::controller
