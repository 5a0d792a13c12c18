#include "mpi/world.hpp"

#include "os/files.hpp"

#include <algorithm>

namespace stint::mpi {
namespace {

// Above those that shell scripts redirect.
constexpr int pmi_descriptor = 19;
// A rank's own exit status says more, if its task ends with it.
constexpr auto lost_rank_patience = Seconds(2);

} // namespace

void forget_enclosing_world(Environment& environment) {
    if (const auto first = environment.lower_bound("PMI");
        first == environment.end() || !first->first.starts_with("PMI"))
        return;
    for (const auto name :
         split("PMI_FD PMI_RANK PMI_SIZE PMI_JOBID PMI_PORT PMI_ID PMIX_NAMESPACE PMIX_RANK PMIX_HOSTNAME "
               "PMIX_SERVER_URI2 PMIX_SERVER_URI21 PMIX_SERVER_URI3 PMIX_SERVER_URI4 PMIX_SERVER_URI41 "
               "PMIX_SECURITY_MODE PMIX_GDS_MODULE PMIX_BFROP_BUFFER_TYPE PMIX_SERVER_TMPDIR "
               "PMIX_SYSTEM_TMPDIR",
               ' '))
        environment.erase(std::string(name));
}

World::World(Layout layout, protocol::MpiOffer offer, Sender send)
    : layout_(std::move(layout)), send_(std::move(send)), pmi_(layout_, *this) {
    // With no loopback, Open MPI cannot run at all.
    if (auto listener = os::listen_on_loopback())
        pmix_.emplace(layout_, static_cast<Host&>(*this), std::move(*listener));
    // On a machine that has only loopback, Intel MPI cannot look up even that address.
    if (layout_.part.all_tasks() > 1 || offer == protocol::MpiOffer::OnRequest || !os::has_network()) return;
    if (auto listener = os::listen_on_loopback())
        port_.emplace(layout_, static_cast<Host&>(*this), std::move(*listener));
}

Result<os::Fd> World::add_rank(std::uint32_t rank, os::Command& command) {
    auto& environment = command.inheritance.environment;
    if (pmix_) pmix_->add_variables(environment, rank);
    // MPICH would choose PMIx, with which it aborts.
    environment.emplace("MPIR_CVAR_PMI_VERSION", "1");
    // Old scripts point Intel MPI at their site's Slurm.
    if (const auto library = lookup(environment, "I_MPI_PMI_LIBRARY"); library && !os::exists(*library))
        environment.erase("I_MPI_PMI_LIBRARY");
    if (port_) {
        port_->add_variables(environment);
        return os::Fd();
    }
    auto socket = TRY(pmi_.connect(rank));
    command.passed[pmi_descriptor] = socket.get();
    environment["PMI_FD"] = std::to_string(pmi_descriptor);
    environment["PMI_RANK"] = std::to_string(rank);
    environment["PMI_SIZE"] = std::to_string(layout_.part.all_tasks());
    environment["PMI_JOBID"] = layout_.name;
    return socket;
}

void World::watch(os::Poller& poller) {
    pmi_.watch(poller);
    if (port_) port_->watch(poller);
    if (pmix_) pmix_->watch(poller);
    if (!failure_) poller.wake_at(lost_by_);
    if (!gathered_.empty()) poller.wake_after({});
}

void World::gather(protocol::Gather contribution) {
    if (layout_.part.hosts.size() > 1 && contribution.parts.size() != 1) send_(contribution);
    else gathered_.push_back({std::move(contribution.key), std::move(contribution.bytes)});
}

void World::take_gathered(const protocol::Gathered& gathered) {
    if (gathered.key == PmiServer::gather_key) pmi_.take_gathered(gathered.bytes);
    else if (pmix_) pmix_->take_gathered(gathered);
}

void World::give_up(ExitStatus exit, std::string reason) {
    if (!failure_) failure_ = {exit.ok() ? ExitStatus{.code = 1} : exit, std::move(reason)};
}

void World::has_aborted(std::uint32_t rank, std::int32_t code) {
    if (layout_.part.all_tasks() == 1) return; // it ends by itself, and its task may carry on
    give_up({.code = static_cast<std::uint8_t>(code)}, fmt("task {} called MPI_Abort with code {}", rank, code));
}

void World::has_lost_a_rank() {
    if (layout_.part.all_tasks() > 1) lost_by_ = lost_by_.value_or(os::tick() + lost_rank_patience);
}

void World::note_end(std::uint32_t rank, ExitStatus exit) {
    pmi_.hear(rank); // its last words
    ranks_[rank].exit = exit;
}

std::optional<protocol::Abort> World::advance() {
    if (pmix_) pmix_->hear();
    for (const auto& gathered : std::exchange(gathered_, {})) take_gathered(gathered);
    if (failure_ || most_begun_ == 0 || layout_.part.all_tasks() == 1) return failure_;
    // The others would wait for it for ever.
    for (const auto& [number, rank] : ranks_) {
        if (!rank.exit || rank.finalized >= most_begun_) continue;
        give_up(rank.exit.value_or(ExitStatus{}),
                fmt("task {} ended without calling {}", number,
                    rank.begun < most_begun_ ? "MPI_Init, which other tasks have called" : "MPI_Finalize"));
    }
    if (lost_by_ && os::tick() >= *lost_by_) give_up({}, "a rank ended without calling MPI_Finalize");
    return failure_;
}

} // namespace stint::mpi
