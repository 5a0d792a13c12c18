#include "manage/trials.hpp"

#include "os/files.hpp"
#include "protocol/client.hpp"

namespace stint::manage {
namespace {

constexpr std::string_view steps_script = R"sh(trap 'mkdir -p outputs; echo signalled >outputs/proof; exit 0' USR1
srun -N1 -n1 --export=ALL sh -c 'exit 7' 2>/dev/null; echo "status $?"
echo "shm $(df -Pm /dev/shm | { read -r _; read -r _ size _; echo "$size"; })"
echo "nodes $(srun --export=ALL printenv SLURM_NODEID | wc -l)"
for second in $(seq 180); do sleep 1 & wait; done)sh";

constexpr std::string_view folder_script = R"sh(echo "folder $PWD"
[ "$(readlink /proc/self/ns/mnt)" = "$(readlink /proc/1/ns/mnt)" ] || echo "namespace own"
cat sent >returned; true)sh";

constexpr std::string_view mounts_script = R"sh(echo "datastore $(cat by-name/proof)"
echo "url $(cat by-url/proof)"
echo "share $(f=share/$SLURM_JOB_ID.$$; echo written >"$f" && cat "$f"; rm -f "$f")")sh";

// What a job printed after a word.
std::string printed(const TrialJobs& jobs, std::string_view file, std::string_view word) {
    for (const auto& line : split_list(jobs.file(file), "\n")) {
        if (const auto [head, tail] = cut(line, ' '); head == word) return std::string(trim(tail.value_or("")));
    }
    return "";
}

class Trials {
public:
    Trials(TrialJobs& jobs, Findings& findings) : jobs_(&jobs), findings_(&findings) {}

    // As an array, so that it is a sweep.
    Result<> try_steps(const std::optional<std::string>& nodes, bool is_rented) {
        Words options{"--exclusive", "--array=0", "--output=steps", "--datamover=none",
                      "--nodes=" + nodes.value_or(is_rented ? "2" : "1")};
        if (!nodes && is_rented && !jobs_->would_take(options)) {
            options.pop_back();
            findings_->skip("two nodes", "this partition cannot run a job on two; -p names another");
        }
        TRY(findings_->note("submission", jobs_->submit(options, steps_script).transform([](JobId id) {
            return fmt("job {} is accepted; waiting for a node", to_string(id));
        })));
        auto job = TRY(await([](const Job& now) { return now.started.has_value(); }));
        TRY(findings_->note("agent", job.started ? Result<std::string>("runs on " + job.placement.node)
                                                 : fail(Fault::System, "did not start: " + job.note)));
        const auto machine = job.lease.value_or(Lease{}).machine;
        if (is_rented)
            findings_->record("node",
                              fmt("{}{}, after {}", machine.name, machine.is_spot ? " (spot)" : "", wait_of(job)));
        job = TRY(await([&](const Job&) { return !printed(*jobs_, "steps", "nodes").empty(); }));
        if (job.state == State::Failed)
            TRY(findings_->note("job", fail(Fault::System, fmt("failed: {} {}", job.note, jobs_->file("steps")))));
        TRY(findings_->check("output", is_active(job.state),
                             is_rented ? "comes back while the job runs, so the node reaches storage directly"
                                       : "comes back while the job runs",
                             "did not come back while the job ran"));
        const auto count = job.spec.resources.nodes;
        (void)findings_->check("srun", printed(*jobs_, "steps", "nodes") == std::to_string(count),
                               fmt("reaches {} node(s)", count), fmt("does not reach all of {} node(s)", count));
        (void)findings_->check("exit code", printed(*jobs_, "steps", "status") == "7", "is the job's own",
                               "of a step is not passed on");
        const auto shm = parse_number<std::uint64_t>(printed(*jobs_, "steps", "shm")).value_or(0);
        if (is_rented) findings_->record("/dev/shm", fmt("{} MiB", shm));
        if (job.spec.backend().has_workspace && shm < machine.shared_memory().count * 9 / 10)
            findings_->warn("/dev/shm", fmt("has {} MiB, where {} were asked for", shm, machine.shared_memory().count));
        TRY(jobs_->signal());
        job = TRY(await());
        TRY(findings_->check(
            "signal", job.state == State::Completed && job.run_time(job.ended.value_or(Instant{})) < Seconds(180),
            "reaches the job", "did not reach the job, so scancel will be slow, and give no warning"));
        return findings_->check("outputs/", jobs_->file("outputs/proof") == "signalled", "comes back",
                                "did not come back");
    }

