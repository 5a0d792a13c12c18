// A run is got ready before its start is committed, and begins only if that succeeds.
#include "controller/dispatcher.hpp"

#include "support.hpp"

namespace stint::controller {
namespace {

using engines::RunId;

class RoomForAll final : public engines::Planner {
public:
    engines::Decision decide(const Job& /*job*/) override { return Placement{.cpus = {0}}; }
    [[nodiscard]] bool is_full() const override { return false; }
    [[nodiscard]] std::optional<Instant> room_at(const JobSpec& /*spec*/) const override { return noon; }
};

// Notes what it is told among the disk's events.
class NotingEngine final : public engines::Engine {
public:
    void report(engines::RunReport report) { reports_.emplace_back(std::move(report)); }

    [[nodiscard]] std::vector<Partition> layout() const override {
        return {{"local", true, {}, {Node{.name = "here"}}}};
    }
    [[nodiscard]] bool can_give(const Inheritance& /*inheritance*/) override { return true; }
    [[nodiscard]] Result<> check(const JobSpec& /*spec*/) const override { return {}; }
    [[nodiscard]] std::unique_ptr<engines::Planner> plan(const engines::ActiveJobs& /*active*/,
                                                         Instant /*now*/) const override {
        return std::make_unique<RoomForAll>();
    }
    void take(const Job& job) override { taken_.push_back(job.id); }
    void save() override {}
    void prepare() override {
        for (const auto job : taken_) note("prepare", job);
    }
    void conclude(bool committed) override {
        for (const auto job : std::exchange(taken_, {})) note(committed ? "begin" : "drop", job);
    }
    void adopt(const Job& job) override { note("adopt", job.id); }
    void direct(const Job& job) override { note("direct", job.id); }
    void signal(const Job& job, const protocol::Signal& /*signal*/) override { note("signal", job.id); }
    void forget(RunId run) override { note("forget", run.job); }
    void watch(os::Poller& /*poller*/) override {}
    std::vector<engines::Report> collect() override { return std::exchange(reports_, {}); }
    Words collect_events() { return std::exchange(events_, {}); }

private:
    void note(std::string_view what, JobId job) { events_.push_back(fmt("{} {}", what, to_string(job))); }

    Words events_;

    std::vector<engines::Report> reports_;
    std::vector<JobId> taken_;
};

// A controller with one job, which is on disk and has not been scheduled.
class Starting : public testing::Test {
protected:
    void SetUp() override {
        config_.refresh();
        ASSERT_TRUE(dispatcher_.resume());
        std::vector<protocol::Notice> notices;
        ASSERT_TRUE(dispatcher_.submit({.token = "t", .script = "#!/bin/sh\n"}, {}, noon, notices));
        ASSERT_TRUE(dispatcher_.commit());
    }

    Words turn(bool disk_fails = false) {

        dispatcher_.take_reports(noon);
        dispatcher_.schedule(noon);
        if (disk_fails) jobs_.ledger().or_spoil(Result<int>(fail(Fault::System, "the disk has failed")));
        EXPECT_EQ(dispatcher_.commit().has_value(), !disk_fails);
        return engine_.collect_events();
    }
    State stored_state() { return jobs_.ledger().find({.id = JobId{1}}).value().at(0).state; }
    NotingEngine& engine() { return engine_; }

private:
    TemporaryFolder folder_;
    ConfigFile config_{folder_.path() + "/config.toml"};
    JobTable jobs_{ledger::Ledger::open(folder_.path() + "/ledger.db").value(), [](const JobSpec&) { return true; }};
    NotingEngine engine_;
    Spool spool_{folder_.path() + "/spool"};
    Engines engines_{protocol::Home::at(folder_.path(), config_.path(), folder_.path()).value(),
                     {&engine_, &jobs_, &spool_, &config_}};
    Dispatcher dispatcher_{jobs_, engines_, spool_, config_};
};

TEST_F(Starting, ARunBeginsOnlyAfterTheCommit) {
    EXPECT_EQ(turn(), (Words{"prepare 1", "begin 1"}));
    EXPECT_EQ(stored_state(), State::Running);
    EXPECT_EQ(turn(), Words{});
}

TEST_F(Starting, ARunWhoseCommitFailsIsDroppedAndStartsOnceLater) {
    EXPECT_EQ(turn(true), (Words{"prepare 1", "drop 1"}));
    EXPECT_EQ(stored_state(), State::Pending);
    EXPECT_EQ(turn(), (Words{"prepare 1", "begin 1"}));
}

TEST_F(Starting, ARunThatNeverBeganIsLaunchedAgain) {
    turn();
    engine().report({.run = {JobId{1}}, .never_began = true});
    EXPECT_EQ(turn(), (Words{"prepare 1", "begin 1"}));
}

} // namespace
} // namespace stint::controller
