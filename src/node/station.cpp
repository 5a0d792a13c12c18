#include "node/station.hpp"

#include "agent/launcher.hpp"
#include "dialects/all/settings.hpp"
#include "meter/node_meter.hpp"
#include "meter/variables.hpp"
#include "node/retry_queue.hpp"
#include "node/slurm_allocation.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"
#include "protocol/client.hpp"

#include <unistd.h>

namespace stint::node {
namespace {

// The engine's launcher set these for us; a job's own programs would take them for theirs.
constexpr std::string_view launcher_variables = "RANK LOCAL_RANK NODE_RANK WORLD_SIZE";

// Short, and on no share.
Result<std::string> make_socket_folder() {
    for (std::string name : {"/dev/shm/stint-XXXXXX", "/tmp/stint-XXXXXX"}) {
        if (mkdtemp(name.data()) != nullptr) return name;
    }
    return os::system_error("create a folder in", "/tmp");
}

std::uint32_t own_rank(const Venue& venue) {
    const auto rank = lookup(venue.given, "rank").or_else([] { return os::variable("NODE_RANK"); });
    return rank == "any" ? Station::any_rank : rank.and_then(parse_number<std::uint32_t>).value_or(0);
}

int be_helper(const Words& arguments) {
    if (arguments[1] == "meter") {
        meter::run_node_meter(os::Fd(STDIN_FILENO));
        return 0;
    }
    return protocol::Home::at(arguments[2], arguments[3], arguments[4]).and_then(agent::run_launcher) ? 0 : 1;
}

// On Slurm every task has its own, so loading them afresh would add much to a short one.
// A meter of GPUs is loaded all the same, since the job's LD_LIBRARY_PATH may be what finds their library.
Result<pid_t> fork_helper(const os::Command& command) { return os::fork_as(command, be_helper); }

template <class T> std::vector<T> part_of(const std::vector<T>& all, std::size_t slot, std::size_t each) {
    const auto first = std::min(all.size(), slot * each);
    return {all.begin() + static_cast<std::ptrdiff_t>(first),
            all.begin() + static_cast<std::ptrdiff_t>(std::min(all.size(), first + each))};
}

} // namespace

Result<std::unique_ptr<Station>> Station::set_up(protocol::Manifest manifest, const Venue& venue) {
    auto folder = TRY(os::current_directory());
    auto& spec = manifest.job.spec;
    auto sockets = TRY(make_socket_folder());
    auto state = venue.state_folder();
    if (spec.cloud.service == Service::Slurm) {
        take_node_count(spec.resources);
        // Tasks on other nodes write their regions to the first's.
        const bool is_for_all = spec.resources.nodes > 1 && !venue.given.contains("rank");
        state = is_for_all ? fmt("{}/state.{}", venue.given.at("desk"), venue.trial) : sockets;
    }
    auto home = TRY(protocol::Home::at(state, state + "/config.toml", std::move(sockets)));
    auto station = std::make_unique<Station>(std::move(manifest), venue, std::move(home), std::move(folder));
    const auto& [packing, gpus] = std::tie(station->manifest_.packing, station->manifest_.job.spec.resources.gpus);
    if (const auto shared = os::variable("AZ_BATCH_NODE_SHARED_DIR"); shared && packing.sharers > 1 && gpus != 0) {
        station->gpu_claims_ = TRY(GpuClaims::take(station->machine_.gpus, gpus, *shared));
        station->machine_.gpus = station->gpu_claims_.gpus;
    }
    return station;
}

Station::Station(protocol::Manifest manifest, const Venue& venue, protocol::Home home, std::string folder)
    : manifest_(std::move(manifest)), venue_(&venue), home_(std::move(home)), engines_folder_(std::move(folder)),
      folder_(shares_work_dir() ? engines_folder_ : venue.work_dir->place()),
      rank_(manifest_.job.spec.resources.nodes > 1 ? own_rank(venue) : 0),
      engine_(home_, lookup(venue.given, "tools").value_or(""),
              is_in_slurm() && manifest_.job.spec.resources.gpus == 0 ? fork_helper : os::spawn) {
    if (is_in_slurm()) engine_.configure(machine_ = allocated_machine());
    else size_up();
}

void Station::size_up() {
    const auto& [packing, wanted] = std::tie(manifest_.packing, manifest_.job.spec.resources);
    // A job that has the node to itself has paid for all of it, so it is kept from none.
    engines::local::MachineSettings settings{.cpus = packing.machine.cpus, .bind_cpus = packing.slots > 1};
    if (packing.machine.is_known()) {
        settings.memory = packing.machine.memory;
        settings.gpus.emplace();
        while (settings.gpus->size() < (wanted.gpus != 0 ? packing.machine.gpus : 0))
            settings.gpus->push_back(std::to_string(settings.gpus->size()));
    }
    engine_.configure(machine_ = engines::local::discover_machine(settings));
}

Station::~Station() { os::remove_tree(home_.sockets()); }

Placement Station::placement(std::uint32_t slot) const {
    if (is_in_slurm()) return {machine_.name, machine_.cpus, machine_.memory, machine_.gpus};
    const auto wanted = manifest_.job.spec.resources.on_each_node();
    const auto memory = wanted.memory_for(wanted.cpu_count());
    return {.node = machine_.name,
            .cpus = wanted.exclusive ? machine_.cpus : part_of(machine_.cpus, slot, wanted.cpu_count()),
            .memory = memory == Mebibytes{} ? machine_.memory : memory,
            .gpus = wanted.exclusive ? machine_.gpus : part_of(machine_.gpus, slot, wanted.gpus),
            .boot = machine_.boot};
}

std::optional<std::string> Station::stand_in(const Job& job, const std::string Streams::* stream) const {
    const auto path = dialects::stream_path(job, stream);
    if (protocol::is_written_by_node(job.spec, path)) return std::nullopt;
    return fmt("{}/slurm-{}.{}", home_.state(), to_string(job.id),
               path == dialects::stream_path(job, &Streams::output) ? "out" : "err");
}

Environment Station::stand_ins(const Job& job) const {
    Environment files;
    for (const auto stream : {&Streams::output, &Streams::error}) {
        if (auto file = stand_in(job, stream)) files[plain_path(dialects::stream_path(job, stream))] = std::move(*file);
    }
    return files;
}

Result<> Station::fill_work_dir(const std::string& changes) const {
    auto* const files = venue_->work_dir.get();
    if (files == nullptr) return {};
    TRY(about("the job's files cannot be put on the node", persist([&] { return files->fill(changes); })));
    (void)files->take_additions(false); // they are asked for again
    return {};
}

void Station::add_own_variables(Environment& environment) const {
    environment["STINT_HOME"] = home_.state();
    environment["STINT_SOCKET_DIR"] = home_.sockets();
    if (manifest_.job.spec.resources.nodes > 1 && !shares_work_dir())
        environment[meter::copied_folder_variable] = os::real_path(folder_);
    if (rank_ != 0) environment[protocol::conductor_variable] = "elsewhere";
}

std::vector<Step> Station::measure(const Job& job) {
    const auto time = job.run_time(os::now());
    auto& next = next_measure_.try_emplace(job.id, Seconds(1)).first->second;
    if (time < next) return {};
    next = time + std::min<Duration>(time, Seconds(60));
    auto agent = protocol::call_agent(home_.agent_socket(job.id), protocol::Measure{});
    if (!agent) return {};
    return protocol::hear_agent<protocol::Measurements>(*agent).value_or(protocol::Measurements{}).steps;
}

void Station::launch(Job job, const Environment& extra) {
    // Its nodes need not be alike.
    if (is_in_slurm()) std::tie(job.placement.cpus, job.placement.gpus) = std::tie(machine_.cpus, machine_.gpus);
    const auto known = job;
    if (!shares_work_dir()) job.spec.work_dir = folder_;
    const auto input = dialects::stream_path(job, &Streams::input);
    job.spec.streams = dialects::stream_paths(known);
    job.spec.streams.input = input;
    for (const auto stream : {&Streams::output, &Streams::error}) {
        const auto file = stand_in(known, stream);
        // The engine keeps logs/, so the output is there even if it never reaches the submitter. It is only a
        // second name, since a job may well clear that folder.
        if (file && os::write_file(*file, "", 0644) && rank_ == 0) {
            const auto kept = fmt("{}/logs/{}", engines_folder_, os::base_name(*file));
            os::remove_file(kept);
            std::ignore = link(file->c_str(), kept.c_str());
            if (venue_->work_dir) venue_->work_dir->show_stream(plain_path(job.spec.streams.*stream), *file);
        }
        if (file) job.spec.streams.*stream = *file;
    }

    const bool is_in_place = folder_ == known.spec.copied_folder();
    if (!job.spec.shares(job.spec.submit_dir) && !(is_in_place && Mount{folder_}.holds(job.spec.submit_dir)))
        job.spec.submit_dir = job.spec.work_dir;

    engines::Payload payload{.inheritance = os::current_inheritance(),
                             .kill_wait = manifest_.kill_wait,
                             .metering = manifest_.metering,
                             .has_whole_node =
                                 !is_in_slurm() && manifest_.packing.slots * manifest_.packing.sharers == 1};
    if (!is_in_slurm()) payload.metering.estimate.vm_size = manifest_.packing.machine.name;
    if (rank_ == 0) payload.stand_ins = stand_ins(known);
    payload.inheritance.umask = manifest_.inheritance.umask;
    auto& environment = payload.inheritance.environment;
    for (const auto name : split(launcher_variables, ' ')) environment.erase(std::string(name));
    if (const auto shared = os::variable("AZ_BATCH_NODE_SHARED_DIR"))
        payload.memory_folder = fmt("{}/stint-memory-{}", *shared, getuid());
    if (is_in_slurm()) {
        add_submitters_variables(environment, manifest_.inheritance.environment);
        payload.memory_folder = "";
        // A login node's hard limits are often tight, and are not meant for jobs.
        payload.inheritance.limits = manifest_.inheritance.limits;
        for (auto& limit : payload.inheritance.limits) limit.hard.reset();
    } else {
        for (const auto& [name, value] : manifest_.inheritance.environment) environment[name] = value;
    }
    for (const auto& [name, value] : extra) environment[name] = value;
    add_own_variables(environment);
    if (rank_ == 0)
        std::tie(payload.script, payload.prolog, payload.epilog) =
            std::tie(manifest_.script, manifest_.prolog, manifest_.epilog);
    else job.spec.owner = os::own_process(); // it only holds steps, and must not outlive us
    engine_.prepare(job, std::move(payload));
    engine_.begin(engines::RunId::of(job));
}

} // namespace stint::node
