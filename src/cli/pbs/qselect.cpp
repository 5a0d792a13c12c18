#include "cli/pbs/census.hpp"
#include "cli/pbs/shared.hpp"
#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/job_record.hpp"
#include "dialects/pbs/limits.hpp"

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view qselect_usage =
    "qselect [OPTIONS]\nPrints the ids of the jobs that all the options describe.";

constexpr auto qselect_options = std::to_array<Option>({
    {"name", 'N', "NAME", "with this name"},
    {"queue", 'q', "QUEUE[@SERVER]", "in this queue"},
    {"states", 's', "LETTERS", "in one of these states"},
    {"user", 'u', "LIST", "of these users"},
    {"account", 'A', "NAME", "of this account"},
    {"project", 'P', "NAME", "of this project"},
    {"arrays", 'J', "", "only arrays"},
    {"subjobs", 'T', "", "subjobs in place of their arrays"},
    {"history", 'x', "", "finished jobs too"},
    {"finished", 'H', "", "only finished jobs"},
    {"holds", 'h', "uos|n", "with just these holds"},
    {"rerunnable", 'r', "y|n", "that may run again, or not"},
    {"priority", 'p', "[.OP.]N", "by priority; OP is eq, ne, lt, le, gt or ge"},
    {"resources", 'l', "NAME.OP.VALUE,...", "by what they ask for, as in ncpus.gt.4"},
    {"begin", 'a', "[.OP.]TIME", "by their earliest start"},
    {"time", 't', "WHICH.OP.TIME",
     "by when they were submitted (c, q), became eligible (e), started (s) or may start (a)"},
    {"checkpoint", 'c', "WHEN", "jobs are not checkpointed", Effect::Refused},
});

using JobTest = std::function<bool(const pbs::JobStatus&)>;

struct Relation {
    std::string_view subject;
    Comparison::Is is = Comparison::Is::Equal;
    std::string_view value;
};

// SUBJECT.OP.VALUE, SUBJECT=VALUE, or a value alone.
Relation parse_relation(std::string_view text) {
    using enum Comparison::Is;
    for (const auto& [sign, is] :
         {std::pair(".eq.", Equal), std::pair(".ne.", Unequal), std::pair(".lt.", Less), std::pair(".le.", AtMost),
          std::pair(".gt.", Greater), std::pair(".ge.", AtLeast), std::pair("=", Equal)}) {
        if (const auto at = text.find(sign); at != std::string_view::npos)
            return {text.substr(0, at), is, text.substr(at + std::string_view(sign).size())};
    }
    return {.value = text};
}

std::optional<std::int64_t> amount_of(std::string_view resource, std::string_view text) {
    if (resource.ends_with("time") || resource.ends_with("cput"))
        return pbs::parse_duration(text).transform(&Seconds::count);
    return pbs::parse_size(text).transform([](Bytes size) { return static_cast<std::int64_t>(size.count); });
}

Result<JobTest> resource_test(const std::string& text, Dialect flavour) {
    const auto [subject, is, value] = parse_relation(text);
    const auto amount = amount_of(subject, value);
    if (subject.empty() || (!amount && is != Comparison::Is::Equal && is != Comparison::Is::Unequal))
        return pbs::illegal_option('l', text, "it takes NAME.OP.VALUE");
    return [=, name = std::string(subject), value = std::string(value)](const pbs::JobStatus& status) {
        return std::ranges::any_of(pbs::job_record(status, {}, flavour, os::now()).attributes,
                                   [&](const pbs::Attribute& asked) {
                                       if (asked.group != "Resource_List" || asked.name != name) return false;
                                       const auto has = amount_of(name, asked.value);
                                       return amount && has ? Comparison{is, *amount}.holds_for(*has)
                                                            : (asked.value == value) == (is == Comparison::Is::Equal);
                                   });
    };
}

