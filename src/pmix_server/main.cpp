// stint-pmix: OpenPMIx's server, for one node's ranks of one program. An agent starts it; see mpi/pmix_port.hpp.
#include "mpi/pmix_messages.hpp"
#include "os/files.hpp"
#include "os/network.hpp"
#include "os/socket.hpp"
#include "pmix_server/registration.hpp"
#include "protocol/channel.hpp"

#include <csignal>
#include <mutex>
#include <set>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

namespace stint::pmix {
namespace {

using mpi::RankEvent;

// The library calls back on its own thread, with no pointer of ours.
struct Server {
    mpi::Layout layout;
    std::string folder;
    std::mutex mutex; // for what follows
    protocol::Channel to_agent;
    std::multimap<std::string, std::pair<ModexCallback, void*>> fences;
    std::uint32_t finalized = 0;
    std::uint32_t hung_up = 0;
};

Server& server() {
    static Server only;
    return only;
}

// It has arrived before the rank is answered, so the agent knows of it by the time that the rank ends.
void tell(const mpi::FromPmixServer& message) {
    const std::scoped_lock lock(server().mutex);
    server().to_agent.send(message);
    server().to_agent.flush(std::chrono::hours(24));
}

Status on_connected(const Proc* rank, void* /*object*/, OpCallback /*done*/, void* /*data*/) {
    tell(RankEvent{RankEvent::Kind::Began, rank->rank});
    return done_already;
}

Status on_finalized(const Proc* rank, void* /*object*/, OpCallback /*done*/, void* /*data*/) {
    tell(RankEvent{RankEvent::Kind::Finalized, rank->rank});
    const std::scoped_lock lock(server().mutex);
    ++server().finalized;
    return done_already;
}

Status on_abort(const Proc* rank, void* /*object*/, int code, const char* /*message*/, Proc* /*victims*/,
                std::size_t /*count*/, OpCallback done, void* data) {
    tell(RankEvent{RankEvent::Kind::Aborted, rank->rank, code});
    done(success, data);
    return success;
}

Status on_fence(const Proc* ranks, std::size_t count, const Info* /*options*/, std::size_t /*option_count*/,
                char* bytes, // NOLINT(readability-non-const-parameter)
                std::size_t size, ModexCallback done, void* data) {
    const auto& tasks = server().layout.part.tasks;
    std::set<std::uint32_t> parts;
    std::set<std::uint32_t> members;
    for (const auto& proc : std::span(ranks, count)) members.insert(proc.rank);
    protocol::Gather contribution{.bytes = std::string(std::string_view(bytes, size))};
    for (auto rank : members) {
        contribution.key += fmt("{},", rank);
        std::uint32_t part = 0;
        for (; part < tasks.size() && rank >= tasks[part]; ++part) rank -= tasks[part];
        parts.insert(part);
    }
    if (members.lower_bound(first_special_rank) == members.end()) contribution.parts.assign(parts.begin(), parts.end());
    {
        const std::scoped_lock lock(server().mutex);
        server().fences.emplace(contribution.key, std::pair(done, data));
    }
    tell(contribution);
    return success;
}

// Without one, the library would not even remove the files that ranks ask it to.
Status on_job_control(const Proc* /*rank*/, const Proc* /*targets*/, std::size_t /*count*/, const Info* /*orders*/,
                      std::size_t /*order_count*/, void* /*done*/, void* /*data*/) {
    return not_supported;
}

void end_fence(protocol::Gathered gathered) {
    std::unique_lock lock(server().mutex);
    const auto fence = server().fences.extract(gathered.key);
    lock.unlock();
    if (!fence) return;
    auto* const bytes = std::make_unique<std::string>(std::move(gathered.bytes)).release();
    const auto [done, data] = fence.mapped();
    done(
        success, bytes->data(), bytes->size(), data,
        [](void* kept) { const std::unique_ptr<std::string> owned(static_cast<std::string*>(kept)); }, bytes);
}

void copy_stream(int from, int to) {
    std::string bytes(1U << 16U, '\0');
    for (ssize_t count = 0; (count = read(from, bytes.data(), bytes.size())) > 0;) {
        if (!os::write_all(to, std::string_view(bytes).substr(0, static_cast<std::size_t>(count)))) break;
    }
    shutdown(to, SHUT_WR);
}

// The library listens by itself, and cannot be given a connection that is already made.
void relay(const os::Fd& rank, const std::string& port) {
    const auto library = os::connect_tcp("127.0.0.1", port);
    if (!library) return tell(library.error());
    {
        const std::jthread answers(copy_stream, library->get(), rank.get());
        copy_stream(rank.get(), library->get());
    }
    std::unique_lock lock(server().mutex);
    const bool is_lost = ++server().hung_up > server().finalized;
    const bool is_last = server().hung_up == server().layout.local_ranks();
    lock.unlock();
    if (is_lost) tell(RankEvent{RankEvent::Kind::Lost});
    if (!is_last) return;
    tell(protocol::Done{});
    shutdown(STDIN_FILENO, SHUT_RD);
}

Result<> serve(protocol::Channel& from_agent) {
    auto first = from_agent.receive<mpi::ToPmixServer>();
    auto* const layout = first ? std::get_if<mpi::Layout>(&*first) : nullptr;
    if (layout == nullptr) return {};
    server().layout = std::move(*layout);
    auto folder = server().layout.folder + "/.pmix-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) return os::system_error("create a folder in", server().layout.folder);
    server().folder = folder;
    static ServerModule callbacks{.client_connected = on_connected,
                                  .client_finalized = on_finalized,
                                  .abort = on_abort,
                                  .fence = on_fence,
                                  .job_control = on_job_control};
    std::thread([port = TRY(start_server(callbacks, server().layout, folder))] {
        while (auto passed = os::receive_descriptors(STDOUT_FILENO)) {
            for (auto& rank : *passed) std::thread(relay, std::move(rank), port).detach();
        }
    }).detach();
    while (auto message = from_agent.receive<mpi::ToPmixServer>()) {
        if (auto* gathered = std::get_if<protocol::Gathered>(&*message)) end_fence(std::move(*gathered));
    }
    PMIx_server_finalize(); // which removes what dead ranks have left in /dev/shm
    return {};
}

} // namespace
} // namespace stint::pmix

int main() {
    using namespace stint;
    // It ends when the agent hangs up, and until then ranks that are being ended may still need it.
    for (const int ignored : {SIGPIPE, SIGTERM, SIGINT, SIGUSR1, SIGUSR2, SIGHUP}) (void)std::signal(ignored, SIG_IGN);
    protocol::Channel from_agent(os::duplicate(STDIN_FILENO).value_or(os::Fd()));
    pmix::server().to_agent = protocol::Channel(os::duplicate(STDIN_FILENO).value_or(os::Fd()));
    const auto served = pmix::serve(from_agent);
    if (!served) pmix::tell(served.error());
    if (!pmix::server().folder.empty()) os::remove_tree(pmix::server().folder);
    _exit(served ? 0 : 1); // relays may still be at work
}
