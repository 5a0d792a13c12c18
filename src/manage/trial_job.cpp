#include "manage/trial_job.hpp"

#include "dialects/slurm/values.hpp"
#include "os/capture.hpp"
#include "os/files.hpp"
#include "os/poller.hpp"
#include "protocol/client.hpp"
#include "protocol/command_links.hpp"

#include <csignal>
#include <filesystem>

namespace stint::manage {
namespace {

constexpr int exit_code = 7;
constexpr std::string_view script = R"sh(trap 'mkdir -p outputs; echo signalled >outputs/proof; exit 7' USR1
echo "nodes $(srun --export=ALL printenv SLURM_NODEID | wc -l)"
for second in $(seq 180); do sleep 1 & wait; done)sh";
// A cluster that has scaled to nothing needs minutes for a node.
constexpr auto patience = std::chrono::minutes(45);

class TrialJob {
public:
    TrialJob(const protocol::Home& home, std::string folder) : home_(&home), folder_(std::move(folder)) {}
    TrialJob(const TrialJob&) = delete;
    TrialJob& operator=(const TrialJob&) = delete;
    ~TrialJob() {
        if (id_ != JobId{}) (void)protocol::ask(*home_, protocol::Control{{{.id = id_}}, Event(event::Cancel{})});
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

    // As an array, so that it is a sweep.
    Result<std::string> submit(const dialects::Arguments& arguments) {
        os::Command command{.program = protocol::stint_program(),
                            .arguments = {"sbatch", "--parsable", "--exclusive", "--job-name=stint-doctor", "--array=0",
                                          "--time=5", "--output=out", "--datamover=none", "--export=NONE", "--wrap",
                                          std::string(script)},
                            .inheritance = os::current_inheritance(),
                            .directory = folder_};
        command.inheritance.environment["STINT_HOME"] = os::variable("STINT_HOME") ? home_->state() : "";
        for (const auto* name : {"clusters", "partition", "nodes"}) {
            if (const auto value = arguments.value(name)) command.arguments.push_back(fmt("--{}={}", name, *value));
        }
        const auto said = TRY(os::capture(command, std::chrono::minutes(5)));
        id_ = JobId{parse_number<std::uint32_t>(cut(trim(said.output), ';').head).value_or(0)};
        if (id_ == JobId{}) return fail(Fault::Refused, std::string(trim(said.errors)));
        return fmt("job {} is accepted; waiting for a node", to_string(id_));
    }

    // Gives the job once `condition` holds, or it has ended.
    Result<Job> await(const std::function<bool(const Job&)>& condition) const {
        for (const auto deadline = os::tick() + patience; os::tick() < deadline;
             os::pause_for(std::chrono::milliseconds(250))) {
            auto runs = TRY(protocol::ask(*home_, protocol::History{.jobs = {{.id = id_}}, .with_steps = false})).runs;
            if (!runs.empty() && (is_finished(runs[0].job.state) || condition(runs[0].job)))
                return std::move(runs[0].job);
        }
        return fail(Fault::System, fmt("nothing came of it in {} minutes", patience.count()),
                    "squeue gives the reason while a job waits");
    }

    Result<> signal() const {
        TRY(protocol::ask(
            *home_, protocol::Control{{{.id = id_}}, protocol::Signal{SIGUSR1, protocol::Signal::Target::Script}}));
        return {};
    }
    [[nodiscard]] std::string file(std::string_view name) const {
        return std::string(trim(os::read_file(os::absolute_path(name, folder_)).value_or("")));
    }

private:
    const protocol::Home* home_;
    std::string folder_;
    JobId id_{};
};

Result<std::string> verdict(bool held, std::string if_so, std::string if_not) {
    if (held) return if_so;
    return fail(Fault::System, std::move(if_not));
}

} // namespace

Result<> run_trial_job(const protocol::Home& home, const dialects::Arguments& arguments, const std::string& place,
                       Findings& findings) {
    auto folder = place + "/stint-doctor-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) return findings.note("submission", os::system_error("create", folder));
    TrialJob trial(home, folder);
    const auto await = [&](const std::function<bool(const Job&)>& condition) {
        return trial.await(condition).or_else([&](const Error& error) -> Result<Job> {
            return std::unexpected(findings.note("job", std::unexpected(error)).error());
        });
    };
    TRY(findings.note("submission", trial.submit(arguments)));
    auto job = TRY(await([](const Job& now) { return now.started.has_value(); }));
    TRY(findings.note("agent",
                      verdict(job.started.has_value(), "runs on " + job.placement.node, "did not start: " + job.note)));
    job = TRY(await([&](const Job&) { return trial.file("out").contains("nodes "); }));
    TRY(findings.note("output", verdict(is_active(job.state), "comes back while the job runs",
                                        "did not come back while the job ran")));
    const auto nodes = job.spec.resources.nodes;
    (void)findings.note("srun", verdict(trial.file("out") == fmt("nodes {}", nodes), fmt("reaches {} node(s)", nodes),
                                        "the job printed: " + trial.file("out")));
    TRY(trial.signal());
    job = TRY(await([](const Job&) { return false; }));
    TRY(findings.note("signal", verdict(job.exit.code != 0, "reaches the job",
                                        "did not reach the job, so scancel will be slow, and give no warning")));
    (void)findings.note("exit code",
                        verdict(job.exit.code == exit_code, "is the job's own", "is " + slurm::exit_text(job.exit)));
    return findings.note("outputs/",
                         verdict(trial.file("outputs/proof") == "signalled", "comes back", "did not come back"));
}

} // namespace stint::manage
