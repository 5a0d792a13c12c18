#include "cli/pbs/census.hpp"
#include "cli/pbs/shared.hpp"

#include "dialects/pbs/job_record.hpp"
#include "results/utf8.hpp"

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view one_record = "a job's record is kept for good, in one place";

constexpr auto tracejob_options = std::to_array<Option>({
    {"no-accounting", 'a', "", "leave out the lines of accounting"},
    {"no-server", 's', "", "leave out the server's lines"},
    {"days", 'n', "DAYS", one_record, Effect::None},
    {"path", 'p', "FOLDER", one_record, Effect::None},
    {"no-mom", 'm', "", one_record, Effect::None},
    {"no-scheduler", 'l', "", one_record, Effect::None},
    {"verbose", 'v', "", "there is no log that could be missing", Effect::None},
    {"quiet", 'q', "", "there is no log that could be missing", Effect::None},
    {"width", 'w', "COLUMNS", "no line is broken", Effect::None},
    {"count", 'c', "N", "no line is repeated", Effect::None},
    {"no-filter", 'z', "", "no line is repeated", Effect::None},
    {"filter", 'f', "TYPE", "lines have no types", Effect::Refused},
});

// The members of a group, or those that are in none, as NAME=VALUE.
std::string assignments(const pbs::Record& record, std::string_view group, std::string_view names = {}) {
    std::string text;
    for (const auto& attribute : record.attributes) {
        if (attribute.group != group || (!names.empty() && !std::ranges::contains(split(names, ' '), attribute.name)))
            continue;
        text += fmt(" {}{}{}={}", group, group.empty() ? "" : ".", attribute.name, attribute.value);
    }
    return text;
}

void trace(const pbs::JobStatus& status, const Arguments& arguments, Dialect flavour) {
    const auto& job = status.job;
    const auto record = pbs::job_record(status, {}, flavour, os::now());
    const auto line = [&](Instant time, char source, const std::string& text) {
        if (!arguments.has(source == 'A' ? "no-accounting" : "no-server"))
            print(fmt("{}  {}    {}\n", os::local_time_text(time, "%m/%d/%Y %T"), source,
                      results::printable(trim(text))));
    };
    const auto owner = pbs::owner_name(job);
    print(fmt("\nJob: {}\n\n", pbs::id_text(job)));
    line(job.submitted, 'S',
         fmt("Job Queued at request of {0}@{1}, owner = {0}@{1}, job name = {2}, queue = {3}", owner,
             job.spec.submit_host, job.spec.name, job.spec.partition));
    line(job.submitted, 'A', "queue=" + job.spec.partition);
    const auto identity = fmt("user={} jobname={} queue={} ctime={}{}{}", owner, job.spec.name, job.spec.partition,
                              epoch_seconds(job.submitted), assignments(record, "", "exec_host exec_vnode"),
                              assignments(record, "Resource_List"));
    if (job.started) {
        line(*job.started, 'S', "Job Run on exec_vnode " + pbs::exec_vnode(job));
        line(*job.started, 'A', fmt("{} start={}", identity, epoch_seconds(*job.started)));
    }
    if (!job.ended) return;
    const auto result = assignments(record, "", "Exit_status exit_status") + assignments(record, "resources_used");
    line(*job.ended, 'S', job.started ? result : pbs::comment(status));
    line(*job.ended, 'A', fmt("{} end={}{}", identity, epoch_seconds(*job.ended), result));
}

} // namespace

Result<int> tracejob(const Words& words, Dialect flavour) {
    const auto arguments = TRY(read_arguments("tracejob [OPTIONS] JOB...\nTells what became of jobs, however long ago.",
                                              tracejob_options, words, flavour));
    if (!arguments) return 0;
    if (arguments->operands.empty()) return fail(Fault::Usage, "name at least one job");
    const auto home = TRY(home_for());
    Complaints complaints("tracejob", flavour);
    for (const auto& name : arguments->operands) {
        bool is_found = false;
        if (const auto ref = find_job(home, name)) {
            TRY(take_census(home, {.jobs = {*ref}, .with_usage = true}, [&](const pbs::JobStatus& status) {
                trace(status, *arguments, flavour);
                is_found = true;
            }));
        }
        if (!is_found) complaints.add({Fault::Input, fmt("Couldn't find Job Id {} in logs", with_server(home, name))});
    }
    return complaints.status();
}

} // namespace stint::cli::pbs_cli
