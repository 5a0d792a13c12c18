#include "core/lifecycle.hpp"
#include "support.hpp"

namespace stint {
namespace {

using namespace std::chrono_literals;

// One event a minute, from noon.
Job after(std::initializer_list<Event> events, Job job = {}) {
    for (auto now = noon; const auto& event : events) job = advance(job, event, std::exchange(now, now + 1min)).value();
    return job;
}

event::End ending(std::optional<StopCause> cause = {}, int code = 0) {
    return {{.exit = {.code = code}, .cause = cause, .ended = noon + 10min}};
}

TEST(Lifecycle, TheExitStatusDecidesUnlessTheJobWasStopped) {
    EXPECT_EQ(after({event::Start{}, ending()}).state, State::Completed);
    EXPECT_EQ(after({event::Start{}, ending({}, 3)}).state, State::Failed);
    EXPECT_EQ(after({event::Start{}, ending(StopCause::TimeLimit)}).state, State::TimedOut);
    EXPECT_EQ(after({event::Start{}, event::Cancel{}, ending(StopCause::TimeLimit)}).state, State::Cancelled);
}

TEST(Lifecycle, ANodeFailureRequeuesOnlyOnRequest) {
    EXPECT_EQ(after({event::Start{}, ending(StopCause::NodeFailure)}).state, State::NodeFailed);
    const Job willing{.spec = {.requeue = Requeue::AlsoAfterNodeFailure}};
    const auto again = after({event::Start{}, ending(StopCause::NodeFailure), event::Restart{10s}}, willing);
    EXPECT_EQ(again.state, State::Pending);
    EXPECT_EQ(again.restarts, 1U);
    EXPECT_EQ(obstacle(again, noon + 2min), Reason::BeginTime);
    EXPECT_EQ(obstacle(again, noon + 3min), Reason::None);
}

TEST(Lifecycle, ARequeuedJobHasWhatIsLeftUntilItsDeadline) {
    Job job;
    job.spec.deadline = noon + 1h;
    job = after({event::Start{}, ending(StopCause::Preempted), event::Restart{}}, job);
    EXPECT_EQ(latest_start(job), noon + 1h);
    EXPECT_EQ(advance(job, event::Start{}, noon + 20min).value().spec.time_limit, 40min);
}

TEST(Lifecycle, AJobCannotUndoItsCancellationByRequeueingItself) {
    const auto cancelled = after({event::Start{}, event::Cancel{}});
    EXPECT_EQ(fault_of(advance(cancelled, event::Requeue{}, noon)), Fault::AlreadyFinished);
}

TEST(Lifecycle, SuspendedTimeIsNotRunTime) {
    EXPECT_EQ(after({event::Start{}, event::Suspend{}, event::Resume{}, ending()}).run_time(noon + 1h), 9min);
}

TEST(Lifecycle, ARunningJobsSizeCannotChange) {
    EXPECT_EQ(fault_of(advance(after({event::Start{}}), event::Update{.tasks = 2}, noon)), Fault::NotPending);
}

RC_GTEST_PROP(Lifecycle, NoEventsRunAJobTwiceWithoutARequeue, ()) {
    const std::vector<Event> events{event::Hold{},    event::Release{}, event::Cancel{},      event::Suspend{},
                                    event::Resume{},  event::Requeue{}, event::Start{},       ending(),
                                    event::Restart{}, ending({}, 1),    event::MissDeadline{}};
    Job job;
    std::uint32_t starts = 0;
    for (const auto index : *rc::gen::container<std::vector<std::size_t>>(
             rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, events.size())))) {
        const auto next = advance(job, events[index], noon);
        if (!next) continue;
        job = *next;
        if (std::holds_alternative<event::Start>(events[index])) ++starts;
        RC_ASSERT(starts <= job.restarts + 1);
        RC_ASSERT(job.ended.has_value() == is_finished(job.state));
        RC_ASSERT(job.suspended_since.has_value() == (job.state == State::Suspended));
    }
}

} // namespace
} // namespace stint
