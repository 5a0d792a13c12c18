#include "core/limits.hpp"
#include "dialects/pbs/dependencies.hpp"
#include "dialects/pbs/job_options.hpp"
#include "dialects/pbs/limits.hpp"
#include "dialects/pbs/records.hpp"
#include "dialects/pbs/values.hpp"
#include "os/host.hpp"
#include "support.hpp"

#include <nlohmann/json.hpp>

namespace stint::pbs {
namespace {

using namespace std::chrono_literals;

// Whatever the size that RapidCheck has reached.
template <class T> T any_in(T least, T beyond) { return *rc::gen::resize(100, rc::gen::inRange(least, beyond)); }

std::string text_of(std::string letters) {
    return *rc::gen::container<std::string>(rc::gen::elementOf(std::move(letters)));
}

std::string repeated(std::string_view text, std::size_t count) {
    std::string all;
    for (std::size_t done = 0; done < count; ++done) all += text;
    return all;
}

Result<Selection> select(std::string_view text) {
    return parse_resource_list(text, Dialect::Pbs).and_then(parse_selection);
}

RC_GTEST_PROP(PbsDuration, AddsUpFieldsOfAnySizeAndIsReadBack, ()) {
    const auto [hours, minutes, seconds] = std::tuple(any_in(0, 100'000), any_in(0, 1000), any_in(0, 1000));
    const auto whole = std::chrono::hours(hours) + std::chrono::minutes(minutes) + Seconds(seconds);
    RC_ASSERT(parse_duration(fmt("{}:{}:{}", hours, minutes, seconds)) == whole);
    RC_ASSERT(parse_duration(fmt("{}:{:02}.4", minutes, seconds)) == Seconds((minutes * 60) + seconds));
    RC_ASSERT(parse_duration(duration_text(whole)) == whole);
}

TEST(PbsDuration, HasAFractionOnlyOfSecondsAndDaysOnlyInTorque) {
    EXPECT_EQ(parse_duration("1:02:00:00", Dialect::Torque), 26h);
    EXPECT_EQ(parse_duration("9.5"), 10s);
    EXPECT_EQ(parse_duration("1.0:10:0"), 70min);
    for (const auto* text : {"1:02:00:00", "1-00:00", "", "1:", "-1", "1h", "1.", "1.5:00:00", "876001:00:00"})
        EXPECT_FALSE(parse_duration(text)) << text;
}

RC_GTEST_PROP(PbsSize, HasPowersOf1024InAnyCaseAndIsReadBack, ()) {
    const auto count = any_in<std::uint64_t>(0, 2000);
    const auto power = any_in(1U, 6U);
    const auto unit = std::string_view("kmgtp")[power - 1];
    const Bytes size{count << (10 * power)};
    RC_ASSERT(parse_size(fmt("{}{}", count, unit)) == size);
    RC_ASSERT(parse_size(uppercase(fmt("{}{}b", count, unit))) == size);
    RC_ASSERT(parse_size(fmt("{}{}w", count, unit)) == Bytes{size.count * 8});
    const Bytes any{*rc::gen::arbitrary<std::uint64_t>()};
    RC_ASSERT(parse_size(size_text(any)) == any);
}

TEST(PbsSize, IsWholeAndFits) {
    EXPECT_EQ(parse_size("4000"), Bytes{4000});
    for (const auto* text : {"1.5gb", "4GiB", "gb", "-1", "1 gb", "16384pb"}) EXPECT_FALSE(parse_size(text)) << text;
}

RC_GTEST_PROP(PbsDate, IsTheNextMomentThatFitsWhatIsWritten, ()) {
    const Instant moment = noon + Seconds(any_in(1, 100'000'000));
    RC_ASSERT(parse_date(os::local_time_text(moment, "%Y%m%d%H%M.%S"), noon) == moment);
    for (const auto* pattern : {"%H%M.%S", "%d%H%M.%S", "%m%d%H%M.%S"}) {
        const auto text = os::local_time_text(moment, pattern);
        const auto next = parse_date(text, noon).value_or(Instant{});
        RC_ASSERT(next >= noon && next <= moment && os::local_time_text(next, pattern) == text);
    }
}

TEST(PbsDate, RollsOverToADayThatExists) {
    EXPECT_EQ(parse_date("1100", noon), noon + 23h);
    for (const auto into : {0ms, 10ms, 1000ms}) EXPECT_EQ(parse_date("1200", noon + into), noon + 24h);
    EXPECT_EQ(date_text(parse_date("301200", noon).value_or(noon)), "Sat Mar 30 12:00:00 2030");
    EXPECT_EQ(date_text(parse_date("02290000", noon).value_or(noon)), "Sun Feb 29 00:00:00 2032");
    for (const auto* text : {"2400", "930", "1200.5", "02301200", "13011200", "001200", "12:00"})
        EXPECT_FALSE(parse_date(text, noon)) << text;
}

RC_GTEST_PROP(PbsId, IsReadBackWithOrWithoutItsServer, ()) {
    const JobId id{any_in(1U, 4'000'000'000U)};
    const auto task = *rc::gen::arbitrary<bool>() ? std::optional(any_in(0U, limits::array_size)) : std::nullopt;
    const auto text = id_text(id, *rc::gen::arbitrary<bool>(), task, "head.example");
    for (const auto& form : {text, text + "@server", std::string(cut(text, '.').head)}) {
        const auto ref = parse_job_id(form).value_or(JobRef{});
        RC_ASSERT(ref.id == id && ref.tasks.indices() == (task ? std::vector{*task} : std::vector<TaskIndex>{}));
    }
}

RC_GTEST_PROP(PbsArray, ARangeHasEveryStepAndAListEachIndexOnce, ()) {
    const auto [first, length, step] = std::tuple(any_in(0U, 1000U), any_in(1U, 1000U), any_in(1U, 9U));
    const auto range = parse_range(fmt("{}-{}:{}%3", first, first + length, step)).value_or(ArrayRequest{});
    RC_ASSERT(range.tasks.size() == (length / step) + 1 && range.tasks.front() == first && range.throttle == 3U);
    const auto chosen = *rc::gen::nonEmpty(rc::gen::container<std::set<TaskIndex>>(rc::gen::inRange(0U, 200U)));
    const std::vector indices(chosen.begin(), chosen.end());
    const auto text = indices_text(TaskSet::of(indices));
    RC_ASSERT(parse_indices(fmt("{0},{0}", text)).value_or(ArrayRequest{}).tasks.indices() == indices);
}

RC_GTEST_PROP(PbsAssignments, QuotesAndBackslashesProtectCommas, ()) {
    const auto value = text_of("ab =,\"$");
    const auto list = parse_assignments(fmt("A, B='{}',C=x\\,y", value)).value_or(std::vector<Assignment>{});
    RC_ASSERT(list.size() == 3U);
    RC_ASSERT(!list[0].value && list[1].name == "B" && list[1].value == value && list[2].value == "x,y");
}

RC_GTEST_PROP(PbsDependencies, AreReadBackFromTheirText, ()) {
    Words parts(any_in<std::size_t>(1, 9));
    for (auto& part : parts) {
        const auto* type =
            *rc::gen::element("after", "afterok", "afternotok", "afterany", "before", "beforeok", "runone");
        part = fmt("{}:{}{}.head", type, any_in(1, 9999), *rc::gen::element("", "[3]"));
    }
    const auto text = fmt("{},on:{}", join(parts, ","), any_in(1, 9));
    RC_ASSERT(dependencies_text(parse_dependencies(text).value_or(Dependencies{}), "head") == text);
}

TEST(PbsDependencies, HaveALimit) {
    EXPECT_TRUE(parse_dependencies("afterok" + repeated(":1", limits::dependencies)));
    EXPECT_FALSE(parse_dependencies("afterok" + repeated(":1", limits::dependencies + 1)));
    for (const auto* text :
         {"on:4000000000", "on", "afterok:", "later:1", "afterok:x", "afterok:1[1-3]", "afterokarray:1[][x]"})
        EXPECT_FALSE(parse_dependencies(text)) << text;
}

RC_GTEST_PROP(PbsSelect, GivesEveryChunkItsCpusAndAHost, ()) {
    Words parts(any_in<std::size_t>(1, 4));
    std::uint32_t chunks = 0;
    std::uint32_t cpus = 0;
    for (auto& part : parts) {
        const auto [count, each] = std::pair(any_in(1U, 9U), any_in(1U, 33U));
        part = fmt("{}:ncpus={}:mem={}mb", count, each, any_in(1, 1000));
        chunks += count;
        cpus += count * each;
    }
    const auto free = select("select=" + join(parts, "+")).value_or(Selection{});
    RC_ASSERT(select_text(free) == join(parts, "+"));
    RC_ASSERT(resources_of(free).cpu_count() == cpus && resources_of(free).nodes == 1U);
    const auto scattered = select("place=scatter,select=" + join(parts, "+")).value_or(Selection{});
    RC_ASSERT(resources_of(scattered).nodes == chunks && resources_of(scattered).cpu_count() >= cpus);
    Placement placement;
    while (placement.hosts.size() < chunks) placement.hosts.push_back(std::to_string(placement.hosts.size()));
    Words hosts;
    for (const auto& placed : place_chunks(scattered, placement)) hosts.emplace_back(placed.host);
    RC_ASSERT(hosts == placement.hosts);
}

RC_GTEST_PROP(PbsNodes, AreChunksThatAreScattered, ()) {
    const auto [nodes, each] = std::pair(any_in(1, 999), any_in(2, 99));
    const auto converted = select(fmt("nodes={}:ppn={},mem={}gb", nodes, each, nodes * 3)).value_or(Selection{});
    RC_ASSERT(select_text(converted) == fmt("{0}:ncpus={1}:mem=3gb:mpiprocs={1}", nodes, each));
    RC_ASSERT(place_text(converted) == "scatter");
}

TEST(PbsSelect, HasLimits) {
    EXPECT_TRUE(select(fmt("select={}", most::count)));
    std::string many = "r=1";
    for (std::size_t count = 0; count < most::resources; ++count) many += fmt(",r{}=1", count);
    for (const auto& text : {fmt("select={}+1", most::count), fmt("nodes=2:ppn={}", most::count), many,
                             "select=1" + repeated("+1", most::resource_bytes), "select=1" + repeated(":a=1", 999)})
        EXPECT_EQ(select(text).error_or(Error{}).status, 188) << text.substr(0, 40);
}

RC_GTEST_PROP(PbsDirectives, AreTheSameHoweverTheyAreLaidOut, ()) {
    const auto account = "a" + text_of("ab #'$");
    std::string script = *rc::gen::element("", "#!/bin/sh\n", "\uFEFF");
    for (const auto& option : {fmt("-A \"{}\"", account), std::string("-l ncpus=2"), std::string("-lncpus=3")}) {
        script += fmt("{}{}#PBS{}{}{}\n", *rc::gen::element("", "\n", "# text\n", "##PBS -A no\n", ": x\n"),
                      text_of(" \t"), *rc::gen::element(" ", "\t", " \\\n"), option, text_of(" \t"));
    }
    JobOptions options;
    const auto checked = check_script(script + "true\n#PBS -A late\n", "job.sh").value_or("");
    RC_ASSERT(add_directives(options, read_directives(checked, usual_prefix, "job.sh").value_or(Header{})).has_value());
    RC_ASSERT(options.value("account") == account && options.resources == (ResourceList{{"ncpus", "2"}}));
    RC_ASSERT(options.ignored.size() == 1U);
}

RC_GTEST_PROP(PbsRecord, IsValidJsonAndUnwrapsWhateverItHolds, (const std::string& name, const std::string& value)) {
    const Record record{name, {{"", "plain", repeated(value, 9)}, {variable_group, name, value}}};
    const auto written = [&](RecordStyle::Format format) {
        RecordWriter writer(job_kind, {.format = format, .server = value});
        const auto text = writer.write(record);
        return text + writer.finish();
    };
    RC_ASSERT(nlohmann::json::accept(written(RecordStyle::Format::Json)));
    auto text = written(RecordStyle::Format::Wrapped);
    for (auto at = text.find("\n\t"); at != std::string::npos; at = text.find("\n\t")) text.erase(at, 2);
    RC_ASSERT(text == written(RecordStyle::Format::Unwrapped));
}

} // namespace
} // namespace stint::pbs