    Result<> try_mounts(azure::Workspace& workspace) {
        const auto folder = "stint/doctor/" + protocol::new_token();
        const auto storage = workspace.storage();
        const auto put = storage.and_then([&](auto* blobs) { return blobs->put(folder + "/proof", "read"); });
        if (!put) return findings_->note("mounts", std::unexpected(put.error()));
        const auto job = run("mounts",
                             {"--exclusive", "--output=mounts", "--datamover=none",
                              fmt("--mount={}/{}:by-name", azure::blob_datastore, folder),
                              fmt("--mount={}/{}:by-url", (*storage)->url(), folder),
                              "--mount=workspacefilestore/stint-doctor:share:rw"},
                             mounts_script);
        (void)(*storage)->remove(folder + "/proof");
        TRY(job);
        (void)findings_->check("datastore", printed(*jobs_, "mounts", "datastore") == "read",
                               "is mounted, and can be read", "cannot be read");
        (void)findings_->check("blob URL", printed(*jobs_, "mounts", "url") == "read", "is mounted, and can be read",
                               "cannot be read");
        return findings_->check("share", printed(*jobs_, "mounts", "share") == "written",
                                "is mounted, and can be written", "cannot be written");
    }

    // `mover` is empty for a folder on a share.
    Result<Job> try_folder(std::string_view subject, const Words& mover) {
        if (const auto sent = os::write_file(jobs_->folder() + "/sent", "there"); !sent)
            TRY(findings_->note(subject, std::unexpected(sent.error())));
        auto options = mover;
        options.emplace_back("--output=folder");
        auto job = TRY(run(subject, options, folder_script));
        TRY(findings_->check(subject, jobs_->file("returned") == "there",
                             "a file reaches the job, and its result comes home",
                             "a file did not reach the job, or its result did not come home"));
        if (printed(*jobs_, "folder", "folder") != jobs_->folder())
            findings_->warn(subject, "the job sees it at another path than this machine does");
        return job;
    }

    Result<> try_warm_start(const Job& first) {
        if (printed(*jobs_, "folder", "namespace").empty())
            findings_->warn("namespaces", "a job cannot have its own mounts, so a node runs one synced job at a time");
        const auto second = TRY(run("warm start", {"--datamover=sync", "--output=warm"}, "true"));
        if (first.lease && second.lease && first.lease->run == second.lease->run)
            return findings_->check("warm start", true,
                                    "the next job started on the same worker, after " + wait_of(second), "");
        findings_->warn(
            "warm start",
            fmt("the next job had another worker, after {}; is keep_warm 0, or is the compute busy?", wait_of(second)));
        return {};
    }

private:
    static std::string wait_of(const Job& job) {
        return fmt("{:.1f} s",
                   std::chrono::duration<double>(job.started.value_or(job.submitted) - job.submitted).count());
    }

    Result<Job> await(const std::function<bool(const Job&)>& condition = {}) {
        auto job = jobs_->await(condition);
        if (!job) (void)findings_->note("job", std::unexpected(job.error()));
        return job;
    }

    Result<Job> run(std::string_view subject, const Words& options, std::string_view script) {
        auto job = jobs_->submit(options, script).and_then([&](JobId) { return jobs_->await(); });
        if (job && job->state != State::Completed) job = fail(Fault::System, "the job did not complete: " + job->note);
        if (!job) (void)findings_->note(subject, std::unexpected(job.error()));
        return job;
    }

    TrialJobs* jobs_;
    Findings* findings_;
};

} // namespace

void run_trials(const protocol::Home& home, const Arguments& arguments, const TrialSite& site, Findings& findings) {
    const auto in_folder = [&](const std::string& place, const std::function<Result<>(Trials&)>& trial) {
        TrialJobs jobs(home, arguments);
        if (const auto made = jobs.make_folder(place); !made)
            return findings.note("submission", std::unexpected(made.error()));
        Trials trials(jobs, findings);
        return trial(trials);
    };
    if (!in_folder(site.place,
                   [&](Trials& trials) { return trials.try_steps(arguments.value("nodes"), site.is_rented); }) ||
        !site.is_rented)
        return;
    if (site.workspace) (void)in_folder(site.place, [&](Trials& trials) { return trials.try_mounts(*site.workspace); });
    if (site.is_on_share)
        (void)in_folder(
            ".", [](Trials& trials) { return trials.try_folder("this share", {}).transform([](const Job&) {}); });
    (void)in_folder(site.place, [&](Trials& trials) -> Result<> {
        const auto first = TRY(trials.try_folder("sync", {"--datamover=sync"}));
        return site.workspace ? trials.try_warm_start(first) : Result<>();
    });
    if (site.workspace && !arguments.has("environment"))
        findings.skip("build", "--environment FILE has an image built, and runs these jobs in it");
    findings.skip("preemption", "Azure cannot be asked for one");
}

} // namespace stint::manage
