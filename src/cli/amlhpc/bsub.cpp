#include "cli/amlhpc/front_end.hpp"
#include "cli/lsf/shared.hpp"
#include "dialects/lsf/directives.hpp"
#include "dialects/lsf/submission.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::cli::amlhpc_command {
namespace {

Result<lsf::Arguments> read_as_lsf(const Words& words) {
    return lsf::parse_arguments(lsf::submission_options(), words, lsf::Operands::Anywhere);
}

Result<Draft> draft_for_lsf(const Order& order) {
    const auto& [line, work, caller] = order;
    Draft draft;
    const auto file = work.path.empty() ? "standard input" : work.path;
    const std::string script(TRY(lsf::check_script(work.script, file)));
    auto directives = work.is_command ? lsf::Directives{} : TRY(lsf::read_directives(script, file));
    draft.ignored = std::move(directives.lookalikes);

    auto words = line.schedulers;
    words.emplace_back("-N"); // amlhpc's jobs have no report in their output
    if (const auto queue = line.own.value("queue")) words.insert(words.end(), {"-q", *queue});
    if (const auto name = line.own.value("job-name")) words.insert(words.end(), {"-J", *name});
    if (const auto nodes = line.own.value("num-slots")) {
        draft.nodes = parse_number<std::uint32_t>(*nodes);
        if (draft.nodes.value_or(0) == 0) return fail(Fault::Usage, "-n takes a number of nodes");
        words.insert(words.end(), {"-nnodes", *nodes});
        std::erase_if(directives.options, [](const lsf::GivenOption& given) { return given.name == "n"; });
    }
    auto arguments = TRY(read_as_lsf(words));
    arguments.options.insert(arguments.options.begin(), directives.options.begin(), directives.options.end());
    if (lsf::is_interactive(arguments)) return fail(Fault::Input, "-I is not supported: use 'stint bsub -I'");

    const auto config = TRY(lsf::load_config(caller.inheritance.environment));
    const auto home = TRY(lsf_shared::home_for(arguments));
    const auto finder = lsf_shared::job_finder(home);
    draft.request = TRY(
        lsf::make_submission(arguments, work.is_command ? script : work.name, {&caller, &config, &finder, os::now()}));
    draft.request.script = script;
    // LSF's name for it is the whole command, whose blanks would break amlhpc's tables.
    if (!arguments.has("J")) draft.request.spec.name = work.name;
    draft.cluster = arguments.value("clusters");
    draft.waits = arguments.has("K");
    return draft;
}

} // namespace

Result<int> bsub(std::string_view command, const Words& words) {
    const auto claims = [](std::string_view word) {
        return word.size() > 2 && std::ranges::contains(lsf::submission_options(), word.substr(1), &lsf::Option::name);
    };
    const amlhpc::Scheduler scheduler{
        claims, [](const std::string& word) { return !read_as_lsf({word}) && read_as_lsf({word, "1"}); }};
    return submit_through({amlhpc::bsub_options(), scheduler, true, draft_for_lsf}, command, words);
}

} // namespace stint::cli::amlhpc_command
