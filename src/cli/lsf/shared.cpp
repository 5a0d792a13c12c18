#include "cli/lsf/shared.hpp"

#include "dialects/common/owner.hpp"
#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/job_words.hpp"

namespace stint::cli::lsf_shared {
namespace {

using JobNames = std::map<JobId, std::string>;

// Of your submissions that LSF would still know.
Result<JobNames> recent_names(const protocol::Home& home) {
    JobNames names;
    const auto add = [&](const protocol::Run& run) {
        if (!run.job.is_foreign()) names.try_emplace(run.job.array_id, run.job.spec.name);
    };
    TRY(visit_history(home, {.since = os::now() - clean_period, .with_steps = false}, add, Dialect::Lsf));
    return names;
}

Result<TaskSet> elements_of(const protocol::Home& home, JobId id) {
    std::vector<TaskIndex> indices;
    const auto add = [&](protocol::Run& run) {
        if (run.job.array) unfold(run.job, [&](const Job& job) { indices.push_back(job.task.value_or(0)); });
    };
    TRY(visit_history(home, {.jobs = {{.id = id}}, .with_steps = false}, add, Dialect::Lsf));
    return TaskSet::of(std::move(indices));
}

} // namespace

Result<std::optional<lsf::Arguments>> read_arguments(std::string_view usage, std::span<const lsf::Option> options,
                                                     const Words& words, lsf::Operands operands, Words* left_out) {
    auto arguments = TRY(lsf::parse_arguments(options, words, operands, left_out));
    if (arguments.has("h")) print(fmt("Usage: {}\n\n{}", usage, lsf::describe_options(options)));
    else if (arguments.has("V")) print(fmt("stint {}, with the commands of LSF 10.1\n", protocol::version));
    else return arguments;
    return std::nullopt;
}

Result<protocol::Home> home_for(const lsf::Arguments& arguments) {
    return protocol::Home::from_environment(split_list(arguments.value("clusters").value_or(""), " ,"));
}

Result<JobRef> find_job(const protocol::Home& home, std::string_view word) {
    if (auto ref = lsf::parse_job_ref(word)) return std::move(*ref);
    const auto job = protocol::ask(home, protocol::Locate{std::string(word)});
    if (job) return JobRef{.id = job->array_id};
    return job.error().fault == Fault::UnknownJob ? lsf::refuse(word, "Illegal job ID") : std::unexpected(job.error());
}

lsf::JobFinder job_finder(const protocol::Home& home) {
    auto named = [&home,
                  names = std::optional<JobNames>()](std::string_view pattern) mutable -> Result<std::vector<JobId>> {
        if (!names) names = TRY(recent_names(home));
        std::vector<JobId> ids;
        for (const auto& [id, name] : *names) {
            if (lsf::matches(pattern, name)) ids.push_back(id);
        }
        return ids;
    };
    return {std::move(named), [&home](JobId id) { return elements_of(home, id); }};
}

Result<JobFilter> JobFilter::from(const lsf::Arguments& arguments, bool has_intervals) {
    JobFilter filter;
    const bool names_jobs = !arguments.operands.empty() && !std::ranges::contains(arguments.operands, "0");
    filter.user_ = arguments.value("u").value_or(names_jobs ? "all" : os::current_user().name);
    filter.queues_ = split_list(arguments.value("q").value_or(""), blanks);
    filter.hosts_ = split_list(arguments.value("m").value_or(""), blanks);
    if (const auto name = arguments.value("J")) filter.name_ = TRY(lsf::parse_job_name(*name));
    filter.project_ = arguments.value("P");
    filter.description_ = arguments.value("Jd");
    filter.group_ = arguments.value("g");
    for (const auto* name : {"G", "app", "sla", "Lp"}) {
        if (const auto value = arguments.value(name)) filter.attributes_[name] = *value;
    }
    filter.reservation_ = arguments.value("U");
    for (const auto* name : {"S", "D", "C"}) {
        // To bkill, -C is a reason.
        const auto text = has_intervals ? arguments.value(name) : std::nullopt;
        const auto interval = text ? lsf::parse_interval(*text, os::now()) : std::nullopt;
        if (text && !interval)
            return lsf::refuse(*text, "Bad time interval",
                               "it is FROM,TO, each such as 2030/1/31/14:00, 1/31, . or .-7");
        if (interval) filter.intervals_[name[0]] = *interval;
    }
    return filter;
}

bool JobFilter::admits(Job& job) const {
    const auto& spec = job.spec;
    const auto owner = dialects::owner_name(job);
    if ((user_ != "all" && user_ != owner) || !passes_partitions(queues_, spec)) return false;
    if ((project_ && project_ != lsf::project_name(job)) ||
        (description_ && !lsf::matches(*description_, spec.comment)))
        return false;
    for (const auto& [letter, interval] : intervals_) {
        const auto time = letter == 'S' ? job.submitted : letter == 'D' ? job.started : job.ended;
        if (!time || *time < interval.from || *time >= interval.to) return false;
    }
    if (reservation_ && reservation_ != spec.reservation) return false;
    // A group has those below it.
    if (group_ && !(lsf::attribute_of(spec, "g") + '/').starts_with(*group_ + (group_->ends_with('/') ? "" : "/")))
        return false;
    for (const auto& [name, value] : attributes_) {
        if (lsf::attribute_of(spec, name) != value) return false;
    }
    if (!hosts_.empty() && std::ranges::none_of(lsf::slots_by_host(job, 0),
                                                [&](const lsf::HostSlots& used) { return passes(hosts_, used.host); }))
        return false;
    if (!name_) return true;
    const JobRef elements{job.array_id, name_->elements, {}};
    if (!lsf::matches(name_->name, spec.name) || !elements.covers(job)) return false;
    narrow_to(job, {elements});
    return true;
}

Result<std::vector<Job>> filtered_jobs(const protocol::Home& home, const JobFilter& filter) {
    std::vector<Job> jobs;
    const auto keep = [&](Job& job) {
        if (filter.admits(job)) jobs.push_back(job);
    };
    TRY(visit_jobs(home, {}, keep, Dialect::Lsf));
    std::ranges::stable_sort(jobs, {}, &Job::array_id);
    return jobs;
}

void print_records(std::string_view command, std::string_view counted, const lsf::Layout& layout,
                   std::span<const Words> rows, const lsf::Arguments& arguments) {
    if (arguments.has("json")) return lsf::write_json(command, counted, layout, rows, {}, print);
    if (!arguments.has("noheader")) print(layout.header());
    for (const auto& row : rows) print(layout.line(row));
}

} // namespace stint::cli::lsf_shared