Result<JobTest> time_test(char letter, const std::string& text) {
    const auto [subject, is, value] = parse_relation(text);
    const auto which = letter == 'a' && subject.empty() ? 'a' : subject.size() == 1 ? subject[0] : '?';
    const auto time = pbs::parse_date(value, os::now());
    if (!time || !std::string_view("acqes").contains(which))
        return pbs::illegal_option(letter, text, "a time is [[[[CC]YY]MM]DD]hhmm[.SS]");
    return [which, wanted = Comparison{is, epoch_seconds(*time)}](const pbs::JobStatus& status) {
        const auto& job = status.job;
        const auto has = which == 'a'   ? job.spec.begin
                         : which == 'e' ? job.eligible
                         : which == 's' ? job.started
                                        : job.submitted;
        return has && wanted.holds_for(epoch_seconds(*has));
    };
}

Result<std::vector<JobTest>> tests_of(const Arguments& arguments, Dialect flavour) {
    std::vector<JobTest> tests;
    for (const auto& text : arguments.list("resources")) tests.push_back(TRY(resource_test(text, flavour)));
    for (const auto& text : arguments.list("begin")) tests.push_back(TRY(time_test('a', text)));
    for (const auto& text : arguments.list("time")) tests.push_back(TRY(time_test('t', text)));
    for (const auto& text : arguments.list("priority")) {
        const auto relation = parse_relation(text);
        const auto number = parse_number<std::int32_t>(relation.value);
        if (!number) return pbs::illegal_option('p', text, "it takes a number, as in .gt.0");
        tests.emplace_back([wanted = Comparison{relation.is, *number}](const auto& status) {
            return wanted.holds_for(-std::int64_t{status.job.spec.nice});
        });
    }
    if (const auto holds = arguments.value("holds"))
        tests.emplace_back([letters = *holds == "n" ? "" : *holds](const auto& status) {
            return std::ranges::is_permutation(letters, pbs::hold_letters(status.job));
        });
    if (const auto answer = arguments.value("rerunnable")) {
        if (answer != "y" && answer != "n") return pbs::illegal_option('r', *answer, "it takes y or n");
        tests.emplace_back(
            [may = answer == "y"](const auto& status) { return (status.job.spec.requeue != Requeue::Never) == may; });
    }
    return tests;
}

} // namespace

Result<int> qselect(const Words& words, Dialect flavour) {
    const auto arguments = TRY(read_arguments(qselect_usage, qselect_options, words, flavour));
    if (!arguments) return 0;
    if (!arguments->operands.empty())
        return fail(Fault::Usage, fmt("'{}' belongs to no option", arguments->operands[0]));
    for (const auto& option : qselect_options) {
        if (arguments->is_empty(option.name())) return pbs::illegal_option(option.letter, "", "it is empty");
    }
    const auto states = arguments->value("states");
    if (states && states->find_first_not_of("BCEFHMQRSTUWX") != std::string::npos)
        return pbs::illegal_option('s', *states, "it takes the letters of states, such as QH");
    const auto tests = TRY(tests_of(*arguments, flavour));
    const auto [queue, server] = pbs::parse_destination(arguments->value("queue").value_or(""));
    const bool with_past = arguments->has("history") || arguments->has("finished");
    const Census census{.look_back = with_past ? std::optional<Seconds>(pbs::most::history) : std::nullopt,
                        .with_subjobs = arguments->has("subjobs")};
    const auto is = [&](std::string_view option, const std::string& value) {
        return arguments->value(option).value_or(value) == value;
    };
    TRY(take_census(TRY(home_for(server)), census, [&](const pbs::JobStatus& status) {
        const auto& job = status.job;
        if ((status.subjobs && census.with_subjobs) || (arguments->has("arrays") && !job.array)) return;
        if (is_finished(job.state) ? !with_past : arguments->has("finished")) return;
        if (!std::ranges::all_of(tests, [&](const JobTest& test) { return test(status); })) return;
        if (is("name", job.spec.name) && is("account", job.spec.account) &&
            is("project", pbs::attribute_of(job.spec, "project")) &&
            passes(arguments->list("user"), pbs::owner_name(job)) && passes_partitions(split_list(queue), job.spec) &&
            (!states || states->contains(pbs::state_letter(status, flavour))))
            print(pbs::id_text(job) + '\n');
    }));
    return 0;
}

} // namespace stint::cli::pbs_cli
