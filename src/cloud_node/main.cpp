// stint-node NAME=VALUE... The engine starts it on each rented node. It is apart from `stint` because it links the
// Azure SDK, whose libraries lie beside it.
#include "cloud_node/job_files.hpp"
#include "node/node.hpp"

#include <csignal>
#include <unistd.h>

namespace stint::cloud_node {
namespace {

constexpr std::size_t threads = 3; // for the news, the orders and the files

// Threads may still be at work, inside the SDK and the stores, so nothing is destroyed.
[[noreturn]] void leave(const Result<int>& status) {
    if (!status)
        (void)os::write_all(STDERR_FILENO,
                            fmt("stint node: error: {}\n{}\n", status.error().what, status.error().advice));
    _exit(status.value_or(1));
}

Result<int> run(const Words& words) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    node::Venue venue(words);
    const auto path = lookup(venue.given, "manifest").value_or("");
    if (path.empty()) return fail(Fault::Usage, "this is started by the engine, which must give it the job's manifest");
    auto manifest = protocol::decode<protocol::Manifest>(TRY(os::read_file(path)));
    if (!manifest) return fail(Fault::System, "the job's manifest is damaged");
    umask(manifest->inheritance.umask);
    Links links(*manifest, lookup(venue.given, "certificates").value_or(""));
    venue.desk = std::make_unique<os::StorePart>(links.store(), manifest->desk);
    venue.news = std::make_unique<os::StorePart>(links.store(), manifest->news);
    venue.threads = threads;
    auto files = TRY(JobFiles::set_up(*manifest, venue, links));
    const auto* const kept = files.get();
    venue.work_dir = std::move(files);
    links.keep_renewed();
    const auto status = node::run_trial(std::move(*manifest), venue);
    if (kept != nullptr) kept->clear_away();
    leave(status);
}

} // namespace
} // namespace stint::cloud_node

int main(int count, char** values) { stint::cloud_node::leave(stint::cloud_node::run({values + 1, values + count})); }
