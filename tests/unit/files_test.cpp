#include "files/ignore_rules.hpp"
#include "files/replica.hpp"
#include "memory_store.hpp"
#include "projects/output.hpp"
#include "projects/pruning.hpp"
#include "support.hpp"

#include <algorithm>
#include <fcntl.h>
#include <ranges>

namespace stint::files {
namespace {

using namespace std::chrono_literals;
using Texts = std::map<std::string, std::string>;

void write(const std::string& folder, const Texts& files, int flags = O_TRUNC) {
    for (const auto& [name, text] : files) {
        const auto path = os::absolute_path(name, folder);
        os::make_directories(os::parent_directory(path), 0700).value();
        os::write_all(os::open_file(path, O_WRONLY | O_CREAT | flags).value().get(), text).value();
    }
}

Texts texts_in(const std::string& folder) {
    Texts found;
    walk(folder, [&](const std::string& path, const struct stat& status) -> Result<bool> {
        if (S_ISREG(status.st_mode)) found[path] = TRY(os::read_file(os::absolute_path(path, folder)));
        return true;
    }).value();
    return found;
}

// A folder on this machine, a store, and nodes that work in copies of the folder.
class Files : public testing::Test {
protected:
    struct Node {
        std::string folder;
        projects::Run run;
        std::unique_ptr<Replica> replica;
    };

    Files() { os::make_directories(home, 0700).value(); }

    Node start(const std::string& job, const std::string& changes = "") {
        projects::TransferProgress progress;
        Node node{fmt("{}/node-{}", top.path(), ++nodes),
                  {.name = job + "/0", .group = job, .writer = job, .job = job, .folder = home}};
        os::make_directories(node.folder, 0700).value();
        node.replica = std::make_unique<Replica>(node.folder, blobs, job, FolderScope{});
        node.replica->fill({.listing = upload(store, {home}, progress).value().listing, .changes = changes}).value();
        return node;
    }
    Words bring_home(Node& node, bool is_last = true) {
        return projects::bring_home(store, node.run, node.replica->save(is_last).value().changes).value();
    }

