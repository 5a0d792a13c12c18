// stint-node NAME=VALUE... The engine starts it on each rented node. It is apart from `stint` because it links the
// Azure SDK, whose libraries lie beside it.
#include "cloud_node/job_files.hpp"
#include "cloud_node/mounting.hpp"
#include "node/node.hpp"
#include "os/files.hpp"
#include "os/poller.hpp"

#include <csignal>
#include <unistd.h>

namespace stint::cloud_node {
namespace {

constexpr std::size_t threads = 8; // for reports, orders, files, commands and tunnels

// Threads may still be at work, inside the SDK and the stores, so nothing is destroyed.
[[noreturn]] void leave(const Result<int>& status) {
    if (!status)
        (void)os::write_all(STDERR_FILENO,
                            fmt("stint node: error: {}\n{}\n", status.error().what, status.error().advice));
    _exit(status ? *status : status.error().status);
}

Result<int> run(const Words& words) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    node::Context context(words);
    TRY(context.load([](const std::string& path) { return os::read_file(path); }));
    const bool shares_node = !context.is_runner() && can_isolate_mounts();
    // Before there is a thread that could take them instead.
    if (!context.is_runner()) TRY(os::Signals::catch_these({SIGCHLD, SIGTERM}));
    Links links(context.manifest, lookup(context.given, "certificates").value_or(""));
    context.store = &links.store();
    context.threads = threads;
    links.keep_renewed();
    if (!context.is_runner()) leave(node::run_worker(context, {os::own_program()}, shares_node));
    leave(node::run_assignment(context, [&](node::Context& own) -> Result<std::unique_ptr<node::WorkDir>> {
        return JobFiles::set_up(own, links);
    }));
}

} // namespace
} // namespace stint::cloud_node

int main(int count, char** values) { stint::cloud_node::leave(stint::cloud_node::run({values + 1, values + count})); }
