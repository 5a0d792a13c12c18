// Values are made first and then written out, so that each parser is checked against what was meant.
#include "core/memory_text.hpp"
#include "dialects/slurm/directives.hpp"
#include "dialects/slurm/requests.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"
#include "support.hpp"

namespace stint::slurm {
namespace {

// RapidCheck's own ranges stay near their lower end for most of a run.
std::uint32_t between(std::uint32_t least, std::uint32_t most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

template <class... Texts> std::string one_of(const Texts&... texts) { return *rc::gen::element<std::string>(texts...); }

std::string awkward_word() {
    return *rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(std::string("a-=$# \t'\"\\"))));
}

std::string spelt(const std::string& word) {
    const auto quote = one_of("", "'", "\"");
    std::string text;
    for (const char letter : word) {
        const bool is_special = letter == '\\' || (quote.empty() ? letter != 'a' : letter == quote[0]);
        text += is_special ? std::string{'\\', letter} : std::string{letter};
    }
    return quote + text + quote;
}

RC_GTEST_PROP(Directives, AreTheWordsOfTheHeaderWhateverStandsAmongThem, ()) {
    std::string script = "#!/bin/sh\n";
    Words meant;
    for (auto lines = between(0, 6); lines > 0; --lines) {
        script += one_of("", "\n", "# a comment\n", "##SBATCH -J off\n", "  #SBATCH -J indented\n") + "#SBATCH";
        for (auto words = between(0, 3); words > 0; --words)
            script += one_of(" ", "\t", "  ") + spelt(meant.emplace_back(awkward_word()));
        script += one_of("", " ", " # it's why") + '\n';
    }
    RC_ASSERT(read_directives(script + "set -e\n#SBATCH -J late\n", "job.sh").value().words == meant);
}

RC_GTEST_PROP(Directives, OfPbsAskForNodesTimesProcessors, ()) {
    const std::uint64_t nodes = between(1, 100'000);
    const std::uint64_t each = between(1, 100'000);
    const auto script = fmt("#PBS -m {} -l nodes={}:ppn={}\n", one_of("p", "x"), nodes, each);
    RC_ASSERT(read_foreign_directives(script, "job.sh").value().words ==
              (Words{fmt("--nodes={}", nodes), fmt("--ntasks={}", nodes * each)}));
}

RC_GTEST_PROP(TimeLimit, IsTheSumOfItsPartsRoundedUp, ()) {
    const auto [days, hours, minutes, seconds] =
        std::array{between(0, 400), between(0, 99), between(1, 99), between(0, 99)};
    const auto whole = minutes + ((seconds + 59) / 60);
    const std::map<std::string, std::uint32_t> forms{
        {fmt("{}", minutes), minutes},
        {fmt("{}:{:02}", minutes, seconds), whole},
        {fmt("{}:{}:{}", hours, minutes, seconds), (hours * 60) + whole},
        {fmt("{}-{}:{}", days, hours, minutes), (days * 1440) + (hours * 60) + minutes},
        {fmt("{}-{}:{:02}:{}", days, hours, minutes, seconds), (days * 1440) + (hours * 60) + whole}};
    for (const auto& [text, count] : forms)
        RC_ASSERT(parse_time_limit(text) == std::optional(TimeLimit(std::chrono::minutes(count))));
}

RC_GTEST_PROP(Instant, IsReadBackFromItsTextAndFromItsDistance, ()) {
    const Seconds ahead(between(0, 900'000'000));
    for (const auto& text : {instant_text(noon + ahead, ""), fmt("now+{}{}", ahead.count(), one_of("", "seconds"))})
        RC_ASSERT(parse_instant(text, noon, Lean::Future) == noon + ahead);
}

RC_GTEST_PROP(Memory, IsScaledByItsUnit, ()) {
    const std::uint64_t count = between(0, 4'000'000'000);
    const auto power = between(0, 3);
    const auto text = fmt("{}{}{}", count, one_of("MGTP", "mgtp")[power], one_of("", "b", "B", "iB"));
    RC_ASSERT(parse_memory(text).value_or(Mebibytes{1}).count == count << (10 * power));
}

RC_GTEST_PROP(Gres, AddsUpItsGpus, ()) {
    Words parts;
    std::uint32_t total = 0;
    for (auto left = between(1, 4); left > 0; --left) {
        const auto count = between(0, 64);
        parts.push_back(fmt("{}{}", one_of("gpu:", "gpu:a100:", "gres/gpu="), count));
        total += count;
    }
    RC_ASSERT(parse_gres(join(parts, ",")) == total);
    RC_ASSERT(!parse_gres(join(parts, ",") + ",mps:1"));
}

RC_GTEST_PROP(Resources, GrowWithWhatIsAskedForAndNeverWrapRound, ()) {
    const std::uint64_t gpus = between(1, 65'535);
    const std::uint64_t each = between(1, 1U << between(0, 30));
    JobOptions options;
    const Words words{fmt("--gpus={}", gpus), fmt("--ntasks-per-gpu={}", each), fmt("--cpus-per-gpu={}", each)};
    RC_ASSERT(JobOptionTable(Sbatch).apply(options, words).has_value());
    const auto wanted = requested_resources(options).value();
    const auto most = std::min<std::uint64_t>(gpus * each, std::numeric_limits<std::uint32_t>::max());
    RC_ASSERT(wanted.task_count() == most);
    RC_ASSERT(wanted.cpu_count() == most);
}

TEST(Resources, ATaskNeedsACpu) {
    JobOptions options;
    ASSERT_TRUE(JobOptionTable(Sbatch).apply(options, Words{"--tres-per-task=cpu=0"}));
    EXPECT_EQ(fault_of(requested_resources(options)), Fault::Input);
}

RC_GTEST_PROP(Array, HasEachIndexOfItsRangesOnce, ()) {
    Words parts;
    std::set<TaskIndex> meant;
    for (auto left = between(1, 5); left > 0; --left) {
        const auto [first, length, step] = std::array{between(0, 200), between(0, 50), between(1, 9)};
        parts.push_back(fmt("{}-{}:{}", first, first + length, step));
        for (auto index = first; index <= first + length; index += step) meant.insert(index);
    }
    const auto throttle = between(1, 99);
    const auto array = parse_array(fmt("{}%{}", join(parts, ","), throttle)).value();
    RC_ASSERT(array.tasks.indices() == std::vector(meant.begin(), meant.end()));
    RC_ASSERT(array.throttle == throttle);
}

RC_GTEST_PROP(Dependencies, AreShownAsTheyWereGiven, ()) {
    const auto separator = one_of(",", "?");
    Words terms;
    for (auto left = between(2, 6); left > 0; --left) {
        const auto job = fmt("{}{}", between(1, 4'000'000'000), one_of("", "_0", "_17"));
        terms.push_back(one_of("singleton", "afterok:" + job, "afternotok:" + job, "afterany:" + job,
                               "aftercorr:" + job, fmt("after:{}+{}", job, between(1, 600))));
    }
    const auto parsed = parse_dependencies(join(terms, separator)).value();
    RC_ASSERT(parsed.any == (separator == "?"));
    RC_ASSERT(dependencies_text(parsed) == join(terms, "(unfulfilled)" + separator) + "(unfulfilled)");
}

} // namespace
} // namespace stint::slurm
