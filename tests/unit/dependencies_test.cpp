#include "controller/job_table.hpp"
#include "dialects/slurm/values.hpp"
#include "support.hpp"

namespace stint::controller {
namespace {

using enum Dependency::Kind;
using enum Dependencies::Operation;
using Is = Comparison::Is;

class Judging : public testing::Test {
protected:
    Result<JobId> submit(Dependencies dependencies = {}, std::vector<TaskIndex> tasks = {}) {
        Job job{.folded = TaskSet::of(std::move(tasks)),
                .spec = {.dependencies = std::move(dependencies), .dialect = Dialect::Pbs}};
        if (!job.folded.empty()) job.array = {job.folded.size(), job.folded.front(), job.folded.back()};
        TRY(jobs_.resolver().admit(job));
        const auto id = job.id = job.array_id = jobs_.new_id();
        jobs_.enter(std::move(job), noon);
        jobs_.settle(noon);
        return id;
    }
    JobId add(Dependencies dependencies = {}, std::vector<TaskIndex> tasks = {}) {
        return submit(std::move(dependencies), std::move(tasks)).value();
    }
    Job record(JobId id, std::optional<TaskIndex> task = {}) {
        return jobs_.ledger().find(target_of({.job = id, .task = task})).value().at(0);
    }
    void happen(JobId id, const Event& event, std::optional<TaskIndex> task = {}, bool settles = true) {
        auto job = record(id, task);
        if (task && !job.folded.empty()) job = jobs_.single_out(job.id, *task);
        jobs_.store(advance(job, event, noon).value(), noon);
        if (settles) jobs_.settle(noon);
    }
    void run(JobId id, int code, std::optional<TaskIndex> task = {}) {
        happen(id, event::Start{}, task);
        happen(id, event::End{{.exit = {.code = code}, .ended = noon}}, task);
    }
    Reason reason(JobId id, std::optional<TaskIndex> task = {}) { return record(id, task).reason; }
    JobTable& book() { return jobs_; }

private:
    TemporaryFolder folder_;
    JobTable jobs_{ledger::Ledger::open(folder_.path() + "/ledger").value(), [](const JobSpec&) { return true; }};
};

TEST_F(Judging, AFormulaJoinsTermsAndNegatesThePresent) {
    const auto first = add();
    const auto second = add();
    const auto either = add({.terms = {{Succeeded, first}, {Failed, second}, {Ended, first}},
                             .formula = {NextTerm, NextTerm, Or, NextTerm, And}});
    const auto during = add({.terms = {{Started, first}, {Ended, first}}, .formula = {NextTerm, NextTerm, Not, And}});
    EXPECT_EQ(slurm::dependencies_text(record(during).spec.dependencies),
              "after:1(unfulfilled),!afterany:1(unfulfilled)");
    EXPECT_EQ(reason(during), Reason::Dependency);
    happen(first, event::Start{});
    EXPECT_EQ(reason(during), Reason::None);
    happen(first, event::End{{.exit = {.code = 1}}});
    EXPECT_EQ(reason(either), Reason::Dependency);
    EXPECT_EQ(slurm::dependencies_text(record(either).spec.dependencies),
              "(afterok:1(failed)?afternotok:2(unfulfilled)),afterany:1(fulfilled)");
    run(second, 0);
    EXPECT_EQ(reason(either), Reason::DependencyImpossible);
}

TEST_F(Judging, AnExitCodeIsCompared) {
    const auto job = add();
    const auto above = add({.terms = {{.kind = Failed, .job = job, .exit_code = Comparison{Is::Greater, 2}}}});
    const auto exactly = add({.terms = {{.kind = Failed, .job = job, .exit_code = Comparison{Is::Equal, 2}}}});
    run(job, 3);
    EXPECT_EQ(reason(above), Reason::None);
    EXPECT_EQ(reason(exactly), Reason::DependencyImpossible);
}

TEST_F(Judging, TasksAreCounted) {
    const auto array = add({}, {1, 2, 3, 4});
    const auto counting = [&](Dependency::Kind kind, Comparison count) {
        return add({.terms = {{.kind = kind, .job = array, .count = count}}});
    };
    run(array, 0, 1);
    const auto two_done = counting(Succeeded, {Is::AtLeast, 2});
    const auto all_done = counting(Succeeded, {Is::Equal, 4});
    const auto one_held = counting(Held, {Is::Equal, 1});
    const auto none_pending = counting(Pending, {Is::Equal, 0});
    run(array, 1, 2);
    EXPECT_EQ(reason(two_done), Reason::Dependency);
    EXPECT_EQ(reason(one_held), Reason::Dependency);
    happen(array, event::Hold{}, 4);
    EXPECT_EQ(reason(one_held), Reason::None);
    EXPECT_EQ(reason(none_pending), Reason::Dependency);
    run(array, 0, 3);
    EXPECT_EQ(reason(two_done), Reason::None);
    EXPECT_EQ(reason(none_pending), Reason::None);
    happen(array, event::Cancel{}, 4);
    EXPECT_EQ(reason(all_done), Reason::DependencyImpossible);
}

TEST_F(Judging, ACountThatHeldForAWhileMustHoldAgain) {
    const auto array = add({}, {1, 2});
    const auto other = add();
    const auto job =
        add({.terms = {{.kind = Running, .job = array, .count = Comparison{Is::Equal, 0}}, {Ended, other}}});
    happen(array, event::Start{}, 1);
    run(other, 0);
    EXPECT_EQ(reason(job), Reason::Dependency);
    happen(array, event::End{}, 1);
    EXPECT_EQ(reason(job), Reason::None);
}

TEST_F(Judging, PairedTasksFollowTheirCounterparts) {
    const auto array = add({}, {1, 2, 3});
    const auto rescue = add({.terms = {{.kind = Failed, .job = array, .paired = true}}}, {1, 2, 3});
    const auto escort = add({.terms = {{.kind = Started, .job = array, .paired = true}}}, {1, 2, 3});
    happen(array, event::Start{}, 1);
    EXPECT_EQ(reason(escort, 1), Reason::None);
    EXPECT_EQ(reason(escort, 2), Reason::Dependency);
    happen(array, event::End{{.exit = {.code = 1}}}, 1);
    run(array, 0, 2);
    run(array, 0, 3);
    const auto late = add({.terms = {{.kind = Failed, .job = array, .paired = true}}}, {1, 2, 3});
    for (const auto job : {rescue, late}) {
        EXPECT_EQ(reason(job, 1), Reason::None);
        EXPECT_EQ(reason(job, 2), Reason::DependencyImpossible);
        EXPECT_EQ(reason(job, 3), Reason::DependencyImpossible);
    }
}

TEST_F(Judging, AJobThatNeverStartedMeetsNoTermThatNeedsAStart) {
    const auto job = add();
    const auto strict =
        add({.terms = {{.kind = Ended, .job = job, .needs_start = true}}, .cancel_if_impossible = true});
    const auto lenient = add({.terms = {{Ended, job}}});
    happen(job, event::Cancel{});
    EXPECT_EQ(record(strict).state, State::Cancelled);
    EXPECT_EQ(reason(lenient), Reason::None);
    EXPECT_EQ(fault_of(submit({.terms = {{Ended, JobId{99}}}})), Fault::BadDependency);
}

TEST_F(Judging, LaterJobsTakeThePlacesThatWereKept) {
    const auto last = add({.terms = {{Promised}, {Promised}}});
    const Dependency before{.kind = Succeeded, .job = last, .reversed = true};
    EXPECT_EQ(fault_of(submit({.terms = {before, {Ended, last}}})), Fault::CircularDependency);
    const auto first = add({.terms = {before}});
    EXPECT_EQ(slurm::dependencies_text(record(last).spec.dependencies), "afterok:2(unfulfilled),on:1(unfulfilled)");
    EXPECT_EQ(reason(first), Reason::None);
    run(first, 0);
    EXPECT_EQ(reason(last), Reason::Dependency);
    const auto second = add({.terms = {before}});
    EXPECT_EQ(fault_of(submit({.terms = {before}})), Fault::BadDependency);
    run(second, 0);
    EXPECT_EQ(reason(last), Reason::None);
}

TEST_F(Judging, OneOfSeveralRivalsRuns) {
    const auto first = add();
    const auto second = add({.terms = {{Rival, first}}});
    const auto third = add({.terms = {{Rival, first}}});
    const auto fourth = add({.terms = {{Rival, third}}});
    happen(fourth, event::Cancel{});
    EXPECT_EQ(book().queue().ready({}).size(), 3);
    happen(second, event::Start{}, {}, false);
    EXPECT_TRUE(book().queue().ready({}).empty()); // at once, or the same pass would start them
    happen(second, event::End{});
    EXPECT_EQ(record(first).state, State::Cancelled);
    EXPECT_EQ(record(third).state, State::Cancelled);
    EXPECT_EQ(record(add({.terms = {{Rival, second}}})).state, State::Cancelled);
    EXPECT_EQ(fault_of(submit({.terms = {{Rival, add({}, {1, 2})}}})), Fault::BadDependency);
}

TEST_F(Judging, AConditionIsFollowedWithoutAJob) {
    const auto job = add();
    Dependencies condition{.terms = {{Succeeded, job}}};
    EXPECT_EQ(book().resolver().follow(condition, noon).value(), Dependency::Verdict::Waiting);
    run(job, 1);
    EXPECT_EQ(book().resolver().follow(condition, noon).value(), Dependency::Verdict::Impossible);
}

} // namespace
} // namespace stint::controller
