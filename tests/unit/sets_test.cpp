// Task sets and host lists: the two kinds of range that users write.
#include "core/host_list.hpp"
#include "core/limits.hpp"
#include "core/task_set.hpp"
#include "dialects/slurm/values.hpp"
#include "support.hpp"

namespace stint {
namespace {

using Indices = std::set<TaskIndex>;

Indices some_indices() { return *rc::gen::container<Indices>(rc::gen::inRange<TaskIndex>(0, 300)); }
std::vector<TaskIndex> listed(const Indices& indices) { return {indices.begin(), indices.end()}; }

RC_GTEST_PROP(TaskSet, AgreesWithAPlainSet, ()) {
    const auto left = some_indices();
    const auto right = some_indices();
    const auto set = TaskSet::of(listed(left));
    std::vector<TaskIndex> common;
    std::vector<TaskIndex> rest;
    for (const auto index : left) (right.contains(index) ? common : rest).push_back(index);
    RC_ASSERT(set.size() == left.size());
    RC_ASSERT(set.common(TaskSet::of(listed(right))).indices() == common);
    RC_ASSERT(set.without(TaskSet::of(listed(right))).indices() == rest);
    auto erased = set;
    for (const auto index : right) erased.erase(index);
    RC_ASSERT(erased.indices() == rest);
    for (const auto index : right) RC_ASSERT(set.contains(index) == left.contains(index));
}

RC_GTEST_PROP(TaskSet, IsReadBackFromItsText, ()) {
    const auto indices = listed(some_indices());
    RC_PRE(!indices.empty());
    RC_ASSERT(slurm::parse_tasks(slurm::tasks_text(TaskSet::of(indices))).value().indices() == indices);
}

TEST(TaskSet, TheLargestArrayIsOneRange) {
    const auto array = slurm::parse_array("0-4000000%7").value();
    EXPECT_EQ(array.tasks.ranges.size(), 1U);
    EXPECT_EQ(array.tasks.size(), limits::array_size);
    EXPECT_EQ(array.throttle, 7U);
}

TEST(TaskSet, MalformedArraysAreRefused) {
    for (const auto* text : {"0-4000001", "5-1", "1-5:0", "a", "1,,2", "1-", "-1", "1%x", "99999999999999999999"})
        EXPECT_EQ(fault_of(slurm::parse_array(text)), Fault::BadArray) << text;
}

TEST(HostList, KeepsPaddingAndMultipliesBrackets) {
    EXPECT_EQ(expand_hosts("gpu[08-10],login").value(), (Words{"gpu08", "gpu09", "gpu10", "login"}));
    EXPECT_EQ(expand_hosts("r[1-2]n[1,3]").value(), (Words{"r1n1", "r1n3", "r2n1", "r2n3"}));
}

TEST(HostList, RefusesWhatIsMalformedOrHuge) {
    for (const auto* text : {"n[1-", "n[3-1]", "n[a]", "n[1-99999999999]", "a[1-9999]b[1-9999]c[1-9999]"})
        EXPECT_FALSE(expand_hosts(text)) << text;
}

RC_GTEST_PROP(HostList, ExpandsToWhatWasFolded, ()) {
    const auto host = rc::gen::apply(
        [](const std::string& stem, int number, int width) { return fmt("{}{:0{}}", stem, number, width); },
        rc::gen::element<std::string>("n", "gpu-", "r1n"), rc::gen::inRange(0, 13), rc::gen::inRange(1, 4));
    const auto hosts = *rc::gen::container<Words>(host);
    RC_ASSERT(expand_hosts(fold_hosts(hosts)).value() == hosts);
}

} // namespace
} // namespace stint
