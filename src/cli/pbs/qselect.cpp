#include "cli/pbs/census.hpp"
#include "cli/pbs/shared.hpp"
#include "dialects/pbs/attributes.hpp"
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
});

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
        if (is("name", job.spec.name) && is("account", job.spec.account) &&
            is("project", pbs::attribute_of(job.spec, "project")) &&
            passes(arguments->list("user"), pbs::owner_name(job)) && passes_partitions(split_list(queue), job.spec) &&
            (!states || states->contains(pbs::state_letter(status, flavour))))
            print(pbs::id_text(job) + '\n');
    }));
    return 0;
}

} // namespace stint::cli::pbs_cli