    TemporaryFolder top;
    TemporaryFolder state;
    std::string home = top.path() + "/home";
    MemoryStore blobs;
    projects::FileStore store{std::make_shared<projects::Index>(state.path()), "store", blobs, ""};
    int nodes = 0;
};

TEST_F(Files, OnlyWholeLinesOfAnOpenTableGoHome) {
    write(home, {{"table", "head\n"}});
    auto one = start("1");
    auto two = start("2");
    const auto open = os::open_file(one.folder + "/table", O_WRONLY | O_APPEND).value();
    ASSERT_TRUE(os::write_all(open.get(), "one\nhalf"));
    bring_home(one, false);
    write(two.folder, {{"table", "two\n"}}, O_APPEND);
    bring_home(two);
    ASSERT_TRUE(os::write_all(open.get(), " a line\n"));
    EXPECT_EQ(bring_home(one), Words{});
    EXPECT_EQ(texts_in(home), (Texts{{"table", "head\none\ntwo\nhalf a line\n"}}));
}

TEST_F(Files, BytesThatAreNotLinesAreNeverMerged) {
    using namespace std::string_literals;
    write(home, {{"binary", "\0a\n"s}, {"count", "1"}});
    auto one = start("1");
    auto two = start("2");
    write(one.folder, {{"binary", "b\n"}, {"count", "2"}}, O_APPEND);
    write(two.folder, {{"binary", "c\n"}, {"count", "3"}}, O_APPEND);
    bring_home(one);
    EXPECT_EQ(bring_home(two).size(), 2U);
    std::multiset<std::string> versions;
    for (const auto& [name, text] : texts_in(home)) versions.insert(text);
    EXPECT_EQ(versions, (std::multiset{"\0a\nb\n"s, "\0a\nc\n"s, "12"s, "13"s}));
}

TEST_F(Files, TwoJobsThatEachGrowTheirOwnLogKeepItApartAndLeaveFewCopies) {
    auto one = start("1");
    auto two = start("2");
    for (int round = 0; round < 5; ++round) {
        for (auto* node : {&one, &two}) {
            write(node->folder, {{"log", node->run.job + '\n'}}, O_APPEND);
            bring_home(*node, false);
        }
    }
    EXPECT_EQ(texts_in(home),
              (Texts{{"log", "2\n2\n2\n2\n2\n"}, {"log.job-1", "1\n1\n1\n1\n1\n"}, {"log.job-2", "2\n2\n2\n2\n"}}));
}

TEST_F(Files, AFileAndAFolderCanTakeEachOthersPlace) {
    write(home, {{"was-file", "own"}, {"was-folder/inner", "own"}});
    auto node = start("1");
    for (const auto* name : {"/was-file", "/was-folder"}) os::remove_tree(node.folder + name);
    write(node.folder, {{"was-file/inner", "job"}, {"was-folder", "job"}});
    bring_home(node);
    EXPECT_EQ(texts_in(home), (Texts{{"was-file/inner", "job"},
                                     {"was-file.before-job-1", "own"},
                                     {"was-folder", "job"},
                                     {"was-folder.before-job-1/inner", "own"}}));
}

TEST_F(Files, AFileThatIsRemovedAndMadeAgainIsNoConflict) {
    write(home, {{"out", "old"}});
    auto node = start("1");
    os::remove_file(node.folder + "/out");
    bring_home(node, false);
    write(node.folder, {{"out", "new"}});
    EXPECT_EQ(bring_home(node), Words{});
    EXPECT_EQ(texts_in(home), (Texts{{"out", "new"}}));
}

TEST_F(Files, AFileThatAJobHadOnlyForAWhileGivesItsNameBack) {
    auto one = start("1");
    write(home, {{"marker", "mine\n"}});
    write(one.folder, {{"marker", "job\n"}});
    bring_home(one);
    EXPECT_EQ(texts_in(home), (Texts{{"marker", "job\n"}, {"marker.before-job-1", "mine\n"}}));
    os::remove_file(one.folder + "/marker");
    bring_home(one);
    write(one.folder, {{"result", ""}});
    bring_home(one);
    EXPECT_EQ(texts_in(home), (Texts{{"marker", "mine\n"}, {"result", ""}}));
}

// The record is committed between the making of a plan and its carrying out.
class EditingRecord final : public DeliveryRecord {
public:
    explicit EditingRecord(std::string folder) : folder_(std::move(folder)) {}

