#include "cli/amlhpc/front_end.hpp"
#include "dialects/pbs/exports.hpp"
#include "dialects/pbs/submission.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"
#include "os/host.hpp"

namespace stint::cli::amlhpc_command {
namespace {

Result<Arguments> read_as_pbs(const Words& words) {
    return dialects::parse_arguments(pbs::qsub_options(), words, dialects::Operands::Anywhere);
}

Result<Draft> draft_for_pbs(const Order& order) {
    const auto& [line, work, caller] = order;
    auto words = line.schedulers;
    for (const auto& given : line.own.options) {
        if (given.name == "queue" || given.name == "resource" || given.name == "name")
            words.insert(words.end(),
                         {fmt("-{}", amlhpc::qsub_options()[given.index].letter), given.value.value_or("")});
    }
    const auto flavour = TRY(pbs::parse_flavour(os::variable(pbs::flavour_variable).value_or("")));
    const auto arguments = TRY(read_as_pbs(words));
    auto options = TRY(pbs::read_command_line(arguments, flavour));
    Draft draft;
    if (options.resources.contains("nodes") || options.resources.contains("select"))
        draft.nodes = static_cast<std::uint32_t>(TRY(pbs::parse_selection(options.resources)).chunk_count());

    const auto script = TRY(pbs::check_script(work.script, work.path));
    const auto prefix = work.is_command ? "" : options.value("prefix").value_or(std::string(pbs::usual_prefix));
    TRY(pbs::add_directives(options, TRY(pbs::read_directives(script, prefix, work.path))));
    if (options.has("interactive")) return fail(Fault::Input, "-I is not supported: use 'stint qsub -I'");
    // amlhpc's jobs start beside their files, and have one log.
    options.values.emplace("directory", ".");
    if (!options.has("error")) options.values.emplace("join", "oe");
    draft.request = TRY(pbs::make_submission(options, caller, work.name, os::now()));
    draft.request.script = script;
    draft.request.spec.submit_line = pbs::submit_line(caller, arguments);
    draft.ignored = options.ignored;
    if (auto server = pbs::parse_destination(options.value("queue").value_or("")).server; !server.empty())
        draft.cluster = std::move(server);
    draft.waits = options.value("block").and_then(pbs::parse_boolean).value_or(false);
    return draft;
}

} // namespace

Result<int> qsub(std::string_view command, const Words& words) {
    const amlhpc::Scheduler scheduler{
        [](std::string_view /*word*/) { return false; },
        [](const std::string& word) { return !read_as_pbs({word}) && read_as_pbs({word, "1"}); }};
    return submit_through({amlhpc::qsub_options(), scheduler, false, draft_for_pbs}, command, words);
}

} // namespace stint::cli::amlhpc_command
