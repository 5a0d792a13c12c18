#include "cli/slurm/shared.hpp"

#include "dialects/slurm/listing.hpp"

namespace stint::cli {
namespace {

constexpr std::string_view sprio_usage =
    "sprio [OPTIONS]\nLists the priorities of pending jobs. Only --nice and holds bear on them.";

constexpr auto sprio_options = std::to_array<Option>({
    {"format", 'o', "FORMAT", "fields by letter, as in '%.15i %.10Y %.6N'"},
    {"jobs", 'j', "[JOBS]", "only these jobs"},
    {"long", 'l', "", "show every factor"},
    {"noheader", 'h', "", "leave out the titles"},
    {"norm", 'n', "", "show priorities as fractions"},
    {"partition", 'p', "NAMES", "only jobs in these partitions"},
    {"sort", 'S', "KEYS", "sort by these letters, as in -Y,i"},
    {"user|users", 'u', "USERS", "only these users' jobs"},
    {"weights", 'w', "", "show the factors' weights"},
    {"federation", 0, "", no_federation, Effect::None},
    {"local", 0, "", no_federation, Effect::None},
    {"sibling", 0, "", no_federation, Effect::None},
});

std::int64_t priority_order(const Job& job) { return slurm::priority(job); }

// clang-format off
const auto priority_fields = std::to_array<slurm::Field<Job>>({
    {{"JobId", 'i', "JOBID"}, [](const Job& job) { return to_string(job.id); }, [](const Job& job) { return std::int64_t{std::to_underlying(job.id)}; }},
    {{"Partition", 'r', "PARTITION"}, [](const Job& job) { return job.spec.partition; }},
    {{"User", 'u', "USER"}, [](const Job& job) { return slurm::owner_name(job); }},
    {{"Account", 'o', "ACCOUNT"}, [](const Job& job) { return job.spec.account; }},
    {{"Cluster", 'c', "CLUSTER"}, [](const Job& job) { return job.spec.cluster; }},
    {{"QOSName", 'n', "QOSNAME"}, [](const Job& job) { return job.spec.qos; }},
    {{"Priority", 'Y', "PRIORITY"}, [](const Job& job) { return std::to_string(slurm::priority(job)); }, priority_order},
    {{"Fraction", 'y', "PRIORITY"}, [](const Job& job) { return fmt("{:.8f}", slurm::priority(job) / 4294967295.0); }, priority_order},
    {{"Nice", 'N', "NICE"}, [](const Job& job) { return std::to_string(job.spec.nice); }, [](const Job& job) { return std::int64_t{job.spec.nice}; }},
    {{"Site", 'S', "SITE"}, [](const Job&) { return std::to_string(slurm::usual_priority); }},
    {{"", 'A', "AGE"}, slurm::always<"0">},       {{"", 'a', "AGE"}, slurm::always<"0.0000000">},
    {{"", 'B', "ASSOC"}, slurm::always<"0">},     {{"", 'b', "ASSOC"}, slurm::always<"0.0000000">},
    {{"", 'F', "FAIRSHARE"}, slurm::always<"0">}, {{"", 'f', "FAIRSHARE"}, slurm::always<"0.0000000">},
    {{"", 'J', "JOBSIZE"}, slurm::always<"0">},   {{"", 'j', "JOBSIZE"}, slurm::always<"0.0000000">},
    {{"", 'P', "PARTITION"}, slurm::always<"0">}, {{"", 'p', "PARTITION"}, slurm::always<"0.0000000">},
    {{"", 'Q', "QOS"}, slurm::always<"0">},       {{"", 'q', "QOS"}, slurm::always<"0.0000000">},
    {{"", 'T', "TRES"}, slurm::always<"">},       {{"", 't', "TRES"}, slurm::always<"">},
});
// clang-format on

std::string sprio_format(const Arguments& arguments) {
    if (const auto given = arguments.value("format").or_else([] { return os::variable("SPRIO_FORMAT"); }))
        return *given;
    if (arguments.has("long")) {
        return arguments.has("norm")
                   ? "%.15i %9r %.8u %10y %10a %10b %10f %10j %10p %10q %20t"
                   : "%.15i %9r %.8u %.8o %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10n %.10Q %.11N %.20T";
    }
    return fmt("%.15i %9r{} {}", arguments.has("user") ? " %.8u" : "", arguments.has("norm") ? "%10y" : "%.10Y %.10S");
}

} // namespace

Result<int> sprio(const Words& words) {
    const auto arguments = TRY(read_arguments(sprio_usage, sprio_options, words));
    if (!arguments) return 0;
    if (!arguments->operands.empty() && !arguments->has("jobs"))
        return fail(Fault::Input, "Unrecognized option: " + arguments->operands[0]);
    const auto home = TRY(home_for(*arguments));
    const std::span<const slurm::Field<Job>> fields = priority_fields;
    const auto layout = TRY(slurm::Layout::from_letters(sprio_format(*arguments), slurm::names_of(fields), "job"));
    slurm::Listing listing(fields, layout, arguments->value("sort").value_or("") + ",i");
    const auto header = arguments->has("noheader") ? "" : listing.header();
    if (arguments->has("weights")) {
        print(header + fmt("{:>15} {:9} {:>10} {:>10}\n", "Weights", "", "", 1));
        return 0;
    }
    const auto refs =
        TRY(find_jobs(home, arguments->value("jobs").value_or("") + ',' + join(arguments->operands, ",")));
    const bool ours = TRY(includes_us(arguments->list("user"), "Invalid user"));
    bool any = false;
    TRY(visit_jobs(home, {refs}, [&](const Job& job) {
        if (!ours || job.state != State::Pending || job.held() || job.is_foreign() ||
            !passes_partitions(arguments->list("partition"), job.spec))
            return;
        listing.add(job);
        any = true;
    }));
    if (!any && !refs.empty()) return fail(Fault::Verbatim, "Unable to find jobs matching user/id(s) specified");
    print(header + std::move(listing).lines());
    return 0;
}

} // namespace stint::cli
