#include "core/memory_text.hpp"
#include "dialects/slurm/directives.hpp"
#include "dialects/slurm/job_options.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"
#include "support.hpp"

#include <csignal>

namespace stint::slurm {
namespace {

using namespace std::chrono_literals;

TEST(TimeLimit, HasSixFormsAndRoundsUpToMinutes) {
    const std::map<std::string, Seconds> forms{{"90", 90min},   {"1:01", 2min},          {"0:0:30", 1min},
                                               {"15-00", 360h}, {"2-0:30", 48h + 30min}, {"1-2:03:00", 26h + 3min}};
    for (const auto& [text, limit] : forms) EXPECT_EQ(parse_time_limit(text), std::optional(TimeLimit(limit))) << text;
    for (const auto* text : {"0", "UNLIMITED", "infinite"})
        EXPECT_EQ(parse_time_limit(text), std::make_optional(TimeLimit())) << text;
    for (const auto* text : {"1h", "1:2:3:4", "1-2-3", "1.5"}) EXPECT_FALSE(parse_time_limit(text)) << text;
}

RC_GTEST_PROP(TimeLimit, IsReadBackFromBothOfItsTexts, ()) {
    const Seconds limit = std::chrono::minutes(*rc::gen::inRange(1, 1'000'000));
    RC_ASSERT(parse_time_limit(short_duration(limit)) == std::optional(TimeLimit(limit)));
    RC_ASSERT(parse_time_limit(long_duration(limit)) == std::optional(TimeLimit(limit)));
}

TEST(Instant, ATimeOfDayLeansTheWayThatTheCommandNeeds) {
    EXPECT_EQ(parse_instant("16:00", noon, Lean::Future), noon + 4h);
    EXPECT_EQ(parse_instant("09:00", noon, Lean::Future), noon + 21h);
    EXPECT_EQ(parse_instant("09:00", noon, Lean::Past), noon - 3h);
    EXPECT_EQ(parse_instant("now+90minutes", noon, Lean::Future), noon + 90min);
    EXPECT_EQ(parse_instant("2030-02-01T00:00", noon, Lean::Future), noon + 12h);
    EXPECT_FALSE(parse_instant("25:00", noon, Lean::Future));
}

TEST(Instant, ThePresentMinuteMeansItsNextOccurrence) {
    for (const auto into : {0s, 1s, 59s}) {
        EXPECT_EQ(parse_instant("12:00", noon + into, Lean::Future), noon + 24h);
        EXPECT_EQ(parse_instant("12:00:30", noon + into, Lean::Future), noon + 24h + 30s);
        EXPECT_EQ(parse_instant("01/31-12:00", noon + into, Lean::Future), noon + std::chrono::days(365));
        EXPECT_EQ(parse_instant("12:01", noon + into, Lean::Future), noon + 1min);
    }
}

TEST(Memory, TakesUnitsInAnyCase) {
    const std::map<std::string, std::uint64_t> sizes{{"10000", 10000}, {"2gb", 2048}, {"240GB", 245760}, {"1K", 1}};
    for (const auto& [text, size] : sizes) EXPECT_EQ(parse_memory(text), Mebibytes{size}) << text;
    for (const auto* text : {"1.5G", "G", "-1", "8 G", "99999999999999999P"}) EXPECT_FALSE(parse_memory(text)) << text;
}

TEST(Warning, NamesItsSignalTargetAndLead) {
    const auto warning = parse_warning("B:SIGUSR1@90").value_or(Warning{});
    EXPECT_EQ(warning.signal, SIGUSR1);
    EXPECT_EQ(warning.lead, 90s);
    EXPECT_TRUE(warning.to_script);
    EXPECT_EQ(parse_warning("TERM").value_or(Warning{}).lead, 60s);
    EXPECT_FALSE(parse_warning("NOPE@1"));
}

TEST(Dependencies, AreAllOrAnyButNotBoth) {
    const auto all = parse_dependencies("afterok:1:2_3,singleton").value();
    ASSERT_EQ(all.terms.size(), 3U);
    EXPECT_FALSE(all.any);
    EXPECT_EQ(all.terms[1].task, 3U);
    EXPECT_TRUE(parse_dependencies("afterok:1?afternotok:2").value().any);
    EXPECT_EQ(fault_of(parse_dependencies("afterok:1?afterok:2,afterok:3")), Fault::BadDependency);
}

TEST(Directive, IsSplitAsSbatchSplitsIt) {
    EXPECT_EQ(split_directive(R"(-J "a b" --comment='#1' -o a\ b # why)"),
              (Words{"-J", "a b", "--comment=#1", "-o", "a b"}));
    EXPECT_FALSE(split_directive("-J 'open"));
}

TEST(Options, FollowGetoptsHabits) {
    JobOptions options;
    const Words words{"-HJname", "--part", "gpu", "-n", "2", "job.sh", "-n", "9"};
    EXPECT_EQ(JobOptionTable(Sbatch).apply(options, words).value(), (Words{"job.sh", "-n", "9"}));
    EXPECT_TRUE(options.has("hold"));
    EXPECT_EQ(options.spec.name, "name");
    EXPECT_EQ(options.spec.partition, "gpu");
    EXPECT_EQ(options.count("ntasks"), 2U);
    EXPECT_EQ(fault_of(JobOptionTable(Sbatch).apply(options, Words{"--me=1"})), Fault::Usage);
}

RC_GTEST_PROP(Options, AnyValueIsTakenOrRefusedWithAMessage, ()) {
    const JobOptionTable table(Sbatch);
    const auto option = table.syntax()[*rc::gen::inRange<std::size_t>(0, table.syntax().size())].name();
    const auto value = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("019:-,@%[]+GTnow\xE2")));
    JobOptions options{.now = noon};
    const auto applied = table.apply(options, Words{fmt("--{}={}", option, value)});
    if (applied) RC_ASSERT(options.has(option));
    else RC_ASSERT(!applied.error().what.empty());
}

} // namespace
} // namespace stint::slurm
