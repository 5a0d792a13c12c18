#include "agent/launcher.hpp"

#include "agent/agent.hpp"
#include "os/files.hpp"
#include "os/log.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/client.hpp"

#include <deque>
#include <fcntl.h>
#include <map>
#include <unistd.h>

namespace stint::agent {
namespace {

// Long enough for the controller to record one job's end and start the next.
constexpr Duration spare_patience = std::chrono::milliseconds(100);
// After a longer job a fork costs nothing to speak of, and the agent may have grown.
constexpr Duration short_job = Seconds(1);

// An agent's journal, listener and link.
using Assignment = std::vector<os::Fd>;
constexpr std::size_t assignment_size = 3;

// It asks for another job with one byte on `line`, and ends when that is closed instead.
[[noreturn]] void become_agent(Assignment first, const os::Fd& line) {
    dup2(STDERR_FILENO, STDIN_FILENO); // the controller must see its socket close when the launcher goes
    MeterLine spare_line;
    for (std::optional next = std::move(first); next && next->size() == assignment_size;
         next = os::receive_descriptors(line.get())) {
        const auto began = os::tick();
        const auto result =
            run_agent(std::move(next->at(0)), std::move(next->at(1)), std::move(next->at(2)), spare_line);
        if (!result) {
            os::log(result.error().what);
            _exit(1);
        }
        if (os::tick() - began > short_job || os::has_children() || !os::send_descriptors(line, {})) break;
    }
    _exit(0);
}

class Launcher {
public:
    Launcher() = default;
    Launcher(os::Fd listener, std::string path)
        : listener_(std::move(listener)), path_(std::move(path)), connected_(false) {}

    [[nodiscard]] bool has_work() const { return connected_ || listener_ || !busy_.empty(); }

    // True if the controller is wanted.
    bool turn(const os::Signals& signals) {
        os::Poller poller;
        for (auto& [pid, line] : busy_) poller.on_readable(line.get(), [this, agent = pid] { hear_from(agent); });
        signals.watch(poller, [this](int number) {
            controller_wanted_ = controller_wanted_ || number == wake_controller_signal;
            while (const auto reaped = os::reap()) note_job_end(reaped->pid);
        });
        poller.on_readable(connected_ ? STDIN_FILENO : -1, [this] { hear_from_controller(); });
        poller.on_readable(connected_ ? -1 : listener_.get(), [this] { take_controller(); });
        if (listener_) poller.wake_after(Seconds(5));
        if (!spares_.empty()) poller.wake_at(spares_.front().until);
        poller.wait();
        while (!spares_.empty() && spares_.front().until <= os::tick()) spares_.pop_front();
        if (listener_ && (dismissed_ || (os::tick() > named_by_ && !os::exists(path_)))) {
            os::remove_file(path_);
            listener_.close();
        }
        return std::exchange(controller_wanted_, false);
    }

private:
    struct Spare {
        pid_t pid = 0;
        os::Fd line;
        os::Tick until;
    };

    void take_controller() {
        const auto socket = os::accept_from(listener_);
        if (!socket) return;
        fcntl(socket.get(), F_SETFL, 0);
        connected_ = dup2(socket.get(), STDIN_FILENO) >= 0;
    }

    void note_job_end(pid_t agent) {
        if (busy_.erase(agent) > 0 && !connected_ && !dismissed_) controller_wanted_ = true;
    }

    void hear_from(pid_t agent) {
        const auto found = busy_.find(agent);
        if (found == busy_.end()) return;
        auto line = std::move(found->second);
        if (!os::receive_descriptors(line.get())) return; // it is ending, and will be reaped
        note_job_end(agent);
        spares_.push_back({agent, std::move(line), os::tick() + spare_patience});
    }

    void hear_from_controller() {
        auto assignment = os::receive_descriptors(STDIN_FILENO);
        connected_ = assignment.has_value();
        dismissed_ = dismissed_ || (assignment && assignment->empty());
        if (assignment && assignment->size() == assignment_size && !give_to_spare(*assignment))
            fork_agent(std::move(*assignment));
    }

    // Should the spare die first, the journal stays empty, and the controller launches the job again.
    bool give_to_spare(const Assignment& assignment) {
        if (spares_.empty()) return false;
        auto spare = std::move(spares_.back());
        spares_.pop_back();
        const std::array descriptors{assignment[0].get(), assignment[1].get(), assignment[2].get()};
        if (!os::send_descriptors(spare.line, descriptors)) return false;
        busy_[spare.pid] = std::move(spare.line);
        return true;
    }

    void fork_agent(Assignment assignment) {
        auto [ours, theirs] = os::socket_pair().value_or(std::pair<os::Fd, os::Fd>{}); // with none, it runs one job
        const pid_t pid = fork();
        if (pid == 0) {
            ours.close();
            listener_.close();
            busy_.clear();
            spares_.clear();
            become_agent(std::move(assignment), theirs);
        }
        if (pid > 0) busy_[pid] = std::move(ours);
    }

    os::Fd listener_;
    std::string path_; // which its lender gives the listener after a moment
    os::Tick named_by_ = os::tick() + Seconds(5);
    std::map<pid_t, os::Fd> busy_;
    std::deque<Spare> spares_; // the oldest first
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
