// stint-controller STATE CONFIG SOCKETS. Commands start it when they need it (protocol/client.cpp).
// `stint` also hands it the commands that need the Azure SDK, to run in the caller's own environment.
#include "controller/server.hpp"
#include "manage/commands.hpp"
#include "os/files.hpp"
#include "os/spawn.hpp"

#include <csignal>
#include <fcntl.h>
#include <unistd.h>

namespace stint::controller {
namespace {

constexpr off_t log_bytes = 4 << 20;

// Also tells the command that started us, which reads these streams to their end, that we listen.
void redirect_to_log(const protocol::Home& home) {
    const auto path = home.file("controller.log");
    if (const auto status = os::status_of(path); status && status->st_size > log_bytes)
        (void)os::rename_durably(path, path + ".old");
    const auto log = os::open_file(path, O_WRONLY | O_CREAT | O_APPEND);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(log ? log->get() : STDIN_FILENO, stream);
}

Result<> run(const Words& arguments) {
    if (arguments.size() != 3)
        return fail(Fault::System, "stint-controller is started by stint's commands", "see 'stint controller --help'");
    os::close_other_descriptors();
    os::lift_soft_limits();
    for (const int ignored : {SIGPIPE, SIGHUP, SIGXFSZ}) (void)std::signal(ignored, SIG_IGN);
    auto signals = TRY(os::Signals::catch_these({SIGTERM, SIGINT, SIGCHLD}));
    const auto home = TRY(protocol::Home::at(arguments[0], arguments[1], arguments[2]));
    const auto state_lock = TRY(StateLock::acquire(home));
    if (!state_lock) return {};

    bool jobs_may_run = !os::list_directory(home.file("runs")).empty();
    const auto served = ledger::Ledger::open(home.file("ledger.db")).and_then([&](ledger::Ledger ledger) -> Result<> {
        Server server(home, std::move(ledger), std::move(signals));
        TRY(server.open());
        redirect_to_log(home);
        server.serve(*state_lock);
        jobs_may_run = server.has_running_jobs();
        return {};
    });
    if (!jobs_may_run) state_lock->vacate();
    return served;
}

} // namespace
} // namespace stint::controller

int main(int count, char** values) {
    const stint::Words words(values + 1, values + count);
    if (const auto status = stint::manage::run_command(words)) return *status;
    const auto result = stint::controller::run(words);
    if (!result) (void)stint::os::write_all(STDERR_FILENO, result.error().what + '\n' + result.error().advice + '\n');
    _exit(result ? 0 : 1); // threads may still be inside the SDK, whose statics must not be destroyed under them
}
