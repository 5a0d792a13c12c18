#include "agent/launcher.hpp"

#include "agent/agent.hpp"
#include "os/files.hpp"
#include "os/log.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/client.hpp"

#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace stint::agent {
namespace {

// An agent's journal, listener and link.
using Assignment = std::vector<os::Fd>;
constexpr std::size_t assignment_size = 3;

[[noreturn]] void become_agent(Assignment assignment) {
    dup2(STDERR_FILENO, STDIN_FILENO); // the controller must see its socket close when the launcher goes
    const auto result = run_agent(std::move(assignment[0]), std::move(assignment[1]), std::move(assignment[2]));
    if (!result) os::log(result.error().what);
    _exit(result ? 0 : 1);
}

class Launcher {
public:
    Launcher() = default;
    Launcher(os::Fd listener, std::string path)
        : listener_(std::move(listener)), path_(std::move(path)), connected_(false) {}

    [[nodiscard]] bool has_work() const { return connected_ || listener_ || !agents_.empty(); }

    // True if the controller is wanted.
    bool turn(const os::Signals& signals) {
        os::Poller poller;
        signals.watch(poller, [this](int number) {
            controller_wanted_ = controller_wanted_ || number == wake_controller_signal;
            while (const auto reaped = os::reap()) note_job_end(reaped->pid);
        });
        poller.on_readable(connected_ ? STDIN_FILENO : -1, [this] { hear_from_controller(); });
        poller.on_readable(connected_ ? -1 : listener_.get(), [this] { take_controller(); });
        if (listener_) poller.wake_after(Seconds(5));

        poller.wait();

        if (listener_ && (dismissed_ || (os::tick() > named_by_ && !os::exists(path_)))) {
            os::remove_file(path_);
            listener_.close();
        }
        return std::exchange(controller_wanted_, false);
    }

private:
    void take_controller() {
        const auto socket = os::accept_from(listener_);
        if (!socket) return;
        fcntl(socket.get(), F_SETFL, 0);
        connected_ = dup2(socket.get(), STDIN_FILENO) >= 0;
    }

    void note_job_end(pid_t agent) {
        if (agents_.erase(agent) > 0 && !connected_ && !dismissed_) controller_wanted_ = true;
    }

    void hear_from_controller() {
        auto assignment = os::receive_descriptors(STDIN_FILENO);
        connected_ = assignment.has_value();
        dismissed_ = dismissed_ || (assignment && assignment->empty());
        if (assignment && assignment->size() == assignment_size) fork_agent(std::move(*assignment));
    }

    void fork_agent(Assignment assignment) {
        const pid_t pid = fork();
        if (pid == 0) {
            listener_.close();
            become_agent(std::move(assignment));
        }
        if (pid > 0) agents_.insert(pid);
    }

    os::Fd listener_;
    std::string path_; // which its lender gives the listener after a moment
    os::Tick named_by_ = os::tick() + Seconds(5);
    std::set<pid_t> agents_;
    bool connected_ = true;
    bool dismissed_ = false;
    bool controller_wanted_ = false;
};

Result<> serve(const protocol::Home& home, Launcher launcher) {
    os::set_process_name("stint-launcher");
    os::ignore_only({SIGPIPE, SIGHUP, SIGXFSZ});
    const auto signals = TRY(os::Signals::catch_these({SIGCHLD, wake_controller_signal}));
    (void)os::current_user(); // looked up once, for every agent
    while (launcher.has_work()) {
        if (!launcher.turn(signals) || !os::exists(home.file("ledger.db"))) continue;
        if (const auto reached = protocol::reach_controller(home); !reached) os::log(reached.error().what);
    }
    return {};
}

} // namespace

Result<> run_launcher(const protocol::Home& home) { return serve(home, {}); }

Result<> run_lent_launcher(const protocol::Home& home) {
    os::lift_soft_limits();
    auto listener = TRY(os::duplicate(STDIN_FILENO));
    dup2(STDERR_FILENO, STDIN_FILENO);
    return serve(home, {std::move(listener), fmt("{}{}", home.launcher_stem(), getpid())});
}

} // namespace stint::agent
