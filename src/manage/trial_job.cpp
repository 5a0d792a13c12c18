#include "manage/trial_job.hpp"

#include "compute/durations.hpp"
#include "os/capture.hpp"
#include "os/files.hpp"
#include "os/poller.hpp"
#include "protocol/client.hpp"
#include "protocol/command_links.hpp"
#include "software/definition.hpp"

namespace stint::manage {
namespace {

// A cluster that has scaled to nothing needs minutes for a node, and an image longer.
constexpr Seconds usual_trial_limit = std::chrono::minutes(45);

} // namespace

TrialJobs::~TrialJobs() {
    if (arguments_->has("keep") || folder_.empty()) return;
    if (id_ != JobId{}) (void)protocol::ask(*home_, protocol::Control{{{.id = id_}}, Event(event::Cancel{})});
    os::remove_tree(folder_);
}

Result<> TrialJobs::make_folder(const std::string& place) {
    auto folder = place + "/stint-doctor-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) return os::system_error("create", folder);
    folder_ = os::real_path(folder);
    return {};
}

std::string TrialJobs::file(std::string_view name) const {
    return std::string(trim(os::read_file(os::absolute_path(name, folder_)).value_or("")));
}

Result<std::string> TrialJobs::sbatch(const Words& options, std::string_view script) const {
    os::Command command{.program = protocol::stint_program(),
                        .arguments = {"sbatch", "--parsable", "--job-name=stint-doctor", "--time=5", "--export=NONE",
                                      "--wrap", std::string(script)},
                        .inheritance = os::current_inheritance(),
                        .directory = folder_};
    command.inheritance.environment["STINT_HOME"] = os::variable("STINT_HOME") ? home_->state() : "";
    for (const auto* name : {"clusters", "partition"}) {
        if (const auto value = arguments_->value(name)) command.arguments.push_back(fmt("--{}={}", name, *value));
    }
    if (const auto environment = arguments_->value("environment")) {
        const auto here = TRY(os::current_directory());
        const bool is_path =
            *environment != software::infiniband_environment && software::is_definition(*environment, here);
        command.arguments.push_back("--environment=" +
                                    (is_path ? os::absolute_path(*environment, here) : *environment));
    }
    std::ranges::copy(options, std::back_inserter(command.arguments));
    auto said = TRY(os::capture(command, std::chrono::minutes(30)));
    if (said.exit && said.exit->ok()) return std::move(said.output);
    return fail(Fault::Refused, std::string(trim(said.errors)));
}

bool TrialJobs::would_take(const Words& options) const {
    auto trying = options;
    trying.emplace_back("--test-only");
    return sbatch(trying, "true").has_value();
}

Result<JobId> TrialJobs::submit(const Words& options, std::string_view script) {
    const auto said = TRY(sbatch(options, script));
    return id_ = JobId{parse_number<std::uint32_t>(cut(trim(said), ';').head).value_or(0)};
}

Result<Job> TrialJobs::await(const std::function<bool(const Job&)>& condition) const {
    const auto limit = TRY(duration_option(*arguments_, "timeout")).value_or(usual_trial_limit);
    for (const auto deadline = os::tick() + limit; os::tick() < deadline;
         os::pause_for(std::chrono::milliseconds(250))) {
        auto runs = TRY(protocol::ask(*home_, protocol::History{.jobs = {{.id = id_}}, .with_steps = false})).runs;
        if (!runs.empty() && (is_finished(runs[0].job.state) || (condition && condition(runs[0].job))))
            return std::move(runs[0].job);
    }
    return fail(Fault::System, "nothing came of it in " + compute::spoken_duration(limit),
                "squeue gives the reason while a job waits");
}

Result<> TrialJobs::signal() const {
    TRY(protocol::ask(*home_,
                      protocol::Control{{{.id = id_}}, protocol::Signal{SIGUSR1, protocol::Signal::Target::Script}}));
    return {};
}

} // namespace stint::manage
