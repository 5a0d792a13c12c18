#include "manage/usage/counting.hpp"
#include "manage/usage/listings.hpp"
#include "manage/usage/question.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "results/draft.hpp"
#include "results/utf8.hpp"
#include "usage/words.hpp"

#include <unistd.h>

namespace stint::manage {
namespace {

constexpr int incomplete_status = 3;

constexpr std::string_view synopsis =
    "stint usage [--sweeps] [--by WHAT] [OPTIONS]\n"
    "Time, money and energy: of each sweep in a workspace, or of all jobs on all clusters, added up.\n"
    "It exits 3 if the report lacks something that could not be read.";

constexpr auto options = std::to_array<Option>({
    {"sweeps", 0, "", "one row for each sweep; with --by, count only sweeps"},
    {"by", 0, "WHAT",
     "user, experiment, partition, account, cluster, name, day, week or month (the default), or several"},
    {"long", 'l', "", "more columns"},
    {"since", 'S', "TIME", "as in 2030-01, 2030-01-31T14:00 or 7d"},
    {"until", 'E', "TIME", "likewise; a date alone is the start of that day"},
    {"user", 'u', "NAMES", "only these users"},
    {"experiment", 'e', "NAMES", "only these experiments"},
    {"partition|compute", 'p', "NAMES", "only these partitions"},
    {"account", 'A', "NAMES", "only these accounts"},
    {"state", 's', "STATES", "only completed, failed, cancelled, running or idle"},
    {"clusters|cluster", 'M', "NAMES", "only these clusters, or all"},
    {"config", 0, "PATH", "the workspace of this config.json, or of the one in or above this folder"},
    {"prices", 0, "FILE", "a CSV file of prices, in place of the clusters' own"},
    {"format", 0, "table|json|csv|html", "how to print it; by default as the output's name ends, or else a table"},
    {"output", 'o', "FILE", "write it here, whole or not at all"},
    {"offline", 0, "", "use what is stored, and ask Azure nothing"},
    {"refresh", 0, "", "fetch every run again"},
});

bool is_format(std::string_view word) { return word == "table" || word == "json" || word == "csv" || word == "html"; }

Result<> settle_options(Arguments& arguments) {
    if (!arguments.operands.empty()) return fail(Fault::Usage, fmt("unexpected argument '{}'", arguments.operands[0]));
    if (arguments.has("offline") && arguments.has("refresh"))
        return fail(Fault::Usage, "--offline and --refresh are mutually exclusive");
    const auto path = arguments.value("output").value_or("");
    if (const auto suffix = lowercase(path.substr(path.rfind('.') + 1)); !arguments.has("format") && is_format(suffix))
        arguments.options.push_back({.name = "format", .value = suffix});
    if (!is_format(format_of(arguments))) return fail(Fault::Usage, "--format takes table, json, csv or html");
    for (const auto* input : {"prices", "config"}) {
        if (os::same_file(path, arguments.value(input).value_or("")))
            return fail(Fault::Input, fmt("the report would replace {}", path));
    }
    return {};
}

std::string footnotes(const usage::Tally& tally, const usage::Coverage& coverage, bool names_unread) {
    auto notes = usage::notes_on(tally);
    if (coverage.as_of)
        notes.push_back(fmt("Azure's runs are as of {}.", os::local_time_text(*coverage.as_of, "%FT%T")));
    for (const auto& what : names_unread ? coverage.unread : Words{}) notes.push_back("Could not read " + what);
    std::string text;
    for (const auto& note : notes) text += results::printable(note) + '\n';
    return text.empty() ? text : '\n' + text;
}

Result<std::string> render(const Arguments& arguments, const usage::Tally& tally, const usage::Coverage& coverage,
                           bool is_file) {
    const auto format = format_of(arguments);
    if (format == "html") return report::to_html(usage::usage_page(tally, coverage, os::now()));
    const auto listing = TRY(list_usage(tally, format, arguments.has("long")));
    // At a terminal, standard error is about to say what is lacking.
    return format == "table" ? listing + footnotes(tally, coverage, is_file || isatty(STDOUT_FILENO) != 1) : listing;
}

} // namespace

Result<int> usage_command(const Words& words) {
    auto arguments = TRY(dialects::read_or_help(synopsis, {options.begin(), options.end()}, words));
    if (!arguments) return 0;
    TRY(settle_options(*arguments));
    const auto now = os::now();
    usage::Tally tally(TRY(read_question(*arguments, now)));
    const auto path = arguments->value("output").value_or("-");
    if (path != "-") TRY(results::Draft::begin(path)); // a wrong path is refused before the wait

    const auto coverage = TRY(count_usage(*arguments, tally, now));
    const auto text = TRY(render(*arguments, tally, coverage, path != "-"));
    if (path != "-") TRY(results::replace_file(path, text));
    else if (const auto written = os::write_all(STDOUT_FILENO, text); !written && errno != EPIPE) TRY(written);
    for (const auto& what : coverage.unread) remark("stint usage: error: could not read " + results::printable(what));
    return coverage.unread.empty() ? 0 : incomplete_status;
}

} // namespace stint::manage
