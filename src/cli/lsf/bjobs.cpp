#include "cli/lsf/job_search.hpp"
#include "dialects/lsf/config.hpp"

#include <set>

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr auto jobs_options = std::to_array<lsf::Option>({
    {"a", "", "also those that finished within the last hour"},
    {"d", "", "only those"},
    {"r", "", "the running ones"},
    {"p", "", "the pending ones, with their reasons"},
    {"s", "", "the suspended ones"},
    {"u", "USER|all", "in a workspace, other people's too"},
    {"q", "QUEUE", "those in a queue"},
    {"J", "NAME", "those of a name, in which * is any text"},
    {"P", "PROJECT", "those of a project"},
    {"g", "/GROUP", "those in a job group"},
    {"m", "HOST", "those on a host"},
    {"w", "", "cut nothing short"},
    {"W", "", "the same, with what each job used"},
    {"l", "", "all about each job"},
    {"UF", "", "the same, with no line broken"},
    {"A", "", "count the elements of each array"},
    {"o", "FORMAT", R"(as in "jobid stat:6 exit_code delimiter='|'")"},
    {"json", "", "print JSON"},
    {"noheader", "", "leave the header out"},
    {"clusters", "NAME", "the cluster to list"},
    {"Jd", "TEXT", "those with a description"},
    {"G", "GROUP", "those of a user group"},
    {"app", "PROFILE", "those of a profile"},
    {"sla", "CLASS", "those of a service class"},
    {"Lp", "PROJECT", "those of a licence project"},
    {"U", "RESERVATION", "those that name a reservation"},
    {"p0", "", "the same as -p"},
    {"p1", "", "likewise"},
    {"p2", "", "likewise"},
    {"p3", "", "likewise"},
    {"WL", "", "with the time that each has left"},
    {"WF", "", "with when each will have finished"},
    {"WP", "", "with how much of its run limit each has used"},
    {"sum", "", "count the slots in each state"},
    {"hms", "", "with -o, write durations as HH:MM:SS"},
    {"X", "", "hosts are never grouped", Effect::None},
});

constexpr auto history_options = std::to_array<lsf::Option>({
    {"a", "", "also the finished jobs"},
    {"d", "", "only those"},
    {"e", "", "only those that failed or were killed"},
    {"r", "", "the running ones"},
    {"p", "", "the pending ones"},
    {"s", "", "the suspended ones"},
    {"l", "", "all about each job"},
    {"UF", "", "the same, with no line broken"},
    {"w", "", "cut nothing short"},
    {"u", "USER|all", "in a workspace, other people's too"},
    {"q", "QUEUE", "those in a queue"},
    {"J", "NAME", "those of a name"},
    {"P", "PROJECT", "those of a project"},
    {"m", "HOST", "those on a host"},
    {"S", "FROM,TO", "those submitted between two times, each [[YEAR/]MONTH/DAY][/HOUR:MINUTE]"},
    {"D", "FROM,TO", "those started then"},
    {"C", "FROM,TO", "those that ended then"},
    {"n", "LOGS", "the whole history is always read", Effect::None},
    {"f", "FILE", "there are no log files", Effect::Refused},
    {"clusters", "NAME", "the cluster to list"},
});

constexpr std::string_view usual_format = "jobid user stat queue from_host exec_host job_name submit_time";

// What stands in for -o, if anything does.
std::string implied_format(const lsf::Arguments& arguments, const lsf::Config& config) {
    if (const auto* const given = arguments.last_of({"WL", "WF", "WP"}))
        return fmt("{} {}", usual_format,
                   given->name == "WL"   ? "time_left"
                   : given->name == "WF" ? "finish_time"
                                         : "%complete");
    const auto own = arguments.has("w") || arguments.has("W") ? "" : config.jobs_format;
    return own.empty() && arguments.has("json") ? std::string(usual_format) : own;
}

Result<int> count_slots(const lsf::Arguments& arguments) {
    std::map<std::string_view, std::uint64_t> slots;
    TRY(search_jobs({&arguments}, [&](const Job& job, const lsf::JobEntry&) {
        slots[lsf::status_name(job)] += std::uint64_t{lsf::slot_count(job)} * job.job_count();
    }));
    print(fmt("RUN        SSUSP      USUSP      UNKNOWN    PEND       FWD_PEND   PSUSP\n{:<10} {:<10} {:<10} {:<10} "
              "{:<10} {:<10} {}\n",
              slots["RUN"], 0, slots["USUSP"], 0, slots["PEND"], 0, slots["PSUSP"]));
    return 0;
}

