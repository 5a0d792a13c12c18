#include "cli/lsf/shared.hpp"
#include "dialects/all/settings.hpp"
#include "dialects/lsf/job_words.hpp"
#include "os/files.hpp"

#include <fcntl.h>

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr auto bpeek_options = std::to_array<lsf::Option>({
    {"f", "", "follow the output until the job ends"},
    {"J", "NAME", "the newest job of a name"},
    {"q", "QUEUE", "the newest in a queue"},
    {"m", "HOST", "the newest on a host"},
    {"clusters", "NAME", "the cluster in which to look"},
});
constexpr auto follow_period = std::chrono::milliseconds(250);

// A file that may not be there yet.
class GrowingFile {
public:
    explicit GrowingFile(std::string path) : path_(std::move(path)) {}

    Result<> print_what_is_new() {
        if (!file_) {
            if (const auto status = os::status_of(path_); !status || !S_ISREG(status->st_mode)) return {};
            file_ = TRY(os::open_file(path_, O_RDONLY));
        }
        for (auto bytes = os::read_some(file_.get()); bytes && !bytes->empty(); bytes = os::read_some(file_.get()))
            print(*bytes);
        return flush();
    }

private:
    std::string path_;
    os::Fd file_;
};

// Of an array, the first element that runs.
Result<Job> job_to_peek_at(const protocol::Home& home, const lsf::Arguments& arguments) {
    if (arguments.operands.size() > 1) return fail(Fault::Usage, "it takes one job");
    std::vector<Job> jobs;
    std::string label;
    if (arguments.operands.empty()) {
        jobs = TRY(filtered_jobs(home, TRY(JobFilter::from(arguments))));
        if (jobs.empty()) return fail(Fault::Input, "No unfinished job found");
        const auto newest = jobs.back().array_id;
        std::erase_if(jobs, [&](const Job& job) { return job.array_id != newest; });
        label = to_string(newest);
    } else {
        label = arguments.operands[0];
        auto found = list_jobs(home, {{TRY(find_job(home, label))}, true}, Dialect::Lsf);
        if (!found && found.error().fault != Fault::UnknownJob) return std::unexpected(found.error());
        jobs = std::move(found).value_or(std::vector<Job>{});
    }
    if (jobs.empty()) return fail(Fault::Input, fmt("Job <{}> is not found", label));
    const auto running = std::ranges::find_if(jobs, is_active, &Job::state);
    if (running == jobs.end()) {
        const bool waits = std::ranges::contains(jobs, State::Pending, &Job::state);
        return fail(Fault::Input, fmt("Job <{}> : {}.", label, waits ? "Not yet started" : "Already finished"));
    }
    if (!running->spec.is_batch() || running->is_foreign())
        return fail(Fault::Input, fmt("Job <{}> : Its output is in no file here.", label));
    return std::move(*running);
}

} // namespace

Result<int> bpeek(const Words& words) {
    const auto arguments = TRY(read_arguments(
        "bpeek [OPTIONS] [JOB]\nShows the output so far of a running job, or of your newest.", bpeek_options, words));
    if (!arguments) return 0;
    const auto home = TRY(home_for(*arguments));
    const auto job = TRY(job_to_peek_at(home, *arguments));
    const auto paths = dialects::stream_paths(job);
    GrowingFile output(paths.output);
    GrowingFile errors(paths.error != paths.output ? paths.error : "");
    print("<< output from stdout >>\n");
    TRY(output.print_what_is_new());
    const JobRef ref{job.array_id, job.task ? TaskSet::of({*job.task}) : TaskSet{}, {}};
    for (bool runs = arguments->has("f"); runs;) {
        os::pause_for(follow_period);
        runs = std::ranges::any_of(TRY(list_jobs(home, {.jobs = {ref}}, Dialect::Lsf)), is_active, &Job::state);
        TRY(output.print_what_is_new());
    }
    print("\n<< output from stderr >>\n");
    TRY(errors.print_what_is_new());
    return 0;
}

} // namespace stint::cli
