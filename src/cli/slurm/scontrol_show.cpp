#include "cli/slurm/scontrol_show.hpp"

#include "cli/slurm/json_output.hpp"
#include "core/host_list.hpp"
#include "core/limits.hpp"
#include "dialects/slurm/show.hpp"
#include "os/files.hpp"

namespace stint::cli {
namespace {

struct ShowQuestion {
    std::optional<std::string> name;
    const Arguments* arguments = nullptr;

    [[nodiscard]] Result<protocol::Home> home() const { return home_for(*arguments); }
    [[nodiscard]] Result<Cluster> cluster() const { return protocol::ask(TRY(home()), protocol::Describe{}); }
    // `key` is that of the records in JSON.
    template <class Record, class Lines, class AsJson>
    Result<> print_records(const std::string& key, const std::vector<Record>& records, const Lines& lines_of,
                           const AsJson& json_of) const {
        if (!arguments->has("json")) {
            for (const auto& record : records) print(slurm::record_text(lines_of(record), arguments->has("oneliner")));
            return {};
        }
        auto output = TRY(JsonOutput::begin(TRY(home()), key, *arguments));
        for (const auto& record : records) output.add(json_of(record));
        output.finish();
        return {};
    }

    [[nodiscard]] Result<std::vector<JobRef>> refs() const {
        if (!name) return std::vector<JobRef>{};
        const auto ref = find_job(TRY(home()), *name);
        if (!ref) return fail(Fault::Verbatim, "scontrol_print_job error: Invalid job id specified");
        return std::vector{*ref};
    }

