#include "node/node_setup.hpp"

#include "agent/launcher.hpp"
#include "dialects/all/settings.hpp"
#include "dialects/common/containers.hpp"
#include "meter/node_meter.hpp"
#include "meter/variables.hpp"
#include "node/retry_queue.hpp"
#include "node/slurm_allocation.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"
#include "protocol/client.hpp"
#include "protocol/native_slurm.hpp"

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

template <class T> std::vector<T> at_places(const std::vector<T>& all, const std::vector<std::uint32_t>& places) {
    std::vector<T> some;
    for (const auto place : places) {
        if (place < all.size()) some.push_back(all[place]);
    }
    return some;
}

std::string moved(const std::string& path, const std::string& from, const std::string& to) {
    return !from.empty() && from != "/" && Mount{from}.holds(path) ? to + path.substr(from.size())
           : path == from                                          ? to
                                                                   : path;
}

} // namespace

Result<std::unique_ptr<NodeSetup>> NodeSetup::set_up(const Context& context) {
    auto folder = TRY(os::current_directory());
    const auto& [packing, resources] = std::tie(context.offer.packing, context.offer.job.spec.resources);
    auto sockets = TRY(make_socket_folder());
    // Where the nodes share a disk, tasks on the others write their regions to the first's.
    const bool needs_folder = context.backend().is_rented || (resources.nodes > 1 && context.rank() == 0);
    const auto state = needs_folder ? context.state_folder() : sockets;
    auto home = TRY(protocol::Home::at(state, state + "/config.toml", std::move(sockets)));
    auto setup = std::make_unique<NodeSetup>(context, std::move(home), std::move(folder));
    if (const auto shared = os::variable("AZ_BATCH_NODE_SHARED_DIR");
        shared && packing.sharers > 1 && resources.gpus != 0) {
        setup->gpu_claims_ = TRY(GpuClaims::take(setup->machine_.gpus, resources.gpus, *shared));
        setup->machine_.gpus = setup->gpu_claims_.gpus;
    }
    return setup;
}

NodeSetup::NodeSetup(const Context& context, protocol::Home home, std::string folder)
    : context_(&context), offer_(&context.offer), home_(std::move(home)), engines_folder_(std::move(folder)),
      folder_(shares_work_dir() ? engines_folder_ : context.work_dir->place()), is_first_(context.rank() == 0),
      engine_(home_, lookup(context.given, "tools").value_or(""),
              is_in_slurm() && offer_->job.spec.resources.gpus == 0 ? fork_helper : os::spawn) {
    if (is_in_slurm()) engine_.configure(machine_ = allocated_machine());
    else size_up();
}

void NodeSetup::size_up() {
    const auto& [packing, wanted, demand] = std::tie(offer_->packing, offer_->job.spec.resources, offer_->demand);
    // A job that has the node to itself has paid for all of it, so it is kept from none.
    const bool shares_node = !demand.is_whole && context_->manifest.keep_warm > Seconds{};
    engines::local::MachineSettings settings{.cpus = packing.machine.cpus,
                                             .bind_cpus = packing.slots > 1 || shares_node};
    if (packing.machine.is_known()) {
        settings.memory = packing.machine.memory;
        settings.gpus.emplace();
        while (settings.gpus->size() < (wanted.gpus != 0 ? packing.machine.gpus : 0))
            settings.gpus->push_back(std::to_string(settings.gpus->size()));
    }
    engine_.configure(machine_ = engines::local::discover_machine(settings));
    if (!shares_node) return;
    machine_.cpus = at_places(machine_.cpus, context_->assignment.cpus);
    if (packing.machine.is_known()) {
        machine_.gpus = at_places(machine_.gpus, context_->assignment.gpus);
        machine_.memory = {demand.memory.count / packing.slots};
    }
}

NodeSetup::~NodeSetup() { os::remove_tree(home_.sockets()); }

