#include "cli/lsf/job_search.hpp"

#include <algorithm>
#include <numeric>

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr auto bacct_options = std::to_array<lsf::Option>({
    {"l", "", "all about each job, before the summary"},
    {"UF", "", "the same, with no line broken"},
    {"b", "", "a line for each job"},
    {"d", "", "only the jobs that are done"},
    {"e", "", "only those that failed or were killed"},
    {"u", "USER|all", "those of a user"},
    {"q", "QUEUE", "those in a queue"},
    {"P", "PROJECT", "those of a project"},
    {"m", "HOST", "those on a host"},
    {"S", "FROM,TO", "those submitted between two times, each [[YEAR/]MONTH/DAY][/HOUR:MINUTE]"},
    {"D", "FROM,TO", "those started then"},
    {"C", "FROM,TO", "those that ended then"},
    {"clusters", "NAME", "the cluster to list"},
    {"w", "", "nothing is cut short", Effect::None},
    {"f", "FILE", "there are no log files", Effect::Refused},
});

class Statistics {
public:
    void add(const lsf::JobEntry& entry) {
        const auto& job = *entry.job;
        (job.state == State::Completed ? done_ : exited_) += job.job_count();
        cpu_.push_back(in_seconds(lsf::usage_of(entry.steps).value_or(lsf::Usage{}).cpu));
        wait_.push_back(in_seconds(job.started.value_or(job.ended.value_or(entry.now)) - job.submitted));
        run_.push_back(in_seconds(job.run_time(entry.now)));
        turnaround_.push_back(in_seconds(job.ended.value_or(entry.now) - job.submitted));
    }

    [[nodiscard]] bool empty() const { return cpu_.empty(); }

    [[nodiscard]] std::string summary() const {
        auto text = fmt("SUMMARY:      ( time unit: second )\n Total number of done jobs: {:>7}      Total number of "
                        "exited jobs: {:>5}\n",
                        done_, exited_);
        const auto add = [&](const std::vector<double>& times, std::string_view total, std::string_view average,
                             std::string_view each) {
            const auto sum = std::reduce(times.begin(), times.end());
            text +=
                fmt(" Total {}: {:>9.1f}      Average {}: {:>7.1f}\n Maximum {}: {:>7.1f}      Minimum {}: {:>7.1f}\n",
                    total, sum, average, sum / static_cast<double>(times.size()), each, std::ranges::max(times), each,
                    std::ranges::min(times));
        };
        add(cpu_, "CPU time consumed", "CPU time consumed", "CPU time of a job");
        add(wait_, "wait time in queues", "wait time in queue", "wait time in queue");
        add(turnaround_, "turnaround time", "turnaround time", "turnaround time");
        add(run_, "Run time consumed", "Run time consumed", "Run time of a job");
        return text;
    }

private:
    std::uint64_t done_ = 0;
    std::uint64_t exited_ = 0;
    std::vector<double> cpu_;
    std::vector<double> wait_;
    std::vector<double> run_;
    std::vector<double> turnaround_;
};

} // namespace

Result<int> bacct(const Words& words) {
    auto arguments = TRY(read_arguments("bacct [OPTIONS] [JOB...]\nAdds up what finished jobs used, however long ago.",
                                        bacct_options, words));
    if (!arguments) return 0;
    const bool only_done = arguments->has("d") && !arguments->has("e");
    const bool only_exited = arguments->has("e") && !arguments->has("d");
    arguments->options.push_back({"a"});
    Statistics statistics;
    std::string details;
    TRY(search_jobs({&*arguments, std::nullopt, true}, [&](Job& job, const lsf::JobEntry& entry) {
        if (!is_finished(job.state) || (job.state == State::Completed ? only_exited : only_done)) return;
        statistics.add(entry);
        if (arguments->has("l") || arguments->has("UF"))
            details += lsf::accounting_form(entry, !arguments->has("UF")) + std::string(lsf::between_long_forms);
        else if (arguments->has("b"))
            details += (details.empty() ? std::string(lsf::accounting_header) : "") + lsf::accounting_line(entry);
    }));
    if (statistics.empty()) return fail(Fault::UnknownJob, "");
    print(fmt("\nAccounting information about jobs that are:\n  - submitted by users {}\n  - {}\n{}{}\n{}",
              arguments->value("u").value_or(os::current_user().name),
              only_done     ? "completed normally."
              : only_exited ? "exited."
                            : "completed normally or exited",
              lsf::between_long_forms, details, statistics.summary()));
    return 0;
}

} // namespace stint::cli
