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

[[noreturn]] void become_agent(std::vector<os::Fd>& descriptors) {
    dup2(STDERR_FILENO, STDIN_FILENO); // the controller must see its socket close when the launcher goes
    const auto result = run_agent(std::move(descriptors[0]), std::move(descriptors[1]), std::move(descriptors[2]));
    if (!result) os::log(result.error().what);
    _exit(result ? 0 : 1);
}

} // namespace

Result<> run_launcher(const protocol::Home& home) {
    os::set_process_name("stint-launcher");
    for (const int ignored : {SIGPIPE, SIGHUP, SIGXFSZ}) (void)std::signal(ignored, SIG_IGN);
    const auto signals = TRY(os::Signals::catch_these({SIGCHLD, wake_controller_signal}));
    (void)os::current_user(); // looked up once, for every agent
    std::set<pid_t> agents;
    bool connected = true;
    bool dismissed = false;
    while (connected || !agents.empty()) {
        bool controller_needed = false;
        os::Poller poller;
        signals.watch(poller, [&](int number) {
            controller_needed = controller_needed || number == wake_controller_signal;
            while (const auto reaped = os::reap()) {
                if (agents.erase(reaped->pid) > 0 && !connected && !dismissed) controller_needed = true;
            }
        });
        poller.on_readable(connected ? STDIN_FILENO : -1, [&] {
            auto descriptors = os::receive_descriptors(STDIN_FILENO);
            connected = descriptors.has_value();
            dismissed = dismissed || (descriptors && descriptors->empty());
            if (!descriptors || descriptors->size() != 3) return;
            const pid_t pid = fork();
            if (pid == 0) become_agent(*descriptors);
            if (pid > 0) agents.insert(pid);
        });
        poller.wait();
        if (controller_needed && os::exists(home.file("ledger.db"))) {
            if (const auto reached = protocol::reach_controller(home); !reached) os::log(reached.error().what);
        }
    }
    return {};
}

} // namespace stint::agent
