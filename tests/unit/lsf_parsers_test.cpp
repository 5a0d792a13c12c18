#include "core/limits.hpp"
#include "dialects/lsf/directives.hpp"
#include "dialects/lsf/job_fields.hpp"
#include "dialects/lsf/requirement.hpp"
#include "dialects/lsf/scanner.hpp"
#include "dialects/lsf/submission.hpp"
#include "dialects/lsf/values.hpp"
#include "os/host.hpp"
#include "support.hpp"

namespace stint::lsf {
namespace {

using namespace std::chrono_literals;
using Verdict = Dependency::Verdict;

std::string repeated(std::string_view text, std::size_t count) { return join(Words(count, std::string(text)), ""); }

// Near enough to the grammar to get past its first word.
std::string jumble_of(std::string_view pieces) {
    return join(*rc::gen::container<Words>(rc::gen::elementOf(split_list(fmt("{}` ", pieces), "`"))), "");
}

const JobFinder& finder() {
    static const JobFinder any{[](std::string_view) { return std::vector{JobId{8}, JobId{9}}; },
                               [](JobId) { return TaskSet::of({1, 2, 3}); }};
    return any;
}

Result<protocol::Submit> submission(const Words& words, const Config& config = {}) {
    const dialects::Caller caller{.directory = "/nowhere"};
    return make_submission(TRY(parse_arguments(submission_options(), words, Operands::EndTheOptions)), "true",
                           {&caller, &config, &finder(), noon});
}

RC_GTEST_PROP(LsfMinutes, MeanTheSameWithOrWithoutHours, ()) {
    const auto minutes = *rc::gen::inRange(1, 1'000'000);
    const std::optional<Seconds> time = std::chrono::minutes(minutes);
    RC_ASSERT(parse_minutes(std::to_string(minutes)) == time);
    RC_ASSERT(parse_minutes(fmt("{}:{:02}/host", minutes / 60, minutes % 60)) == time);
    RC_ASSERT(parse_minutes(fmt("{}.0:{}", minutes / 60, minutes % 60)) == time);
    RC_ASSERT(!parse_minutes(fmt("{}:{:02}:00", minutes / 60, minutes % 60)));
}

RC_GTEST_PROP(LsfMoment, IsTheNextThatHasThoseFields, ()) {
    const auto now = noon + std::chrono::minutes(*rc::gen::inRange(0, 2'000'000));
    const auto wanted = now + std::chrono::minutes(*rc::gen::inRange(1, 2'000'000));
    const auto* const pattern = *rc::gen::element("%H:%M", "%d:%H:%M", "%m:%d:%H:%M", "%Y:%m:%d:%H:%M");
    const auto text = os::local_time_text(wanted, pattern);
    const auto moment = parse_moment(text, now).value_or(Instant{});
    RC_ASSERT(os::local_time_text(moment, pattern) == text);
    RC_ASSERT(moment > now && moment <= wanted);
}

TEST(LsfMoment, RollsOverMonthsAndRefusesWhatIsNoDay) {
    EXPECT_EQ(parse_moment("11:59", noon), noon + 24h - 1min);
    for (const auto into : {0s, 1s, 59s}) EXPECT_EQ(parse_moment("12:00", noon + into), noon + 24h);
    EXPECT_EQ(parse_moment("30:12:00", noon), noon + std::chrono::days(58));
    for (const auto* text : {"12", "24:00", "1:60", "2:30:0:0", "13:1:0:0", "2031:2:29:0:0", "1:1:1:1:1:1", "-1:00"})
        EXPECT_FALSE(parse_moment(text, noon)) << text;
}

RC_GTEST_PROP(LsfSize, IsItsNumberTimesItsUnit, ()) {
    const auto quarters = *rc::gen::inRange<std::uint64_t>(0, 28'000);
    const auto power = *rc::gen::inRange<std::size_t>(0, 5);
    const auto unit = fmt("{}{}", "kMgTp"[power], *rc::gen::element("", "B", "b"));
    const auto number = fmt("{}.{:02}", quarters / 4, quarters % 4 * 25);
    const auto size = std::optional(Bytes{quarters * (std::uint64_t{256} << (10 * power))});
    RC_ASSERT(parse_size(number + unit, megabyte) == size);
    RC_ASSERT(parse_size(number, parse_unit(unit).value_or(Bytes{1})) == size);
}

TEST(LsfSize, RefusesWhatIsNoSizeOrWouldWrapRound) {
    for (const auto* text : {"", "G", ".5G", "1.2.3", "-1", "8 G", "1GiB", "8E", "99999999999999999999"})
        EXPECT_FALSE(parse_size(text, kilobyte)) << text;
}

RC_GTEST_PROP(LsfJobName, GivesBackItsElements, ()) {
    const auto indices = *rc::gen::nonEmpty(rc::gen::container<std::set<TaskIndex>>(rc::gen::inRange(1U, 5000U)));
    const auto throttle = *rc::gen::inRange(0U, 4U);
    Words listed;
    for (const auto index : indices) listed.push_back(std::to_string(index));
    const auto list = fmt("[{}]", join(listed, ","));
    const auto name = parse_job_name("3.run" + list + (throttle != 0 ? fmt("%{}", throttle) : "")).value();
    RC_ASSERT(name.name == "3.run" && name.throttle == throttle);
    RC_ASSERT(name.elements.indices() == std::vector(indices.begin(), indices.end()));
    RC_ASSERT(parse_job_ref("7" + list).value_or(JobRef{}).tasks.indices() == name.elements.indices());
}

TEST(LsfJobName, RefusesBrokenArrays) {
    for (const auto* text :
         {"", "a[", "a[]", "a[1", "a[0]", "a[3-1]", "a[1-3]x", "a[1-3]%", "a[1-3]%0", "a[1-4000001]"})
        EXPECT_FALSE(parse_job_name(text)) << text;
    EXPECT_FALSE(parse_job_name(repeated("n", limits::job_name_bytes + 1)));
}

RC_GTEST_PROP(LsfPattern, MatchesANameWithAnyPartLeftOut, ()) {
    const auto name = jumble_of("a`b`ab");
    const auto from = *rc::gen::inRange<std::size_t>(0, name.size() + 1);
    const auto to = *rc::gen::inRange(from, name.size() + 1);
    const auto pattern = name.substr(0, from) + '*' + name.substr(to);
    RC_ASSERT(matches(pattern, name) && matches('*' + pattern + '*', name));
    RC_ASSERT(!matches(pattern + 'c', name));
    RC_ASSERT(!matches(name + "a*a", name + 'a')); // its two ends may not overlap
}

RC_GTEST_PROP(LsfDirectives, GiveBackAnyValueWhereverTheyStand, ()) {
    const auto values = *rc::gen::container<Words>(rc::gen::container<std::string>(rc::gen::inRange(' ', '\x7f')));
    std::string script;
    for (const auto& value : values) {
        std::string escaped;
        for (const char letter : value)
            escaped += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
        script += *rc::gen::element("", "\n", "set -e\n", "##BSUB -J no\n", "  ", "\t");
        script += fmt("#BSUB{}-Jd \"{}\"{}\n", *rc::gen::element(" ", "\t", " \\\n"), escaped,
                      *rc::gen::element("", " ", " # it's"));
    }
    Words read;
    const auto directives = read_directives(script, "job.sh").value();
    for (const auto& option : directives.options) read.push_back(option.value);
    RC_ASSERT(read == values);
    RC_ASSERT(has_directives(script) == !values.empty());
}

RC_GTEST_PROP(LsfDirectives, AreReadOrRefusedWithTheirLine, ()) {
    const auto read = read_directives(jumble_of("#BSUB`\n#BSUB `\n`-`n`J`oo`2`'`\"`\\`#"), "job.sh");
    if (!read) RC_ASSERT(read.error().what.starts_with("job.sh:"));
}

RC_GTEST_PROP(LsfRequirement, IsTheSameInAnyOrderAndInSeveralStrings, ()) {
    const auto memory = *rc::gen::inRange<std::uint64_t>(1, 1'000'000);
    const auto tile = *rc::gen::inRange(1U, 100U);
    const auto slots = *rc::gen::inRange(1U, 1000U);
    Words sections{fmt("rusage[tmp=5:mem={},lic=1]", memory), fmt("span[ptile={}]", tile), "select[mem>1 && (a || b)]",
                   "order[ut]"};
    for (auto turns = *rc::gen::inRange(0, 24); turns > 0; --turns) std::ranges::next_permutation(sections);
    const auto separator = *rc::gen::element(" ", "", " && ", "\n");
    Words words{"-n", std::to_string(slots)};
    for (const auto& text : split_list(join(sections, separator), "\n")) words.insert(words.end(), {"-R", text});
    const auto spec = submission(words).value().spec;
    RC_ASSERT(spec.resources.memory.value_or(MemoryRequest{}).amount.count == memory);
    RC_ASSERT(spec.resources.task_count() == slots && spec.resources.nodes == (slots + tile - 1) / tile);
    RC_ASSERT(spec.resources.on_each_node().cpu_count() <= tile);
    RC_ASSERT(spec.constraint == "(a|b)" && spec.licenses == "lic");
}

TEST(LsfRequirement, KeepsOnlyTheBooleanResourcesOfASelection) {
    const std::map<std::string, std::string> constraints{{"gpu", "gpu"},
                                                         {"select[a && b || c]", "((a&b)|c)"},
                                                         {"select[a || mem>4G]", ""},
                                                         {"select[!a && hname!='n-1' && b]", "b"},
                                                         {"type==any && defined(x) select[y]", "y"},
                                                         {"select[(maxmem/ncpus)>2000] z", "z"}};
    for (const auto& [text, constraint] : constraints)
        EXPECT_EQ(submission({"-R", text}).value().spec.constraint, constraint) << text;
}

RC_GTEST_PROP(LsfRequirement, IsReadOrRefusedWithAReason, ()) {
    Requirement requirement;
    const auto text = jumble_of("select[`rusage[`span[`affinity[`]`mem`ptile`core`num`=`>`&&`||`!`(`)`:`/task`4`G`'");
    for (const auto& added : {add_requirement(requirement, text, megabyte), add_gpus(requirement, text)})
        if (!added) RC_ASSERT(added.error().what.contains("requirement"));
    RC_ASSERT(requirement.slots_per_host != 0U && requirement.cores_per_slot != 0U);
}

RC_GTEST_PROP(LsfGpus, AreForEachHostOrEachSlot, ()) {
    const auto gpus = *rc::gen::inRange(0U, 9U);
    const auto slots = *rc::gen::inRange(1U, 100U);
    const auto resources = [&](std::string_view scope) {
        const auto made = submission({"-n", std::to_string(slots), "-gpu", fmt("mode=shared:num={}{}", gpus, scope)});
        return made.value().spec.resources;
    };
    RC_ASSERT(resources("").gpus == gpus && !resources("/host").gpus_in_all);
    RC_ASSERT(resources("/task").gpus == gpus * slots && resources("/task").gpus_in_all);
}

// An expression about jobs 1 to 4, with what it is worth when `done` has a bit for each that is.
struct Expression {
    std::string text;
    bool holds = false;
    int binding = 0; // 1 for &&, 2 for ||

    static Expression any(unsigned done, int depth) {
        const auto kind = *rc::gen::resize(100, rc::gen::inRange(0, depth > 0 ? 4 : 1));
        if (kind == 0) {
            const auto id = *rc::gen::resize(100, rc::gen::inRange(1U, 5U));
            return {*rc::gen::arbitrary<bool>() ? fmt("done( {} )", id) : std::to_string(id), (done >> id) % 2 == 1};
        }
        const auto left = any(done, depth - 1);
        if (kind == 3) return {'!' + left.inside(0), !left.holds};
        const auto right = any(done, depth - 1);
        return {left.inside(kind) + (kind == 1 ? "&&" : " || ") + right.inside(kind),
                kind == 1 ? left.holds && right.holds : left.holds || right.holds, kind};
    }
    [[nodiscard]] std::string inside(int outer) const { return binding > outer ? fmt("({})", text) : text; }
};

RC_GTEST_PROP(LsfCondition, IsWorthWhatItsExpressionIs, ()) {
    const auto done = *rc::gen::resize(100, rc::gen::inRange(0U, 32U));
    const auto expression = Expression::any(done, 4);
    RC_LOG() << expression.text;
    auto condition = parse_condition(expression.text, finder()).value();
    const auto verdict_if_the_rest_are = [&](Verdict rest) {
        for (auto& term : condition.terms)
            term.verdict = (done >> std::to_underlying(term.job)) % 2 == 1 ? Verdict::Met : rest;
        return condition.verdict();
    };
    RC_ASSERT(verdict_if_the_rest_are(Verdict::Impossible) == (expression.holds ? Verdict::Met : Verdict::Impossible));
    RC_ASSERT((verdict_if_the_rest_are(Verdict::Waiting) == Verdict::Met) == expression.holds);
}

RC_GTEST_PROP(LsfCondition, IsWellFormedOrRefused, ()) {
    auto condition = parse_condition(jumble_of("done(`exit(`numrun(`(`)`7`a`[*]`[2]`,`*`>`&&`||`!`'"), finder(),
                                     TaskSet::of({1, 2, 3}));
    if (!condition) RC_SUCCEED("refused");
    const auto count = [&](auto operation) {
        return static_cast<std::size_t>(std::ranges::count(condition->formula, operation));
    };
    using enum Dependencies::Operation;
    RC_ASSERT(!condition->terms.empty());
    RC_ASSERT(condition->formula.empty() ||
              (count(NextTerm) == condition->terms.size() && count(And) + count(Or) + 1 == count(NextTerm)));
}

TEST(LsfCondition, ANameStandsForAllItsJobs) {
    const auto condition = parse_condition(R"(exit("1st try[2]", >= 3) || numexit(7, *))", finder()).value();
    using enum Dependencies::Operation;
    EXPECT_EQ(condition.formula, (std::vector{NextTerm, NextTerm, And, NextTerm, Or}));
    EXPECT_EQ(condition.terms.at(1).job, JobId{9});
    EXPECT_EQ(condition.terms.at(1).task, 2U);
    EXPECT_TRUE(condition.terms.at(1).exit_code.value_or(Comparison{}).holds_for(4));
    EXPECT_EQ(condition.terms.at(2).count.value_or(Comparison{}).number, 3);
}

RC_GTEST_PROP(LsfLayout, GivesEachColumnItsWidth, ()) {
    const auto widths =
        *rc::gen::nonEmpty(rc::gen::container<std::vector<std::size_t>>(rc::gen::inRange<std::size_t>(1, 40)));
    std::string format = "delimiter='|'";
    for (const auto width : widths) format += fmt(" name:{}{}", *rc::gen::element("", "-"), width);
    const auto line =
        parse_layout(format, job_fields()).value().line(Words(widths.size(), jumble_of("a`\u00e9`\n`\xff")));
    RC_ASSERT(line.find('\n') == line.size() - 1);
    std::vector<std::size_t> shown;
    for (const auto text : split(cut(line, '\n').head, '|'))
        shown.push_back(
            static_cast<std::size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; })));
    RC_ASSERT(shown == widths);
}

