#include "os/files.hpp"
#include "protocol/codec.hpp"
#include "protocol/run_journal.hpp"
#include "support.hpp"

#include <algorithm>
#include <fcntl.h>

namespace stint::protocol {
namespace {

using namespace std::string_literals;

Job sample_job() {
    return {.id = JobId{300},
            .array_id = JobId{7},
            .task = 4,
            .spec = {.name = "na\0me"s, .time_limit = Seconds(60), .nice = -5, .arguments = {"", "x"}},
            .state = State::Failed,
            .submitted = noon,
            .exit = {.code = 3}};
}

// These bytes are in users' spools. They may only gain fields at their end.
TEST(Codec, WritesTheDocumentedBytes) {
    const auto fields = "\x01"
                        "\x01"
                        "A"
                        "\x02"
                        "bc"
                        "\xFF\x03"
                        "\x01"s;
    const Inheritance inheritance{.environment = {{"A", "bc"}}, .umask = 0777, .limits = {{7, 1}}};
    const auto whole = "\x13\0\0\0"s + fields + "\x03\0\0\0\x07\x01\0"s + "\0\0\0"s;
    EXPECT_EQ(encode(inheritance), whole);
    EXPECT_EQ(encode(decode<Inheritance>("\x0F\0\0\0"s + fields + "\x02\0\0\0\x07\x01"s).value_or(Inheritance{})),
              whole);
}

TEST(Codec, ReadsRecordsWithFewerOrMoreFields) {
    EXPECT_EQ(decode<Inheritance>("\x01\0\0\0\0"s).value_or(Inheritance{.umask = 0}).umask, 022U);
    EXPECT_EQ(decode<Inheritance>("\x05\0\0\0\0\x3F\0\x01z"s).value_or(Inheritance{}).umask, 077U);
}

TEST(Codec, GivesAJobBackWhole) {
    const auto job = decode<Job>(encode(sample_job())).value_or(Job{});
    EXPECT_EQ(job.spec.name, "na\0me"s);
    EXPECT_EQ(job.spec.nice, -5);
    EXPECT_EQ(job.submitted, noon);
    EXPECT_EQ(encode(job), encode(sample_job()));
}

TEST(Codec, RefusesEveryTruncation) {
    const auto bytes = encode(sample_job());
    for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(decode<Job>(bytes.substr(0, size))) << size;
}

RC_GTEST_PROP(Codec, DamageIsRefusedOrGivesASoundRecord, (char damage)) {
    auto bytes = encode(sample_job());
    bytes[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()))] = damage;
    const auto job = decode<Job>(bytes);
    if (job) RC_ASSERT(decode<Job>(encode(*job)).has_value());
}

TEST(RunJournal, GivesOnlyWholeEntriesWhereverItIsCut) {
    const TemporaryFolder folder;
    const auto journal = os::open_file(folder.path() + "/run", O_RDWR | O_CREAT).value();
    std::vector<std::size_t> ends;
    std::size_t end = 0;
    for (const auto& entry : {RunEntry(RunBegan{}), RunEntry(Step{.name = "s"}), RunEntry(Outcome{.ended = noon})}) {
        ASSERT_TRUE(append_entries(journal, end, {entry}));
        ends.push_back(end);
    }
    for (auto size = end + 1; size-- > 0;) {
        // A power cut can leave zeros where the rest would have been.
        ASSERT_EQ(ftruncate(journal.get(), static_cast<off_t>(size)), 0);
        ASSERT_EQ(ftruncate(journal.get(), static_cast<off_t>(end + 64)), 0);
        std::size_t offset = 0;
        EXPECT_EQ(std::ssize(read_entries(journal, offset)), std::ranges::upper_bound(ends, size) - ends.begin());
    }
}

TEST(Encoding, AnEnumHasOnlyItsEnumerators) {
    EXPECT_EQ(protocol::decode<Reason>(protocol::encode(Reason::NodeDrained)), Reason::NodeDrained);
    EXPECT_FALSE(protocol::decode<Reason>("\x7F"));
    EXPECT_FALSE(protocol::decode<Reason>("\x81\x02")); // 257, whose low byte is one
}

} // namespace
} // namespace stint::protocol