    std::optional<Version> content_of(const std::string& /*path*/, const Stamp& /*stamp*/) override { return {}; }
    std::optional<Origin> origin_of(const std::string& /*path*/) override { return {}; }
    void set_origin(const std::string& /*path*/, const std::optional<Origin>& /*origin*/) override {}
    void has_arrived(const Arrival& /*arrival*/, std::optional<Stamp> /*stamp*/) override {}
    void say(std::string /*text*/) override {}
    Result<> commit() override {
        if (!std::exchange(has_edited_, true)) write(folder_, {{"file", "saved just now"}});
        return {};
    }

private:
    std::string folder_;
    bool has_edited_ = false;
};

TEST_F(Files, WhatIsSavedDuringADeliveryIsNeitherRemovedNorReplaced) {
    const Version empty{.mode = 0600};
    for (const auto& version :
         {std::optional<Version>(), std::optional(Version{.kind = Version::Kind::Link, .target = "x"})}) {
        write(home, {{"file", ""}});
        EditingRecord record(home);
        auto folder = Folder::open(home).value();
        const auto done = deliver(folder, blobs, record, {}, {{"file", empty, version}});
        EXPECT_EQ(fault_of(done), version ? std::optional(Fault::Busy) : std::nullopt);
        EXPECT_EQ(texts_in(home), (Texts{{"file", "saved just now"}}));
    }
}

TEST_F(Files, AFileIsMovedInOnlyOverWhatWasExpected) {
    write(home, {{"file", "old"}, {"staged", "job's"}});
    auto folder = Folder::open(home).value();
    const auto old = folder.status("file").value();
    write(home, {{"file", "edited"}});
    for (const auto& expected : {old, std::optional<struct stat>()})
        EXPECT_EQ(fault_of(folder.move_in(home + "/staged", "file", expected)), Fault::Busy);
    EXPECT_EQ(texts_in(home), (Texts{{"file", "edited"}, {"staged", "job's"}}));
    EXPECT_TRUE(folder.move_in(home + "/staged", "file", folder.status("file").value()));
    EXPECT_EQ(texts_in(home), (Texts{{"file", "job's"}}));
}

TEST_F(Files, AnOldCheckpointStaysWhileTheNewOneIsBeingWritten) {
    using namespace std::string_literals;
    auto node = start("1");
    write(node.folder, {{"1.pt", "\0one"s}});
    bring_home(node, false);
    const auto open = os::open_file(node.folder + "/2.pt", O_WRONLY | O_CREAT).value();
    ASSERT_TRUE(os::write_all(open.get(), "\0tw"s));
    os::remove_file(node.folder + "/1.pt");
    EXPECT_EQ(texts_in(start("1", node.replica->save(false).value().changes).folder), (Texts{{"1.pt", "\0one"s}}));
}

TEST_F(Files, AFileThatIsReplacedDuringAScanGoesHomeWhole) {
    auto node = start("1");
    const auto replace = [&](const std::string& path, const struct stat&) {
        write(top.path(), {{"draft", "a longer version\n"}});
        EXPECT_EQ(rename((top.path() + "/draft").c_str(), fmt("{}/{}", node.folder, path).c_str()), 0);
        return false;
    };
    node.replica = std::make_unique<Replica>(node.folder, blobs, "1", FolderScope{.is_set_aside = replace});
    write(node.folder, {{"state", "short\n"}});
    bring_home(node, false);
    EXPECT_EQ(texts_in(home), (Texts{{"state", "a longer version\n"}}));
}

TEST_F(Files, ANodeCannotWriteOutsideTheFolder) {
    ASSERT_TRUE(os::replace_link(top.path(), home + "/up"));
    Changes changes;
    for (const auto& name :
         Words{"../escaped", top.path() + "/escaped", "up/escaped", "a/../../x", "", "a/.GIT/config"})
        changes.by_path[name] = {.now = Version{.mode = 0644}, .rewrites = 1};
    const auto warnings =
        projects::bring_home(store, {.name = "1/0", .job = "1", .folder = home}, put_list(blobs, "1", changes).value());
    EXPECT_EQ(warnings.value().size(), changes.by_path.size());
    EXPECT_EQ(texts_in(top.path()), (Texts{{"home/up/escaped", ""}}));
}

TEST_F(Files, TransfersCarryOnAfterAnOutage) {
    std::string large;
    for (const char letter : {'a', 'b', 'c', 'd'}) large.append(piece_bytes, letter);
    auto node = start("1");
    write(node.folder, {{"large", large}});
    blobs.is_down = true;
    EXPECT_EQ(fault_of(node.replica->save(true)), Fault::Unreachable);
    blobs.is_down = false;
    const auto changes = node.replica->save(true).value().changes;
    // Each try gets the list and at least one piece before it fails.
    Result<Words> done = fail(Fault::Busy, "");
    for (int tries = 0; !done && tries < 4; ++tries) {
        EXPECT_FALSE(os::exists(home + "/large"));
        blobs.gets_left = 2;
        done = projects::bring_home(store, node.run, changes);
    }
    EXPECT_TRUE(texts_in(home) == (Texts{{"large", large}}));
}

TEST_F(Files, LinesAreAddedOnceWhereverAKillComes) {
    using ledger::Blob;
    for (const std::string written : {"", "ad", "added\n"}) {
        write(home, {{"table", "head\n"}});
        auto node = start(std::to_string(written.size()));
        write(node.folder, {{"table", "added\n"}}, O_APPEND);
        const auto changes = node.replica->save(true).value().changes;
        // As the index and the folder are when the intent is on record, and that much has been written.
        write(state.path(), {{"staged", "added\n"}});
        write(home, {{"table", written}}, O_APPEND);
        const auto change = protocol::encode(get_list<Changes>(blobs, changes).value().by_path.at("table"));
        ASSERT_TRUE(store.index->use([&](ledger::Database& database) {
            return database.run(
                "INSERT INTO appends VALUES (?, ?, ?, 5, ?, ?)",
                {node.run.name, Blob{"table"}, Blob{home}, Blob{state.path() + "/staged"}, Blob{change}});
        }));
        for (int repeat = 0; repeat < 2; ++repeat) ASSERT_TRUE(projects::bring_home(store, node.run, changes));
        EXPECT_EQ(texts_in(home), (Texts{{"table", "head\nadded\n"}})) << written;
    }
}

TEST_F(Files, OutputIsWrittenOnceHoweverOftenItIsTried) {
    using enum projects::OutputPiece::Before;
    write(home, {{"out", "older\n"}});
    const auto print = [&](const std::string& run, std::int64_t serial) {
        return projects::write_output(store, {.name = run, .group = "1"}, {serial},
                                      {{home + "/out", "same\n", EmptyOnce}});
    };
    ASSERT_TRUE(print("1/0", 1) && print("1/1", 1) && print("1/0", 1) && print("1/0", 2) && print("1/1", 1));
    EXPECT_EQ(texts_in(home), (Texts{{"out", "same\nsame\nsame\n"}}));
}

TEST_F(Files, NodesOfOneJobSeeEachOthersWork) {
    write(home, {{"table", "head\n"}, {"input", "given"}});
    auto first = start("1");
    auto other = start("1");
    std::uint64_t merged = 0;
    for (const std::string step : {"a", "b"}) {
        write(first.folder, {{"input", step}});
        ASSERT_TRUE(first.replica->save(false));
        ASSERT_TRUE(other.replica->follow(first.replica->share().value(), merged));
        EXPECT_EQ(texts_in(other.folder), texts_in(first.folder));
        write(first.folder, {{"table", step + "0\n"}}, O_APPEND);
        write(other.folder, {{"table", step + "1\n"}, {"shard", step}}, O_APPEND);
        merged = first.replica->merge("other", other.replica->save(false).value().changes).value();
    }
    bring_home(first);
    EXPECT_EQ(texts_in(home), (Texts{{"input", "b"}, {"shard", "ab"}, {"table", "head\na0\na1\nb0\nb1\n"}}));
}

TEST_F(Files, PruningKeepsWhatIsInUseAndAWeekOfTheRest) {
    write(home, {{"data", "given"}});
    auto node = start("1");
    const auto holds = [&](std::string_view text) {
        return std::ranges::contains(std::views::values(blobs.blobs), text);
    };
    for (const auto* version : {"first", "second"}) {
        write(node.folder, {{"model", version}});
        bring_home(node);
    }
    const auto now = os::now();
    ASSERT_TRUE(prune(store, {.groups = {"1"}, .writers = {"1"}}, now + 48h));
    EXPECT_TRUE(holds("given") && holds("first") && holds("second"));
    ASSERT_TRUE(prune(store, {}, now + 8 * 24h));
    EXPECT_TRUE(!holds("given") && !holds("first") && holds("second"));
    ASSERT_TRUE(prune(store, {}, now + 10 * 24h));
    EXPECT_EQ(blobs.blobs.size(), 1U); // the mark
    EXPECT_EQ(texts_in(start("2").folder), texts_in(home));
}

TEST(IgnoreRules, AreThoseOfGit) {
    IgnoreRules rules;
    ASSERT_TRUE(rules.add(
        "\uFEFF*.log\r\n# note\r\n!keep.log\r\n/top\r\nbuild/\r\na/**/z\r\ncache/**\r\n*.py[co]\r\n\\#x", "", ""));
    ASSERT_TRUE(rules.add("own\n", "sub/", ""));
    const auto ignores = [&](std::string_view path, bool is_folder) {
        return !rules.judge(path, is_folder).value_or(IgnoreRules::Verdict{true}).keeps;
    };
    for (const auto* path : {"x.log", "d/x.log", "top", "a/z", "a/b/c/z", "cache/x", "sub/d/own", "a.pyc", "#x"})
        EXPECT_TRUE(ignores(path, false)) << path;
    for (const auto* path : {"d/keep.log", "d/top", "build", "own", "# note", "cache", "a.py"})
        EXPECT_FALSE(ignores(path, false)) << path;
    EXPECT_TRUE(ignores("d/build", true));
}

} // namespace
} // namespace stint::files