    // Slurm says this on standard output.
    [[nodiscard]] int none_found(std::string_view kind, std::string_view if_unnamed) const {
        if (!arguments->has("quiet") && !arguments->has("json"))
            print(name ? fmt("{} {} not found\n", kind, *name) : fmt("{}\n", if_unnamed));
        return name ? 1 : 0;
    }
};

Result<int> show_jobs(const ShowQuestion& question) {
    const auto refs = TRY(question.refs());
    auto jobs = list_jobs(TRY(question.home()), {refs, true});
    if (!jobs && jobs.error().fault != Fault::UnknownJob) return std::unexpected(jobs.error());
    if (!jobs || (jobs->empty() && !refs.empty() && refs[0].tasks.empty()))
        return fail(Fault::Verbatim, "slurm_load_jobs error: Invalid job id specified");
    std::ranges::sort(*jobs, {}, &Job::id);
    for (auto& job : *jobs) narrow_to(job, refs);
    const auto lines_of = [&](const Job& job) {
        auto lines = slurm::show_job(job, os::now());
        if (question.arguments->has("details")) slurm::add_job_details(lines, job);
        return lines;
    };
    TRY(question.print_records("jobs", *jobs, lines_of,
                               [](const Job& job) { return slurm::job_json(job, os::now()); }));
    return jobs->empty() ? question.none_found("Job", "No jobs in the system") : 0;
}

Result<int> show_steps(const ShowQuestion& question) {
    auto runs = TRY(running_steps(TRY(question.home()), TRY(question.refs())));
    using Entry = std::pair<const Job*, const Step*>;
    std::vector<Entry> entries;
    for (auto& [job, steps, cheaper] : runs) {
        std::ranges::sort(steps, {}, &Step::id);
        for (const auto& step : steps) entries.emplace_back(&job, &step);
    }
    TRY(question.print_records(
        "steps", entries, [](Entry entry) { return slurm::show_step(*entry.first, *entry.second); },
        [](Entry entry) { return slurm::running_step_json(*entry.first, *entry.second, os::now()); }));
    return runs.empty() ? question.none_found("Job step", "No job steps in the system") : 0;
}

Result<int> show_partitions(const ShowQuestion& question) {
    auto partitions = TRY(question.cluster()).partitions;
    std::erase_if(partitions,
                  [&](const Partition& partition) { return question.name.value_or(partition.name) != partition.name; });
    TRY(question.print_records("partitions", partitions, slurm::show_partition, slurm::partition_json));
    return partitions.empty() ? question.none_found("Partition", "No partitions in the system") : 0;
}

Result<int> show_nodes(const ShowQuestion& question) {
    const auto cluster = TRY(question.cluster());
    const auto wanted = TRY(expand_hosts(question.name.value_or("")));
    std::vector<Node> nodes;
    for (const auto& partition : cluster.partitions)
        std::ranges::copy_if(partition.nodes, std::back_inserter(nodes),
                             [&](const Node& node) { return passes(wanted, node.name); });
    TRY(question.print_records("nodes", nodes, std::bind_front(slurm::show_node, std::cref(cluster)),
                               std::bind_front(slurm::node_json, std::cref(cluster))));
    return nodes.empty() ? question.none_found("Node", "No nodes in the system") : 0;
}

Result<int> show_config(const ShowQuestion& question) {
    print(slurm::show_config(TRY(question.cluster()), os::now()));
    return 0;
}

Result<Words> named_hosts(const std::optional<std::string>& list) {
    if (!list) return fail(Fault::Input, "host list is empty");
    return expand_hosts(list->starts_with('/') ? TRY(os::read_text(*list, limits::list_bytes)) : *list)
        .transform_error([&](const Error& error) {
            const bool over_limit = error.fault == Fault::OverLimit;
            return Error{Fault::Verbatim, fmt("Invalid hostlist: {}{}", *list, over_limit ? ": " + error.what : ""),
                         over_limit ? "" : error.what};
        });
}

Result<int> show_host_names(const ShowQuestion& question) {
    const auto list = question.name.or_else([] { return os::variable("SLURM_JOB_NODELIST"); }).or_else([] {
        return os::variable("SLURM_NODELIST");
    });
    for (const auto& host : TRY(named_hosts(list))) print(host + '\n');
    return 0;
}

template <bool Sorted> Result<int> show_host_list(const ShowQuestion& question) {
    const auto hosts = TRY(named_hosts(question.name));
    print(fold_hosts(Sorted ? sort_hosts(hosts) : hosts) + '\n');
    return 0;
}

struct Showable {
    std::string_view name;
    std::size_t shortest = 1;
    Result<int> (*show)(const ShowQuestion&) = nullptr;
};

constexpr auto showables = std::to_array<Showable>({
    {"config", 1, show_config},
    {"hostnames", 5, show_host_names},
    {"hostlist", 5, show_host_list<false>},
    {"hostlistsorted", 9, show_host_list<true>},
    {"jobs", 1, show_jobs},
    {"jobid", 4, show_jobs},
    {"licenses", 1,
     [](const ShowQuestion& question) -> Result<int> {
         return question.none_found("License", "No licenses configured in Slurm.");
     }},
    {"nodes", 1, show_nodes},
    {"nodename", 5, show_nodes},
    {"partitions", 1, show_partitions},
    {"partitionname", 10, show_partitions},
    {"reservations", 1,
     [](const ShowQuestion& question) -> Result<int> {
         return question.none_found("Reservation", "No reservations in the system");
     }},
    {"steps", 1, show_steps},
});

} // namespace

Result<int> scontrol_show(std::span<const std::string> words, const Arguments& arguments) {
    const auto [word, joined] = cut(words[0], '=');
    const auto* const entity = std::ranges::find_if(
        showables, [&](const Showable& known) { return abbreviates(word, known.name, known.shortest); });
    if (entity == showables.end()) return fail(Fault::Verbatim, fmt("invalid entity:{} for keyword:show ", word));
    if (words.size() > 2) return fail(Fault::Verbatim, "too many arguments for keyword:show");
    if (arguments.has("json") &&
        !std::ranges::contains(std::array{show_jobs, show_steps, show_nodes, show_partitions}, entity->show))
        return fail(Fault::Input, "--json goes only with jobs, steps, nodes and partitions");
    return entity->show({words.size() > 1 ? words[1] : std::optional<std::string>(joined), &arguments});
}

} // namespace stint::cli