// LSF lists what runs, then what waits, then what has finished.
class Rows {
public:
    void add(const Job& job, Words cells) {
        const int part = is_active(job.state) ? 0 : is_finished(job.state) ? 2 : 1;
        rows_.emplace_back(Place{part, job.array_id, job.task.value_or(0)}, std::move(cells));
    }

    std::vector<Words> in_order() {
        std::ranges::sort(rows_, {}, [](const auto& row) { return row.first; });
        std::vector<Words> sorted;
        sorted.reserve(rows_.size());
        for (auto& row : rows_) sorted.push_back(std::move(row.second));
        return sorted;
    }

private:
    using Place = std::tuple<int, JobId, TaskIndex>;
    std::vector<std::pair<Place, Words>> rows_;
};

struct Found {
    std::vector<Words> rows;
    Words missing;
};

Result<Found> find_rows(const Search& search, const std::function<Words(const lsf::JobEntry&)>& render) {
    Rows rows;
    auto missing = TRY(search_jobs(search, [&](Job& record, const lsf::JobEntry& entry) {
        unfold(record, [&](const Job& job) { rows.add(job, render(entry)); });
    }));
    return Found{rows.in_order(), std::move(missing)};
}

Result<Found> count_elements(lsf::Arguments arguments, Instant since) {
    static constexpr auto statuses =
        std::to_array<std::string_view>({"PEND", "DONE", "RUN", "EXIT", "SSUSP", "USUSP", "PSUSP"});
    struct Array {
        std::string lead;
        std::array<std::uint32_t, statuses.size()> counts{};
    };
    const bool with_finished = arguments.has("a") || !arguments.operands.empty();
    // The arrays are found first, since their oldest elements may have ended long ago.
    std::set<JobId> ids;
    auto missing = TRY(search_jobs({&arguments, since}, [&](const Job& job, const lsf::JobEntry&) {
        if (job.array && (with_finished || !is_finished(job.state))) ids.insert(job.array_id);
    }));
    protocol::History query{.with_steps = false};
    for (const auto id : ids) query.jobs.push_back({.id = id});
    std::map<JobId, Array> arrays;
    const auto count = [&](const protocol::Run& run) {
        const auto& job = run.job;
        const auto shape = job.array.value_or(ArrayShape{});
        auto& array = arrays[job.array_id];
        array.lead = fmt("{:<8} {} {} {:>5}", std::to_underlying(job.array_id),
                         lsf::cell(fmt("{}[{}-{}]", job.spec.name, shape.first, shape.last), 11, arguments.has("w")),
                         lsf::cell(lsf::user_name(job), 7, arguments.has("w")), shape.count);
        array.counts.at(static_cast<std::size_t>(std::ranges::find(statuses, lsf::status_name(job)) -
                                                 statuses.begin())) += job.job_count();
    };
    if (!ids.empty()) TRY(visit_history(TRY(home_for(arguments)), std::move(query), count, Dialect::Lsf));
    Found found{.missing = std::move(missing)};
    for (const auto& [id, array] : arrays) {
        auto line = array.lead;
        for (std::size_t at = 0; at < statuses.size(); ++at)
            line += fmt(" {:>{}}", array.counts.at(at), std::max<std::size_t>(4, statuses.at(at).size()));
        found.rows.push_back({line + '\n'});
    }
    return found;
}

std::string nothing_found(const lsf::Arguments& arguments) {
    if (const auto name = arguments.value("J")) return fmt("Job <{}> is not found\n", *name);
    if (arguments.has("A")) return "No job array found\n";
    const auto* const kind = arguments.has("a")   ? ""
                             : arguments.has("d") ? "DONE/EXIT "
                             : arguments.has("r") ? "running "
                             : arguments.has("p") ? "pending "
                             : arguments.has("s") ? "suspended "
                                                  : "unfinished ";
    const auto queue = arguments.value("q");
    return fmt("No {}job found{}\n", kind, queue ? fmt(" in queue <{}>", *queue) : "");
}

std::string not_found(std::string_view id) { return fmt("Job <{}> is not found", id); }

void print_rows(const Found& found, std::string_view header, std::string_view separator = "") {
    if (!found.rows.empty()) print(header);
    for (const auto& row : found.rows) {
        if (&row != found.rows.data()) print(separator);
        print(row[0]);
    }
}

