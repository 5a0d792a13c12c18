// An agent that has its Launch, and waits to hear that the start is on record.
#include "agent/agent.hpp"

#include "os/files.hpp"
#include "os/socket.hpp"
#include "protocol/agent_messages.hpp"
#include "protocol/channel.hpp"
#include "support.hpp"

#include <fcntl.h>
#include <sys/wait.h>

namespace stint::agent {
namespace {

class ReadyAgent : public testing::Test {
protected:
    void SetUp() override {
        const auto meter = os::listen_at(path("meter")).value();
        auto [ours, theirs] = os::socket_pair().value();
        auto journal = os::open_file(path("journal"), O_RDWR | O_CREAT).value();
        auto listener = os::listen_at(path("socket")).value();
        pid_ = fork();
        if (pid_ == 0) {
            ours.close();

            _exit(run_agent(std::move(journal), std::move(listener), std::move(theirs)) ? 0 : 1);
        }
        controller_ = protocol::Channel(std::move(ours));
        controller_.send(protocol::ToAgent(launch()));
        // Enrolling is the last thing that it does to get ready.
        os::Poller poller;
        poller.on_readable(meter.get(), [] {});
        poller.wake_after(Seconds(60));
        poller.wait();
        ASSERT_TRUE(os::accept_from(meter));
    }

    [[nodiscard]] std::string path(std::string_view name) const { return fmt("{}/{}", folder_.path(), name); }
    [[nodiscard]] bool has_changed_anything() const {
        return os::list_directory(folder_.path()).size() != 3 || os::read_file(path("journal")) != "";
    }
    protocol::Channel& controller() { return controller_; }
    [[nodiscard]] bool ends_well() const {
        int status = -1;
        return waitpid(pid_, &status, 0) == pid_ && status == 0;
    }

private:
    // An LSF job, which has a host file as well as a script and an output file.
    [[nodiscard]] protocol::Launch launch() const {
        protocol::Launch launch{.job = {.id = JobId{1}, .array_id = JobId{1}, .state = State::Running, .started = noon},
                                .script = "#!/bin/sh\necho ran >>runs\n",
                                .script_path = path("script"),
                                .kill_wait = Seconds(5),
                                .socket = path("socket"),
                                .meter = path("meter"),
                                .regions_folder = path("regions")};
        launch.job.spec.dialect = Dialect::Lsf;
        launch.job.spec.work_dir = folder_.path();
        launch.job.placement = {.node = "here", .cpus = {0}};
        return launch;
    }

    TemporaryFolder folder_;
    protocol::Channel controller_;
    pid_t pid_ = 0;
};

TEST_F(ReadyAgent, LeavesNoTraceIfItIsHungUpOn) {
    controller().close();
    EXPECT_TRUE(ends_well());
    EXPECT_FALSE(has_changed_anything());
}

TEST_F(ReadyAgent, RunsTheJobOnceToldToBeginEvenIfTheControllerThenDies) {
    EXPECT_FALSE(has_changed_anything());
    controller().send(protocol::ToAgent(protocol::Begin{}));
    controller().close();
    EXPECT_TRUE(ends_well());
    EXPECT_EQ(os::read_file(path("runs")), "ran\n");
    EXPECT_TRUE(has_changed_anything());
}

} // namespace
} // namespace stint::agent
