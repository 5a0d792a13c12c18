// What LSF's commands have in common.
#pragma once

#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "cli/lsf/commands.hpp"
#include "dialects/lsf/condition.hpp"
#include "dialects/lsf/layout.hpp"
#include "dialects/lsf/options.hpp"
#include "dialects/lsf/values.hpp"
#include "dialects/lsf/wording.hpp"

namespace stint::cli::lsf_shared {

using dialects::Effect;

// How long LSF remembers a finished job, as its CLEAN_PERIOD usually is.
inline constexpr auto clean_period = std::chrono::hours(1);

// Absent if the help or the version was asked for, and has been printed.
Result<std::optional<lsf::Arguments>> read_arguments(std::string_view usage, std::span<const lsf::Option> options,
                                                     const Words& words,
                                                     lsf::Operands operands = lsf::Operands::Anywhere,
                                                     Words* left_out = nullptr);
Result<protocol::Home> home_for(const lsf::Arguments& arguments);
// By its id, or by an engine's name for it.
Result<JobRef> find_job(const protocol::Home& home, std::string_view word);
// `home` must outlive it.
lsf::JobFinder job_finder(const protocol::Home& home);

// The jobs that -u, -q, -J, -m and the like choose. Without -u they are the caller's own, unless they are named.
class JobFilter {
public:
    static Result<JobFilter> from(const lsf::Arguments& arguments, bool has_intervals = false);

    // Narrows a folded record to the elements that are meant.
    [[nodiscard]] bool admits(Job& job) const;

private:
    std::string user_;
    Words queues_;
    Words hosts_;
    std::optional<lsf::JobName> name_;
    std::optional<std::string> project_;
    std::optional<std::string> description_;
    std::optional<std::string> group_;
    Environment attributes_;
    std::optional<std::string> reservation_;
    std::map<char, lsf::Interval> intervals_; // by the letter of the option
};

// The unfinished jobs that pass the filter, oldest first.
Result<std::vector<Job>> filtered_jobs(const protocol::Home& home, const JobFilter& filter);

// As a table, or with -json as that.
void print_records(std::string_view command, std::string_view counted, const lsf::Layout& layout,
                   std::span<const Words> rows, const lsf::Arguments& arguments);

// The layout that -o or else `fallback` gives, if either does.
template <class Entry>
Result<std::optional<lsf::Layout>> layout_of(const lsf::Arguments& arguments, std::span<const lsf::Field<Entry>> fields,
                                             const std::string& fallback = {}) {
    if (arguments.has("o") || !fallback.empty())
        return TRY(lsf::parse_layout(arguments.value("o").value_or(fallback), fields));
    if (arguments.has("json")) return fail(Fault::Usage, "-json goes with -o");
    return std::nullopt;
}

} // namespace stint::cli::lsf_shared