// Prints all but the complaints, and gives what was found.
Result<Found> list(const lsf::Arguments& arguments, const std::optional<lsf::Layout>& layout) {
    Search search{&arguments, os::now() - clean_period};
    const auto header = [&](std::string_view text) { return arguments.has("noheader") ? "" : text; };
    const auto printed = [](Result<Found> found, std::string_view heading, std::string_view separator = "") {
        if (found) print_rows(*found, heading, separator);
        return found;
    };
    if (arguments.has("A")) {
        return printed(count_elements(arguments, os::now() - clean_period),
                       header("JOBID    ARRAY_SPEC  OWNER   NJOBS PEND DONE  RUN EXIT SSUSP USUSP PSUSP\n"));
    }
    if (arguments.has("l") || arguments.has("UF")) {
        search.needs_usage = true;
        const bool wrapped = !arguments.has("UF");
        return printed(find_rows(search, [&](const auto& entry) { return Words{lsf::long_form(entry, wrapped)}; }), "",
                       lsf::between_long_forms);
    }
    if (!layout && arguments.has("W")) {
        search.needs_usage = true;
        return printed(find_rows(search, [](const auto& entry) { return Words{lsf::usage_line(entry)}; }),
                       header(lsf::usage_header));
    }
    if (!layout) {
        search.needs_files = false;
        const bool wide = arguments.has("w");
        const bool explains = arguments.last_of({"s", "p", "p0", "p1", "p2", "p3"}) != nullptr;
        const auto render = [&](const lsf::JobEntry& entry) {
            return Words{lsf::usual_lines(*entry.job, wide) + (explains ? lsf::reason_line(*entry.job) : "")};
        };
        return printed(find_rows(search, render), header(lsf::usual_header));
    }
    search.needs_usage = lsf::shows_usage(*layout);
    const auto values = [&](const lsf::JobEntry& entry) {
        auto shown = entry;
        shown.is_in_hms = arguments.has("hms");
        return layout->values(lsf::job_fields(), shown);
    };
    if (!arguments.has("json")) {
        return printed(find_rows(search, [&](const auto& entry) { return Words{layout->line(values(entry))}; }),
                       header(layout->header()));
    }
    auto found = TRY(find_rows(search, values));
    std::vector<lsf::Absentee> absentees;
    for (const auto& id : found.missing) absentees.push_back({id, not_found(id)});
    lsf::write_json("bjobs", "JOBS", *layout, found.rows, absentees, print);
    return found;
}

} // namespace

Result<int> bjobs(const Words& words) {
    const auto arguments = TRY(
        read_arguments("bjobs [OPTIONS] [JOB...]\nLists your unfinished jobs, or those named.", jobs_options, words));
    if (!arguments) return 0;
    const auto config = TRY(lsf::load_config(os::current_environment()));
    if (arguments->has("sum")) return count_slots(*arguments);
    const auto layout = TRY(layout_of(*arguments, lsf::job_fields(), implied_format(*arguments, config)));
    const auto [rows, missing] = TRY(list(*arguments, layout));
    if (!arguments->has("json")) {
        for (const auto& id : missing) print_error(not_found(id) + '\n');
        if (rows.empty() && missing.empty()) print_error(nothing_found(*arguments));
    }
    if (config.fails_on_no_job && (rows.empty() || !missing.empty())) return lsf::failure_status;
    // Tools that ask for fields take any other status to mean that the scheduler is down.
    return missing.empty() || arguments->has("o") ? 0 : lsf::failure_status;
}

Result<int> bhist(const Words& words) {
    const auto arguments = TRY(read_arguments(
        "bhist [OPTIONS] [JOB...]\nSays how jobs spent their time, however long ago.", history_options, words));
    if (!arguments) return 0;
    const bool is_long = arguments->has("l") || arguments->has("UF");
    const auto found = TRY(find_rows({&*arguments, std::nullopt, is_long}, [&](const lsf::JobEntry& entry) {
        return Words{is_long ? lsf::long_form(entry, !arguments->has("UF")) + lsf::time_summary(*entry.job, entry.now)
                             : lsf::history_line(*entry.job, entry.now, arguments->has("w"))};
    }));
    print_rows(found, is_long ? "" : lsf::history_header, is_long ? lsf::between_long_forms : "");
    return found.rows.empty() || !found.missing.empty() ? fail(Fault::UnknownJob, "") : Result<int>(0);
}

} // namespace stint::cli
