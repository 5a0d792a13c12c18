#include "dialects/pbs/job_table.hpp"

#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/table.hpp"
#include "dialects/pbs/values.hpp"
#include "os/host.hpp"
#include "results/utf8.hpp"

#include <array>

namespace stint::pbs {
namespace {

using enum Column::Fit;

// PBS cuts a long id, which then names no job. Here it pushes its row along instead.
// clang-format off
constexpr std::array<Column, 6> usual_columns{{{17, Whole}, {16}, {16}, {9, Right}, {1}, {16}}};
constexpr std::array<Column, 6> wide_columns{{{30, Whole}, {15}, {15}, {9, Right}, {1}, {15}}};
constexpr std::array<Column, 6> torque_columns{{{25, Whole}, {16}, {15}, {8, Right}, {1}, {15}}};

using Alternate = std::array<Column, 11>;
constexpr Alternate usual_alternate{{{15, Whole}, {8}, {8}, {10}, {6, Right}, {3, Right}, {3, Right}, {6, Right}, {5, Right}, {1}, {5, Right}}};
constexpr Alternate wide_alternate{{{30, Whole}, {15}, {15}, {15}, {8, Right}, {4, Right}, {5, Right}, {6, Right}, {5, Right}, {1}, {5, Right}}};
constexpr Alternate torque_alternate{{{23, Whole}, {11}, {8}, {16}, {6, Right}, {5, Right}, {6, Right}, {9, Right}, {9, Right}, {1}, {9, Right}}};
// clang-format on

const Alternate& alternate_columns(const JobTable& table) {
    return table.flavour == Dialect::Torque ? torque_alternate : table.is_wide ? wide_alternate : usual_alternate;
}

std::string alternate_header(const JobTable& table, std::string_view server) {
    const auto& columns = alternate_columns(table);
    const auto line = [&](std::initializer_list<std::string_view> titles) {
        std::string text;
        for (std::size_t at = 0; const auto title : titles) text += fmt("{:<{}} ", title, columns.at(at++).width);
        return text.erase(text.find_last_not_of(' ') + 1) + '\n';
    };
    Words dashes;
    for (const auto& column : columns) dashes.emplace_back(column.width, '-');
    return fmt("\n{}: \n{}{}{}{}\n", server,
               table.shows_start ? line({"", "", "", "", "", "", "", "", "", "", "Est"}) : "",
               line({"", "", "", "", "", "", "", "Req'd", "Req'd", "", table.shows_start ? "Start" : "Elap"}),
               line({"Job ID", "Username", "Queue", "Jobname", "SessID", "NDS", "TSK", "Memory", "Time", "S", "Time"}),
               join(dashes, " "));
}

std::string percent_done(const JobStatus& status, Instant now) {
    const auto& job = status.job;
    if (status.subjobs && job.array)
        return std::to_string(100 -
                              (((100ULL * status.subjobs->unfinished()) + job.array->count - 1) / job.array->count));
    if (is_finished(job.state)) return "100";
    if (!job.started || job.spec.time_limit.value_or(Seconds{}) == Seconds{}) return "";
    return std::to_string(100 * job.run_time(now) / job.spec.time_limit.value_or(Seconds(1)));
}

std::string time_used(const JobStatus& status) {
    if (status.used) return duration_text(status.used->cpu_time);
    return status.job.started && !status.subjobs ? "" : "0";
}

std::string memory_text(Bytes size, char unit) {
    const auto in = [&](std::uint64_t bytes) { return (size.count / bytes) + (size.count % bytes != 0 ? 1 : 0); };
    if (unit == 'G') return fmt("{}gb", in(in_bytes({1024}).count));
    if (unit == 'M') return fmt("{}mw", in(in_bytes({8}).count));
    return rounded_size_text(size, 9999);
}

std::string alternate_row(const JobTable& table, const JobStatus& status) {
    const auto& job = status.job;
    const auto clock_text = [&](Duration time) {
        const auto text = duration_text(time);
        return table.flavour == Dialect::Torque ? text : text.substr(0, text.rfind(':'));
    };
    const auto selection = selection_of(job.spec);
    const auto memory = selection.total_memory();
    const auto elapsed = job.started && !status.subjobs ? clock_text(job.run_time(table.now)) : "";
    // No start is estimated, but a job that waits for a time of day has one.
    const auto start =
        job.reason == Reason::BeginTime && job.spec.begin ? os::local_time_text(*job.spec.begin, "%H:%M") : "";
    auto row = table_row(alternate_columns(table),
                         {id_text(job), owner_name(job), job.spec.partition, job.spec.name, "",
                          std::to_string(selection.chunk_count()), std::to_string(selection.total(&Chunk::cpus)),
                          memory ? memory_text(*memory, table.memory_unit) : "",
                          job.spec.time_limit ? clock_text(*job.spec.time_limit) : "",
                          std::string{state_letter(status, table.flavour)}, table.shows_start ? start : elapsed});
    const auto add_line = [&](const std::string& text) {
        row += fmt("{}{}", table.is_one_line ? " " : "\n   ", text.empty() ? "--" : results::printable(text));
    };
    if (table.shows_hosts) add_line(exec_host(job));
    if (table.shows_comment) add_line(comment(status));
    return row + '\n';
}

} // namespace

std::string JobTable::header(std::string_view server) const {
    if (is_alternate) return alternate_header(*this, server);
    const auto* const use = shows_percent ? " % done " : "Time Use";
    if (flavour == Dialect::Torque) {
        return fmt("Job ID                    Name             User            {} S Queue\n"
                   "------------------------- ---------------- --------------- -------- - -----\n",
                   use);
    }
    if (is_wide) {
        return fmt("Job id                         Name            User             {} S Queue\n"
                   "-----------------------------  --------------- ---------------  -------- - ---------------\n",
                   use);
    }
    return fmt("Job id            Name             User              {} S Queue\n"
               "----------------  ---------------- ----------------  -------- - -----\n",
               use);
}

std::string JobTable::row(const JobStatus& status) const {
    if (is_alternate) return alternate_row(*this, status);
    const auto& job = status.job;
    return table_row(flavour == Dialect::Torque ? torque_columns
                     : is_wide                  ? wide_columns
                                                : usual_columns,
                     {id_text(job), job.spec.name, owner_name(job),
                      shows_percent ? percent_done(status, now) : time_used(status),
                      std::string{state_letter(status, flavour)}, job.spec.partition}) +
           '\n';
}

} // namespace stint::pbs
