#include "engines/slurm/carrier.hpp"

#include "azure/digest.hpp"
#include "engines/slurm/submission.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/command_links.hpp"
#include "protocol/python_package.hpp"

#include <algorithm>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace stint::engines::slurm {
namespace {

// Sites ask that their controller is not polled often, and only an end that no node reported needs it.
constexpr auto survey_cost = Seconds(5);
constexpr std::size_t log_tail_bytes = 600;

// An NFS client keeps a folder's listing for up to a minute.
Duration news_lag_in(const std::string& folder) {
    struct statfs system{};
    return statfs(folder.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC ? Seconds(70) : Seconds(0);
}

// In a job, Slurm's commands are the real ones, and the other dialects' are ours.
Result<> furnish_tools(const std::string& folder, const std::string& program, const Installation& slurm) {
    TRY(os::make_directories(folder + "/bin", 0700));
    TRY(os::write_file_durably(folder + "/stint", program));
    chmod((folder + "/stint").c_str(), 0700);
    TRY(os::replace_link(protocol::report_program(), folder + "/stint-report"));
    TRY(protocol::unpack_python_package(folder + "/python"));
    TRY(os::replace_link(folder + "/stint", folder + "/python/stint/_program"));
    auto names = protocol::command_names();
    names.emplace_back("stint");
    for (const auto& name : names) {
        const bool is_slurms = name.starts_with('s') && name != "stint";
        TRY(os::replace_link(is_slurms ? fmt("{}/{}", slurm.folder, name) : "../stint",
                             fmt("{}/bin/{}", folder, name)));
    }
    return os::write_file_durably(folder + "/complete", "");
}

bool is_live(const Entry& entry) { return !is_final(entry.sighting.phase); }

// Its trials that have not said that they are leaving, and that none of the entries tells of.
TaskSet unaccounted(const protocol::Flight& flight, const std::vector<Entry>& entries) {
    std::vector<TaskIndex> known;
    for (const auto& [number, trial] : flight.trials) {
        if (trial.over) known.push_back(number);
    }
    for (const auto& entry : entries) std::ranges::copy(entry.sighting.trials.indices(), std::back_inserter(known));
    return TaskSet{{{0, flight.packing.trials - 1}}}.without(TaskSet::of(std::move(known)));
}

// After a lost reply Slurm may have a flight twice. Each trial then runs in one of the two, and the other ends at once.
std::vector<Sighting> one_word_for_each_trial(std::vector<Entry> entries) {
    std::vector<TaskIndex> live;
    for (const auto& entry : entries) {
        if (is_live(entry)) std::ranges::copy(entry.sighting.trials.indices(), std::back_inserter(live));
    }
    const auto unfinished = TaskSet::of(std::move(live));
    std::ranges::stable_partition(entries, [](const Entry& entry) { return entry.sighting.phase != Phase::Completed; });
    std::vector<Sighting> sightings;
    for (auto& entry : entries) {
        if (!is_live(entry)) entry.sighting.trials = entry.sighting.trials.without(unfinished);
        if (!entry.sighting.trials.empty()) sightings.push_back(std::move(entry.sighting));
    }
    return sightings;
}

} // namespace

SlurmCarrier::SlurmCarrier(Installation slurm, const std::string& folder, remote::Mailbox mailbox)
    : Carrier({.name = "Slurm", .news_lag = news_lag_in(folder)}, std::move(mailbox)), slurm_(std::move(slurm)),
      store_(folder) {}

// A copy, so that jobs that wait outlast an upgrade, and the nodes need not see where stint is installed.
Result<std::string> SlurmCarrier::tools() {
    const std::scoped_lock lock(mutex_);
    if (!tools_.empty() && os::exists(tools_ + "/complete")) return tools_;
    const auto program = TRY(os::read_file(protocol::stint_program()));
    const auto folder = store_.path_of("stint/agents/" + azure::sha256(program + slurm_.folder).substr(0, 16));
    if (!os::exists(folder + "/complete")) TRY(furnish_tools(folder, program, slurm_));
    return tools_ = folder;
}

Result<SlurmCarrier::Queue> SlurmCarrier::queue() const {
    Queue queue;
    for (const auto& row : TRY(slurm_.table(
             {"squeue", "--all", "--states=all", fmt("--user={}", os::current_user().uid), "--format", queue_format},
             queue_fields))) {
        auto entry = parse_queued(row);
        queue[entry.script].push_back(std::move(entry));
    }
    return queue;
}

Result<std::string> SlurmCarrier::send(const protocol::Flight& flight, protocol::Manifest manifest,
                                       remote::Sending how) {
    if (how.maybe_sent) {
        const auto all = TRY(queue());
        if (const auto found = all.find(script(flight)); found != all.end()) return found->second.front().id;
    }
    const auto news = store_.path_of(mailbox().news() + flight.name());
    const auto prepared = tools().and_then([&](const std::string& folder) -> Result<> {
        TRY(put_manifest(flight, manifest));
        return os::write_file(script(flight), starter_script(folder, desk(flight), news));
    });
    if (!prepared) return fail(how.maybe_sent ? Fault::Unreachable : Fault::Refused, prepared.error().what);
    auto command = sbatch_options(flight, desk(flight) + "log");
    command.insert(command.begin(), "sbatch");
    command.push_back(script(flight));
    // A site's filter may print something first.
    static constexpr auto id_in = [](std::string_view output) {
        const auto text = trim(output);
        return cut(text.substr(text.rfind('\n') + 1), ';').head;
    };
    const auto said = slurm_.run(
        std::move(command),
        [](std::string_view output) { return parse_number<std::uint32_t>(id_in(output)).has_value(); },
        manifest.job.spec.submit_dir);
    return said.transform([](const std::string& output) { return std::string(id_in(output)); });
}

Result<> SlurmCarrier::tell(const protocol::Flight& flight, const protocol::Orders& orders) {
    TRY(Carrier::tell(flight, orders));
    if (flight.receipt.empty() || flight.job.folded.empty()) return {};
    // With a filter such as --state, Slurm would cancel all of the array's waiting tasks.
    Words command{"scancel", "--quiet"};
    for (const auto trial : remote::dropped_trials(flight, orders).indices())
        command.push_back(fmt("{}_{}", flight.receipt, trial));
    // Any that this misses ends as soon as it starts.
    if (command.size() > 2) (void)slurm_.run(std::move(command), nullptr);
    return {};
}

Result<> SlurmCarrier::cancel(const protocol::Flight& flight) {
    auto all = TRY(queue());
    Words command{"scancel", "--quiet"};
    for (const auto& entry : all[script(flight)]) {
        if (is_live(entry) && !std::ranges::contains(command, entry.id)) command.push_back(entry.id);
    }
    if (command.size() > 2) TRY(slurm_.run(std::move(command), nullptr));
    return {};
}

Result<> SlurmCarrier::close(const protocol::Flight& flight) {
    os::remove_tree(desk(flight));
    return {};
}

void SlurmCarrier::explain(const protocol::Flight& flight, Sighting& sighting) const {
    const auto log = os::read_file(desk(flight) + "log");
    const auto text = log.value_or("");
    const auto tail = join(split_list(text.substr(text.size() - std::min(text.size(), log_tail_bytes)), "\r\n"), " ");
    if (!tail.empty()) sighting.remark = "Its log ends: " + tail;
    else if (!log && sighting.status == "FAILED")
        sighting.remark =
            fmt("can the nodes write to {}? If not, change the cluster's folder setting", store_.path_of(""));
}

Result<remote::Findings> SlurmCarrier::survey(const remote::Survey& survey) {
    remote::Findings found{.cost = survey_cost};
    if (survey.own.empty()) return remote::Findings{};
    auto all = TRY(queue());
    // Slurm's controller forgets a job minutes after its end. Its accounts may know more, where it keeps any.
    std::map<std::string, const protocol::Flight*> forgotten;
    Words ids;
    for (const auto& flight : survey.own) {
        if (flight.receipt.empty() || unaccounted(flight, all[script(flight)]).empty()) continue;
        forgotten[ids.emplace_back(flight.receipt)] = &flight;
    }
    const auto rows = ids.empty() ? std::vector<Words>{}
                                  : slurm_
                                        .table({"sacct", "--allocations", "--parsable2", "--jobs", join(ids, ","),
                                                "--format", account_format},
                                               account_fields)
                                        .value_or(std::vector<Words>{});
    for (const auto& row : rows) {
        auto entry = parse_accounted(row);
        const auto flight = forgotten.find(entry.id);
        if (flight != forgotten.end() && !is_live(entry)) all[script(*flight->second)].push_back(std::move(entry));
    }
    for (const auto& flight : survey.own) {
        auto& entries = all[script(flight)];
        const bool is_over = std::ranges::none_of(entries, is_live);
        entries.push_back({.sighting = {.phase = Phase::Missing, .trials = unaccounted(flight, entries)}});
        for (auto& sighting : one_word_for_each_trial(std::move(entries))) {
            if (sighting.phase == Phase::Failed && !sighting.cause) explain(flight, sighting);
            sighting.parent = flight.name();
            found.sightings.push_back(std::move(sighting));
        }
        if (is_over) found.sightings.push_back({.name = flight.name(), .phase = Phase::Missing});
    }
    return found;
}

} // namespace stint::engines::slurm
