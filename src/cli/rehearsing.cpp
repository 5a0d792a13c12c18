#include "cli/rehearsing.hpp"

#include "cli/console.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace stint::cli {
namespace {

// Sites keep shells and Pythons in places of their own.
void find_interpreter(std::string& script, Words& changes) {
    const auto line = cut(script, '\n').head;
    const auto words = line.starts_with("#!") ? split_list(line.substr(2), blanks) : Words{};
    if (words.empty() || os::exists(words[0])) return;
    const auto found = os::find_program(os::base_name(words[0]), os::variable("PATH").value_or(""), "/");
    if (!found) return;
    changes.push_back(fmt("there is no {}, so {} runs it", words[0], *found));
    script.replace(script.find(words[0]), words[0].size(), *found);
}

} // namespace

Result<std::string> KeptScript::get(bool is_from_input, const std::function<Result<std::string>()>& read) {
    if (!text_ && is_from_input && !is_input_open_) return fail(Fault::Input, "the script was not read");
    if (!text_) text_ = TRY(read());
    return *text_;
}

void tell_changes(const Words& changes) {
    for (const auto& change : changes) print_error(fmt("{}{}\n", rehearsal_lead, change));
}

Result<protocol::Home> home_of_job(Words clusters, bool rehearses) {
    return protocol::Home::from_environment(rehearses ? Words{std::string(local_cluster)} : std::move(clusters));
}

void make_rehearsal(protocol::Submit& request, Words changes) {
    auto& environment = request.inheritance.environment;
    environment[rehearse_variable] = "1";
    if (const auto named = std::exchange(environment["STINT_CLUSTER"], local_cluster);
        !named.empty() && named != local_cluster)
        changes.push_back(fmt("it runs on this machine in place of '{}'", named));
    find_interpreter(request.script, changes);
    request.spec.rehearsal = {std::move(changes)};
}

Error with_rehearsal_advice(Error refusal, const std::function<Result<protocol::Submit>()>& as_rehearsal) {
    if (!errors_go_to_terminal() || refusal.fault == Fault::System) return refusal;
    auto request = as_rehearsal();
    const auto home = home_of_job({}, true);
    if (!request || !home) return refusal;
    request->dry_run = true;
    request->token = protocol::new_token();
    if (!protocol::ask(*home, std::move(*request))) return refusal;
    refusal.advice +=
        fmt("{}--rehearse would run it on this machine as well as it can", refusal.advice.empty() ? "" : "; or ");
    return refusal;
}

} // namespace stint::cli
