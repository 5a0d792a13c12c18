#include "manage/usage/question.hpp"

#include "azure/json.hpp"
#include "compute/durations.hpp"
#include "dialects/slurm/times.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

std::optional<Instant> parse_time(std::string text, Instant now) {
    constexpr auto month = std::string_view("2030-01").size();
    constexpr auto day = std::string_view("2030-01-31").size();
    const bool is_iso = text.size() >= month && text.find_first_not_of(digits) == 4 && text[4] == '-';
    if (!is_iso) {
        if (text.find_first_not_of(digits) == std::string::npos) return std::nullopt; // a year, an hour or a count
        const auto ago = text.contains(':') ? std::nullopt : compute::parse_duration(text);
        return ago ? now - *ago : slurm::parse_instant(text, now, slurm::Lean::Past);
    }
    if (text.size() == month) text += "-01";
    if (text.size() > day && text[day] == ' ') text[day] = 'T';
    const bool has_zone = text.find_first_of("Z+-", day + 1) != std::string::npos;
    return has_zone ? azure::parse_timestamp(text) : slurm::parse_instant(text, now, slurm::Lean::Past);
}

Result<std::optional<Instant>> time_option(const Arguments& arguments, std::string_view name, Instant now) {
    const auto text = arguments.value(name);
    if (!text) return std::nullopt;
    if (const auto time = parse_time(std::string(trim(*text)), now)) return time;
    return fail(Fault::Input,
                fmt("--{} takes a time such as 2030-01, 2030-01-31, 2030-01-31T14:00 or 7d, not '{}'", name, *text));
}

Result<> read_rows(const Arguments& arguments, usage::Question& question) {
    for (const auto& word : arguments.list("by")) {
        const auto period = usage::period_names.find(lowercase(word));
        const auto label = usage::label_names.find(lowercase(word));
        if (!period && !label) {
            return fail(
                Fault::Usage,
                fmt("--by takes user, experiment, partition, account, cluster, name, day, week or month, not '{}'",
                    word));
        }
        if (period && question.period) return fail(Fault::Usage, "--by takes only one of day, week and month");
        if (period) question.period = period;
        if (label && !std::ranges::contains(question.labels, *label)) question.labels.push_back(*label);
    }
    if (!question.only_sweeps && question.lists_sweeps()) question.period = usage::Period::Month;
    return {};
}

} // namespace

Result<usage::Question> read_question(const Arguments& arguments, Instant now) {
    for (const auto& [index, name, value, word] : arguments.options) {
        if (value && split_list(*value).empty()) return fail(Fault::Usage, fmt("--{} needs a value", name));
    }
    usage::Question question{.only_sweeps = arguments.has("sweeps"),
                             .since = TRY(time_option(arguments, "since", now)),
                             .until = TRY(time_option(arguments, "until", now)),
                             .wanted = {arguments.list("user"), arguments.list("experiment"),
                                        arguments.list("partition"), arguments.list("account")}};
    if (question.until && question.since >= question.until)
        return fail(Fault::Input, "--until must be later than --since; a date alone means the start of that day");
    TRY(read_rows(arguments, question));
    for (const auto& word : arguments.list("state")) {
        const auto fate = usage::fate_names.find(same_ignoring_case(word, "canceled") ? "cancelled" : lowercase(word));
        if (!fate)
            return fail(Fault::Usage,
                        fmt("--state takes completed, failed, cancelled, running or idle, not '{}'", word));
        question.fates.push_back(*fate);
    }
    if (question.lists_sweeps() && arguments.has("account"))
        return fail(Fault::Usage, "--account goes with --by, since a sweep has no account");
    question.wants_days = format_of(arguments) == "html";
    question.wants_amounts = !question.lists_sweeps() || arguments.has("long") || question.wants_days;
    return question;
}

} // namespace stint::manage