Placement NodeSetup::placement(std::uint32_t slot) const {
    if (is_in_slurm()) return {machine_.name, machine_.cpus, machine_.memory, machine_.gpus};
    const auto wanted = offer_->job.spec.resources.on_each_node();
    const auto memory = wanted.memory_for(wanted.cpu_count());
    return {.node = machine_.name,
            .cpus = wanted.exclusive ? machine_.cpus : part_of(machine_.cpus, slot, wanted.cpu_count()),
            .memory = memory == Mebibytes{} ? machine_.memory : memory,
            .gpus = wanted.exclusive ? machine_.gpus : part_of(machine_.gpus, slot, wanted.gpus),
            .boot = machine_.boot};
}

std::optional<std::string> NodeSetup::stand_in(const Job& job, const std::string Streams::* stream) const {
    const auto path = dialects::stream_path(job, stream);
    if (!job.spec.is_batch() || protocol::is_written_by_node(job.spec, path)) return std::nullopt;
    return fmt("{}/slurm-{}.{}", home_.state(), to_string(job.id),
               path == dialects::stream_path(job, &Streams::output) ? "out" : "err");
}

Environment NodeSetup::stand_ins(const Job& job) const {
    Environment files;
    for (const auto stream : {&Streams::output, &Streams::error}) {
        if (auto file = stand_in(job, stream)) files[plain_path(dialects::stream_path(job, stream))] = std::move(*file);
    }
    return files;
}

Result<> NodeSetup::fill_work_dir(const protocol::ShareJournal& journal) const {
    auto* const files = context_->work_dir.get();
    if (files == nullptr) return {};
    TRY(about("the job's files cannot be put on the node", persist([&] { return files->fill(journal); })));
    (void)files->take_additions(false); // they are asked for again
    return {};
}

std::string NodeSetup::on_node(const std::string& path) const {
    if (!shares_work_dir()) return moved(path, offer_->job.spec.copied_folder(), folder_);
    const auto share = context_->work_dir ? context_->work_dir->moved_share() : Mount{};
    return moved(path, share.path, share.source);
}

std::string NodeSetup::at_home(const std::string& path) const {
    const auto& spec = offer_->job.spec;
    // Where a link takes the place of a mount, a process finds itself at the link's target.
    for (const auto& mount : spec.cloud.mounts) {
        if (auto known = moved(path, os::real_path(on_node(mount.path)), mount.path); known != path) return known;
    }
    if (shares_work_dir()) return path;
    return moved(moved(path, folder_, spec.copied_folder()), os::real_path(folder_), spec.copied_folder());
}

Environment NodeSetup::node_variables() {
    auto variables = os::current_environment();
    for (const auto name : split(launcher_variables, ' ')) variables.erase(std::string(name));
    return variables;
}

void NodeSetup::add_own_variables(Environment& environment) const {
    environment["STINT_HOME"] = home_.state();
    environment["STINT_SOCKET_DIR"] = home_.sockets();
    if (offer_->job.spec.resources.nodes > 1 && !shares_work_dir())
        environment[meter::copied_folder_variable] = os::real_path(folder_);
    if (!is_first_) environment[protocol::router_variable] = "elsewhere";
}

std::vector<Step> NodeSetup::measure(const Job& job) {
    const auto time = job.run_time(os::now());
    auto& next = next_measure_.try_emplace(job.id, Seconds(1)).first->second;
    if (time < next) return {};
    next = time + std::min<Duration>(time, Seconds(60));
    auto agent = protocol::call_agent(home_.agent_socket(job.id), protocol::Measure{});
    if (!agent) return {};
    return protocol::hear_agent<protocol::Measurements>(*agent).value_or(protocol::Measurements{}).steps;
}

