#include "engines/local/local_engine.hpp"

#include "core/overloaded.hpp"
#include "engines/local/backfill.hpp"
#include "meter/variables.hpp"
#include "os/files.hpp"
#include "os/log.hpp"
#include "os/processes.hpp"
#include "os/socket.hpp"
#include "protocol/job_folders.hpp"
#include "protocol/run_journal.hpp"

#include "protocol/command_links.hpp"
#include <csignal>
#include <fcntl.h>
#include <set>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

namespace stint::engines::local {
namespace {

constexpr std::string_view runs_folder = "runs";
constexpr Duration relaunch_delay = Seconds(1);
constexpr Duration reconnect_delay = std::chrono::milliseconds(100);

// With their agent gone, nothing else would end them. The marker also finds those that left their session.
void kill_abandoned(const std::string& agent_socket) {
    constexpr int most_rounds = 20; // each catches what forked during the one before
    for (int round = 0; round < most_rounds; ++round) {
        auto pids = os::processes_marked(fmt("{}={}", protocol::agent_variable, agent_socket));
        if (pids.empty()) return;
        for (const auto marked : std::vector(pids)) {
            for (const auto& process : os::descendants(marked)) pids.push_back(process.pid);
        }
        for (const auto pid : pids) kill(pid, SIGKILL);
    }
}

Result<os::Fd> create_journal(const std::string& path) {
    if (auto journal = os::open_file(path, O_RDWR | O_CREAT); journal || errno != ENOENT) return journal;
    TRY(os::make_directories(os::parent_directory(path), 0700));
    return os::open_file(path, O_RDWR | O_CREAT);
}

} // namespace

void LocalEngine::configure(const MachineSettings& settings) {
    auto drains = std::move(machine_.drains);
    machine_ = discover_machine(settings);
    machine_.drains = std::move(drains);
}

std::vector<Partition> LocalEngine::layout() const {
    std::vector<Node> nodes;
    for (const auto& name : machine_.nodes())
        nodes.push_back(
            {.name = name,
             .cpus = static_cast<std::uint32_t>(machine_.cpus.size()),
             .memory = machine_.memory,
             .gpus = static_cast<std::uint32_t>(machine_.gpus.size()),
             .features = machine_.features,
             .drain = machine_.drains.contains(name) ? std::optional(machine_.drains.at(name)) : std::nullopt});
    return {{std::string(local_cluster), true, machine_.default_memory_per_cpu(), std::move(nodes)}};
}

std::vector<Partition> LocalEngine::partitions(const ActiveJobs& active) const {
    struct sysinfo info{};
    sysinfo(&info);
    utsname system{};
    uname(&system);
    auto partitions = layout();
    auto& nodes = partitions.front().nodes;
    for (auto& node : nodes) {
        node.memory_free = {(info.freeram * info.mem_unit) >> 20U};
        node.load_percent = static_cast<std::uint32_t>((info.loads[1] * 100) >> SI_LOAD_SHIFT);
        node.architecture = system.machine;
        node.system = fmt("{} {}", system.sysname, system.release);
        node.booted = os::now() - Seconds(info.uptime);
    }
    for (const auto* job : active) {
        for (const auto& held : job->placement.by_host()) {
            auto& node = nodes[machine_.place_of(held.node)];
            const auto cpus = static_cast<std::uint32_t>(held.cpus.size());
            if (job->state != State::Suspended) node.cpus_in_use = std::min(node.cpus, node.cpus_in_use + cpus);
            node.memory_in_use.count += held.memory.count;
            node.gpus_in_use = std::min(node.gpus, node.gpus_in_use + static_cast<std::uint32_t>(held.gpus.size()));
        }
    }
    return partitions;
}

Result<> LocalEngine::check(const JobSpec& spec) const { return check_fit(machine_, spec); }

std::unique_ptr<Planner> LocalEngine::plan(const ActiveJobs& active, Instant now) const {
    return std::make_unique<Backfill>(machine_, active, now);
}

std::string LocalEngine::journal_path(RunId run) const {
    return home_.file(fmt("{}/{}.{}", runs_folder, to_string(run.job), run.restarts));
}

Result<std::string> LocalEngine::command_folder_for(const JobSpec& spec) {
    auto usual = tools_ + "/bin";
    // Tools that were given are shared with other nodes, and stay as they are.
    if (tools_ != home_.state()) return usual;
    const protocol::CommandChoice choice{spec.commands, spec.resources.nodes > 1, spec.rehearsal.has_value()};
    auto folder = choice.folder_in(usual);
    if (folder != usual && !command_folders_.contains(folder)) {
        TRY(choice.make(folder));
        command_folders_.insert(folder);
    }
    return folder;
}

Result<> LocalEngine::start_agent(const Job& job, Payload payload, Run& run) {
    const auto path = journal_path(RunId::of(job));
    auto command_folder = TRY(command_folder_for(job.spec));
    const auto journal = TRY(create_journal(path));
    if (!TRY(os::try_lock(journal))) return fail(Fault::System, "an agent already has it");
    const auto socket = home_.agent_socket(job.id);
    const auto listener = TRY(os::listen_at(socket));
    auto [ours, theirs] = TRY(os::socket_pair());
    auto& variables = payload.inheritance.environment;
    meter::add_estimate_variables(variables, payload.metering.estimate);
    auto meter = payload.metering.enabled ? meter_.meter_for(variables) : "";
    const bool awaits_meter = payload.has_whole_node || !job.placement.gpus.empty() || meter_.is_new(meter);
    run.agent = protocol::Channel(std::move(ours));
    const auto lender = job.is_sent() ? 0 : launcher_.choose(payload.inheritance);
    auto own = job;
    const bool is_logical = !job.is_sent() && !job.placement.hosts.empty();
    auto logical_nodes = is_logical ? job.placement.by_host() : std::vector<Placement>{};
    if (is_logical) own.placement = logical_nodes[0];
    run.agent.send(
        protocol::ToAgent(protocol::Launch{.job = std::move(own),
                                           .script = std::move(payload.script),
                                           .script_path = script_path(RunId::of(job)),
                                           .inheritance = std::move(payload.inheritance),
                                           .prolog = std::move(payload.prolog),
                                           .epilog = std::move(payload.epilog),
                                           .kill_wait = payload.kill_wait,
                                           .bind_cpus = machine_.bind_cpus && !is_logical,
                                           .hide_other_gpus = !machine_.gpus_for(job.spec.resources).empty(),
                                           .socket = socket,
                                           .command_folder = std::move(command_folder),
                                           .python_folder = tools_ + "/python",
                                           .meter = std::move(meter),
                                           .regions_folder = path + ".regions",
                                           .has_whole_node = payload.has_whole_node,
                                           .awaits_meter = awaits_meter,
                                           .stand_ins = std::move(payload.stand_ins),
                                           .logical_nodes = std::move(logical_nodes),
                                           .memory_folder = payload.memory_folder.value_or(home_.memory_folder()),
                                           .node_memory = {machine_.memory.count * machine_.nodes().size()},
                                           .enforces_memory = machine_.enforces_memory}));
    return launcher_.start_agent(lender, journal, listener, theirs);
}

void LocalEngine::prepare(const Job& job, Payload payload) {
    auto& run = runs_[RunId::of(job)] = Run{.directive = protocol::Directive::of(job),
                                            .scratch = protocol::scratch_folder(job),
                                            .earliest_relaunch = os::tick() + relaunch_delay};
    if (const auto started = start_agent(job, std::move(payload), run); !started) {
        os::log(fmt("job {} has to wait: {}", to_string(job.id), started.error().what));
        run.agent.close();
    }
}

void LocalEngine::begin(RunId run) { runs_.at(run).agent.send(protocol::ToAgent(protocol::Begin{})); }

void LocalEngine::take(const Job& job) { taken_.emplace_back(job, payload_of_(job)); }

void LocalEngine::prepare() {
    for (auto& [job, payload] : taken_) {
        if (payload) prepare(job, std::move(*payload));
    }
}

void LocalEngine::conclude(bool committed) {
    for (const auto& [job, payload] : std::exchange(taken_, {})) {
        const auto run = RunId::of(job);
        if (!committed) forget(run);
        else if (payload) begin(run);
        else
            failed_.push_back(
                {.run = run,
                 .outcome = Outcome{.exit = {.code = 1}, .ended = os::now(), .note = payload.error().what}});
    }
}

void LocalEngine::adopt(const Job& job) {
    runs_[RunId::of(job)] = Run{.directive = protocol::Directive::of(job),
                                .scratch = protocol::scratch_folder(job),
                                .same_boot = job.placement.boot == machine_.boot};
}

void LocalEngine::direct(const Job& job) {
    if (const auto run = runs_.find(RunId::of(job)); run != runs_.end()) {
        run->second.directive = protocol::Directive::of(job);
        run->second.agent.send(protocol::ToAgent(run->second.directive));
        // An agent that someone has stopped could not end its job.
        if (const auto agent = job.stop ? os::connect_to(home_.agent_socket(job.id)).value_or(os::Fd()) : os::Fd())
            os::let_go_on(os::peer_process(agent));
    }
}

void LocalEngine::signal(const Job& job, const protocol::Signal& signal) {
    if (const auto run = runs_.find(RunId::of(job)); run != runs_.end())
        run->second.agent.send(protocol::ToAgent(signal));
}

// A requeued job's next run may have the socket already.
void LocalEngine::remove_unused_socket(JobId job) const {
    const auto run = runs_.lower_bound({job, 0});
    if (run == runs_.end() || run->first.job != job) os::remove_file(home_.agent_socket(job));
}

void LocalEngine::forget(RunId run) {
    runs_.erase(run);
    remove_unused_socket(run.job);
    os::remove_file(script_path(run));
    os::remove_file(journal_path(run)); // last, since it is what tells a sweep of the rest
}

void LocalEngine::sweep() {
    launcher_.find_lent();
    for (const auto& name : os::list_directory(home_.file(runs_folder))) {
        const auto parts = split(name, '.');
        const auto job = parse_number<std::uint32_t>(parts[0]);
        const auto restarts = parts.size() > 1 ? parse_number<std::uint32_t>(parts[1]) : std::nullopt;
        if (job && restarts && !runs_.contains({JobId{*job}, *restarts})) {
            remove_unused_socket(JobId{*job});
            os::remove_tree(home_.file(fmt("{}/{}", runs_folder, name)));
        }
    }
}

void LocalEngine::watch(os::Poller& poller) {
    if (!failed_.empty()) poller.wake_after({});
    launcher_.watch(poller);
    if (!runs_.empty()) meter_.watch(poller);
    for (auto& [id, run] : runs_) {
        if (run.agent.is_open()) run.agent.watch(poller);
        else if (!run.reported) poller.wake_at(run.next_look);
    }
}

void LocalEngine::reconnect(RunId id, Run& run) {
    run.next_look = os::tick() + reconnect_delay;
    if (auto socket = os::connect_to(home_.agent_socket(id.job))) {
        run.agent = protocol::Channel(std::move(*socket));
        run.agent.send(protocol::ToAgent(run.directive));
    }
}

RunReport LocalEngine::look_at(RunId id, Run& run) {
    RunReport report{.run = id};
    const auto journal = os::open_file(journal_path(id), O_RDWR);
    if (!journal && errno != ENOENT) { // out of descriptors, say, which tells nothing about the job
        run.next_look = os::tick() + relaunch_delay;
        return report;
    }
    // Asked before reading: once the lock is free, nothing more will be written.
    const bool abandoned = !run.agent.is_open() && (!journal || os::try_lock(*journal).value_or(false));
    if (journal) {
        for (auto& entry : protocol::read_entries(*journal, run.journal_offset)) {
            std::visit(Overloaded{[](protocol::RunBegan) {},
                                  [&](Step& step) { report.steps.push_back(std::move(step)); },
                                  [&](Profile& profile) { report.profiles = {std::move(profile)}; },
                                  [&](Outcome& outcome) { report.outcome = std::move(outcome); }},
                       entry);
        }
    }
    if (!report.outcome && abandoned) {
        if (run.journal_offset == 0 && run.same_boot) {
            run.next_look = run.earliest_relaunch;
            if (os::tick() < run.next_look) return report;
            report.never_began = true;
        } else {
            if (run.same_boot) kill_abandoned(home_.agent_socket(id.job));
            os::remove_tree(journal_path(id) + ".regions");
            os::remove_tree(run.scratch);
            report.outcome = Outcome{.cause = StopCause::NodeFailure,
                                     .ended = os::now(),
                                     .note = run.same_boot ? "the job's agent died" : "the machine restarted"};
        }
    }
    run.reported = report.outcome || report.never_began;
    if (run.reported) run.agent.close();
    else if (!run.agent.is_open()) reconnect(id, run);
    return report;
}

std::vector<Report> LocalEngine::collect() {
    auto runs = collect_runs();
    return {std::move_iterator(runs.begin()), std::move_iterator(runs.end())};
}

std::vector<RunReport> LocalEngine::collect_runs() {
    auto reports = std::exchange(failed_, {});

    for (auto& [id, run] : runs_) {
        bool progressed = false;
        while (run.agent.take<protocol::FromAgent>()) progressed = true;
        const bool is_due = !run.agent.is_open() && os::tick() >= run.next_look;
        if (run.reported || (!progressed && !is_due)) continue;
        if (auto report = look_at(id, run); run.reported || !report.profiles.empty() || !report.steps.empty())
            reports.push_back(std::move(report));
    }
    return reports;
}

} // namespace stint::engines::local