RC_GTEST_PROP(LsfConfig, ReadsAnAssignmentHoweverItIsSaved, ()) {
    const auto* const quote = *rc::gen::element("", "\"", "'");
    const auto* const end = *rc::gen::element("\n", "\r\n", "\r", " # why\n", "");
    const auto text =
        fmt("{}LSF_UNIT_FOR_LIMITS={}{}{}{}", *rc::gen::element("", "\uFEFF", "export ", "LSF_UNIT_FOR_LIMITS=TB\n "),
            quote, *rc::gen::element("MB", "mb", "M"), quote, end);
    RC_ASSERT(parse_config(text + "\n#LSF_UNIT_FOR_LIMITS=GB", "lsf.conf", {}).value().unit == std::optional(megabyte));
}

TEST(LsfLimits, AreKeptToTheLetter) {
    const auto says_limit = [](const auto& result) { return !result && result.error().what.contains("limit"); };
    const auto nested = [](std::size_t depth) { return repeated("(", depth) + "7" + repeated(")", depth); };
    Requirement requirement;
    EXPECT_TRUE(parse_condition(nested(deepest_nesting), finder()));
    EXPECT_TRUE(add_requirement(requirement, nested(deepest_nesting), megabyte));
    for (const auto& text : {nested(deepest_nesting + 1), repeated("!", 1'000'000) + "7"}) {
        EXPECT_TRUE(says_limit(parse_condition(text, finder())));
        EXPECT_TRUE(says_limit(add_requirement(requirement, text, megabyte)));
    }
    EXPECT_TRUE(parse_condition(repeated("7&&", limits::dependencies - 1) + "7", finder()));
    EXPECT_TRUE(says_limit(parse_condition(repeated("7&&", limits::dependencies) + "7", finder())));
    const auto half = repeated("a", requirement_bytes / 2);
    EXPECT_TRUE(submission({"-R", half + half}));
    EXPECT_TRUE(says_limit(submission({"-R", half, "-R", half})));
    EXPECT_TRUE(read_directives(repeated("#BSUB -x\n", most_directive_options), "job.sh"));
    EXPECT_TRUE(says_limit(read_directives(repeated("#BSUB -x\n", most_directive_options + 1), "job.sh")));
    EXPECT_TRUE(says_limit(parse_layout(repeated("id ", most_columns + 1), job_fields())));
    EXPECT_FALSE(parse_layout(fmt("id:{}", widest_column + 1), job_fields()));
    EXPECT_TRUE(says_limit(parse_config(repeated("#", config_bytes + 1), "lsf.conf", {})));
}

} // namespace
} // namespace stint::lsf