void NodeSetup::launch(Job job, const Environment& extra) {
    // Its nodes need not be alike.
    if (is_in_slurm()) std::tie(job.placement.cpus, job.placement.gpus) = std::tie(machine_.cpus, machine_.gpus);
    const auto known = job;
    job.spec.work_dir = on_node(job.spec.work_dir);
    if (!shares_work_dir())
        (void)os::make_directories(job.spec.work_dir, 0777); // only a synced folder has all that is below it
    const auto input = dialects::stream_path(job, &Streams::input);
    if (job.spec.is_batch()) {
        job.spec.streams = dialects::stream_paths(known);
        job.spec.streams.input = input;
    } else {
        job.spec.owner = ProcessId{}; // its owner is on another machine
    }
    for (const auto stream : {&Streams::output, &Streams::error}) {
        const auto file = stand_in(known, stream);
        // The engine keeps logs/, so the output is there even if it never reaches the submitter. It is only a
        // second name, since a job may well clear that folder.
        if (file && os::write_file(*file, "", 0644) && is_first_) {
            const auto kept = fmt("{}/logs/{}", engines_folder_, os::base_name(*file));
            os::remove_file(kept);
            std::ignore = link(file->c_str(), kept.c_str());
            if (context_->work_dir) context_->work_dir->show_stream(plain_path(job.spec.streams.*stream), *file);
        }
        if (file) job.spec.streams.*stream = *file;
    }

    const bool is_in_place = folder_ == known.spec.copied_folder();
    if (!job.spec.shares(job.spec.submit_dir) && !(is_in_place && Mount{folder_}.holds(job.spec.submit_dir)))
        job.spec.submit_dir = job.spec.work_dir;
    else job.spec.submit_dir = on_node(job.spec.submit_dir);

    engines::Payload payload{.inheritance = os::current_inheritance(),
                             .kill_wait = offer_->kill_wait,
                             .metering = offer_->metering,
                             .has_whole_node = !is_in_slurm() && offer_->packing.slots * offer_->packing.sharers == 1 &&
                                               (offer_->demand.is_whole || context_->manifest.keep_warm <= Seconds{})};
    if (!is_in_slurm()) payload.metering.estimate.vm_size = offer_->packing.machine.name;
    if (is_first_) payload.stand_ins = stand_ins(known);
    payload.inheritance.umask = offer_->inheritance.umask;
    auto& environment = payload.inheritance.environment = node_variables();
    payload.memory_folder = context_->node_folder() + "/memory";
    if (const auto shared = os::variable("AZ_BATCH_NODE_SHARED_DIR"))
        payload.memory_folder = fmt("{}/stint-memory-{}", *shared, getuid());
    if (is_in_slurm()) {
        add_submitters_variables(environment, offer_->inheritance.environment);
        protocol::use_own_ids(environment, known);
        payload.memory_folder = "";
        // A login node's hard limits are often tight, and are not meant for jobs.
        payload.inheritance.limits = offer_->inheritance.limits;
        for (auto& limit : payload.inheritance.limits) limit.hard.reset();
    } else {
        for (const auto& [name, value] : offer_->inheritance.environment) environment[name] = value;
    }
    if (const auto& software = known.spec.cloud.software; !software.prefix.empty()) {
        const auto prefix = environment[software.is_conda ? "CONDA_PREFIX" : "VIRTUAL_ENV"] = on_node(software.prefix);
        environment["PATH"] = fmt("{}/bin:{}", prefix, lookup(environment, "PATH").value_or("/usr/bin:/bin"));
    }
    if (!known.spec.cloud.image.empty())
        environment[dialects::container_variable] = dialects::container_text(known.spec.cloud);
    environment.erase(protocol::router_variable); // of the job that submitted it
    for (const auto& [name, value] : extra) environment[name] = value;
    add_own_variables(environment);
    if (is_first_)
        std::tie(payload.script, payload.prolog, payload.epilog) =
            std::tie(offer_->script, offer_->prolog, offer_->epilog);
    else job.spec.owner = os::own_process(); // it only holds steps, and must not outlive us
    engine_.prepare(job, std::move(payload));
    engine_.begin(engines::RunId::of(job));
}

} // namespace stint::node
